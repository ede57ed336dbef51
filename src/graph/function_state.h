// What lies behind a Function.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "cntk/function.h"
#include "core/mutex.h"
#include "graph/run_state.h"
#include "graph/value_map.h"
#include "graph/variable_fields.h"

namespace CNTK::detail {

struct OpDef;

/// A body that looks like one node from outside.
struct Block {
    FunctionPtr body;  ///< A composite.
    /// The body's placeholders. They stand for the node's last operands; its first are the body's stored leaves.
    std::vector<Variable> placeholders;
    std::wstring opName;
    size_t depth = 1;  ///< Of nesting, counting this block.
    /// The operands, as they were when the body last had something to learn from them. Under g_inferenceMutex.
    std::vector<Signature> lastSeen;
};

/// At most one of `def`, `block` and `root` is set. With none, the Function is the user's.
struct FunctionState {
    const OpDef* def = nullptr;
    std::unique_ptr<Block> block;
    FunctionPtr root;

    std::vector<Variable> operands;  ///< Those computed on the node's own cycle hold no cell.
    std::vector<Variable> outputs;   ///< They hold no cell. Read them through OutputsOf.
    std::atomic<bool> hasOutputs = false;
    /// No placeholder lies beneath it, and nothing there is left to infer. So no replacement or inference need look.
    std::atomic<bool> isSettled = false;
    /// No run reads or writes the entries that show `running`. They are brought up to date when someone looks.
    Dictionary attributes;
    std::wstring name, uid;
    std::weak_ptr<Cell> cell;
    Mutex mutex;  ///< Guards the cell, those entries, and the first setting of the outputs.

    RunState running;
};

/// A composite's root; any other Function itself.
inline Function& RootOf(const Function& function) {
    return function.State().root ? *function.State().root : const_cast<Function&>(function);
}

inline bool IsUserDefined(const Function& function) {
    const FunctionState& state = function.State();
    return state.def == nullptr && !state.block && !state.root;
}

/// The node that computes a variable, or null for a leaf. It lives as long as a handle to the graph does.
inline Function* ProducerOf(const Variable& variable) { return FieldsOf(variable).owner.lock().get(); }

/// A node's outputs, inferred at first use.
const std::vector<Variable>& OutputsOf(Function& node);

/// What a node's InferOutputs gives now, as new variables.
std::vector<Variable> InferredOutputs(Function& node);

/// Whether a node's outputs are its operands themselves, as Combine's are.
bool ForwardsOperands(const Function& node);

/// A copy of the attributes as they are now. Other threads may be running the node.
Dictionary CopyOfAttributes(const Function& node);

/// Sets a node's uid, and those of its outputs.
void SetUid(Function& node, const std::wstring& uid);
std::wstring OutputUid(const std::wstring& functionUid, size_t index);

/// The attribute in which a layer's block keeps the names of the layers around it, joined by dots.
constexpr const wchar_t* kLayerPath = L"layerPath";
/// That path, or else the node's name.
std::wstring PathOf(const Function& node);

/// For messages, as in `Times 'hidden'`.
std::string Describe(const Function& function);

/// Opens the members that Function keeps for its subclasses to the rest of the library.
struct FunctionAccess : Function {
    static void Infer(Function& function, std::vector<Variable>& outputs) {
        (function.*&FunctionAccess::InferOutputs)(outputs);
    }

    static BackPropStatePtr RunForward(Function& function, const std::vector<ValuePtr>& operands, ValueMap& outputs,
                                       const DeviceDescriptor& device, const std::unordered_set<Variable>& retained) {
        using Overload = BackPropStatePtr (Function::*)(const std::vector<ValuePtr>&, ValueMap&,
                                                        const DeviceDescriptor&, const std::unordered_set<Variable>&);
        return (function.*static_cast<Overload>(&FunctionAccess::Forward))(operands, outputs, device, retained);
    }
};

/// The base of the library's own Functions, all of which run as compiled programs.
class BuiltInFunction : public Function {
public:
    void Backward(const BackPropStatePtr& state, const ValueMap& rootGradients, ValueMap& gradients) final;
    size_t CurrentVersion() const final;

protected:
    using Function::Function;

    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, ValueMap& outputs, const DeviceDescriptor& device,
                             const std::unordered_set<Variable>& retainStateFor) final;
};

}  // namespace CNTK::detail
