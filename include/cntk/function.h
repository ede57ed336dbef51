// Function and BackPropState.
#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cntk/dictionary.h"
#include "cntk/value.h"
#include "cntk/variable.h"

namespace CNTK {
namespace detail {
struct FunctionState;
}

enum class ModelFormat { CNTKv2 = 0, ONNX = 1 };

/// What Function::Clone does with parameters. Constants are shared by Share, and otherwise copied.
enum class ParameterCloningMethod {
    Share,
    Clone,
    Freeze,  ///< Copies them into constants.
    Invalid,
};

/// Rebuilds a user-defined Function from its operands, its name and what its Serialize returned.
using UDFDeserializeCallback = std::function<FunctionPtr(const std::vector<Variable>& operands,
                                                         const std::wstring& name, const Dictionary& state)>;
using UDFDeserializeCallbackPtr = std::shared_ptr<UDFDeserializeCallback>;

/// What a Forward keeps for Backward. Any number may be alive at once.
class CNTK_API BackPropState : public ReferenceCount, public std::enable_shared_from_this<BackPropState> {
public:
    BackPropState(FunctionPtr function, const DeviceDescriptor& device,
                  std::unordered_map<Variable, ValuePtr> saved = {})
        : m_function(std::move(function)), m_forwardComputeDevice(device), m_savedForwardPropValues(std::move(saved)) {}

    FunctionPtr Function() const { return m_function; }
    DeviceDescriptor Device() const { return m_forwardComputeDevice; }
    /// What a user-defined Function chose to keep.
    const std::unordered_map<Variable, ValuePtr>& SavedForwardPropValues() const { return m_savedForwardPropValues; }

protected:
    FunctionPtr m_function;
    DeviceDescriptor m_forwardComputeDevice;
    std::unordered_map<Variable, ValuePtr> m_savedForwardPropValues;
};

/// A node of the graph (a primitive, a block or a user's subclass), or a composite: the whole graph beneath one node.
/// Operators return composites.
///
/// Any number of threads may evaluate a Function at once; changing its graph or its parameters meanwhile is a race.
/// It keeps the compiled programs of its 64 most recent kinds of call, such as different sets of outputs.
/// In a map of outputs or gradients, a null Value is replaced by a new one, and any other is filled in place.
class CNTK_API Function : public ReferenceCount,
                          public std::enable_shared_from_this<Function>,
                          public IDictionarySerializable {
public:
    static const int MaxNumOutputs = 64;

    ~Function() override;

    // ---- Running ----

    /// Computes the variables in `outputs`, which may be anywhere in the graph, from the arguments they depend on.
    /// If the graph does not compile, it stays as it was, and no inferred dimension is fixed.
    /// Naming outputs in `retainStateFor` selects training mode, and returns the state for Backward from them.
    BackPropStatePtr Forward(const std::unordered_map<Variable, ValuePtr>& arguments,
                             std::unordered_map<Variable, ValuePtr>& outputs,
                             const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                             const std::unordered_set<Variable>& retainStateFor = {},
                             const std::unordered_set<Variable>& noGradientsFor = {});
    /// Overwrites the gradients of parameters and inputs, given those of the retained outputs. They are sums over the
    /// minibatch. A new Value for a matrix that only multiplies sparse data is SparseBlockCol.
    /// Threads that share a state take turns, but one that would have to wait for user code gets `std::logic_error`.
    virtual void Backward(const BackPropStatePtr& state, const std::unordered_map<Variable, ValuePtr>& rootGradients,
                          std::unordered_map<Variable, ValuePtr>& gradients);
    /// Forward in inference mode.
    void Evaluate(const std::unordered_map<Variable, ValuePtr>& arguments,
                  std::unordered_map<Variable, ValuePtr>& outputs,
                  const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// Forward in training mode, then the gradients of the sum of the root: by default, the only output.
    void Gradients(const std::unordered_map<Variable, ValuePtr>& arguments, const Variable& root,
                   std::unordered_map<Variable, ValuePtr>& gradients, std::unordered_map<Variable, ValuePtr>& outputs,
                   const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    void Gradients(const std::unordered_map<Variable, ValuePtr>& arguments,
                   std::unordered_map<Variable, ValuePtr>& gradients, std::unordered_map<Variable, ValuePtr>& outputs,
                   const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    void Gradients(const std::unordered_map<Variable, ValuePtr>& arguments,
                   std::unordered_map<Variable, ValuePtr>& gradients,
                   const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());

    /// Writes the table of `TakeKernelTimes` to standard error.
    virtual void PrintNodeTiming();

    // ---- Looking ----

    const std::wstring& Name() const;
    const std::wstring& Uid() const;
    virtual const std::wstring& OpName() const;
    /// As in `Plus: Input('x', ...), Parameter('b', ...) -> Output(...)`. Outputs are always inferred already.
    std::wstring AsString(bool skipInference = true) const;
    /// A random node's `rngSeed` and `rngOffset` are as of this call.
    const Dictionary& Attributes() const;

    bool IsComposite() const;
    bool IsPrimitive() const { return !IsComposite(); }
    bool IsBlock() const;
    /// A composite's last node; any other Function is its own root.
    FunctionPtr RootFunction() const;
    /// The last node of a block's body. Throws for anything but a block.
    FunctionPtr BlockRoot() const;
    /// Each placeholder of a block's body, with the variable that it stands for.
    std::vector<std::pair<Variable, Variable>> BlockArgumentsMapping() const;

    /// A node's operands; a composite's leaves, depth first. Python's order swaps the operands of matrix products.
    std::vector<Variable> Inputs(bool pythonOrder = false) const;
    /// The Inputs that are not stored, and those of each kind, without repeats.
    std::vector<Variable> Arguments(bool pythonOrder = false) const;
    std::vector<Parameter> Parameters() const;
    std::vector<Constant> Constants() const;
    std::vector<Variable> Placeholders() const;
    std::vector<Variable> Outputs() const;
    /// Throws `std::runtime_error` unless there is exactly one.
    Variable Output() const;

    /// Calls `visit(const FunctionPtr&)` once for each node, before those that compute its operands.
    template <typename Visit>
    void PreorderTraverse(const Visit& visit, bool intoBlocks = false) const {
        for (const FunctionPtr& node : Nodes(intoBlocks)) visit(node);
    }
    /// The node with that name, or null. Throws `std::runtime_error` if there are several.
    FunctionPtr FindByName(const std::wstring& name, bool intoBlocks = false) const;
    std::vector<FunctionPtr> FindAllWithName(const std::wstring& name, bool intoBlocks = false) const;

    // ---- Changing ----

    /// Names a Function that has no name yet.
    void SetName(const std::wstring& name);
    /// Sets `dropoutRate` or `rngSeed`, with effect from the next Forward.
    void SetAttribute(const std::wstring& key, const DictionaryValue& value);
    /// The user's own data, which is cloned and saved with this Function. A composite has its own, apart from its
    /// root node's.
    Dictionary& GetCustomAttributes();
    void ResetCustomAttributes();

    /// Fills placeholders in place, and returns this Function. A replacement may depend on the graph itself, through a
    /// PastValue or FutureValue: that is how a recurrence is made.
    FunctionPtr ReplacePlaceholders(const std::unordered_map<Variable, Variable>& replacements);
    /// The same, for a graph with exactly one placeholder.
    FunctionPtr ReplacePlaceholder(const Variable& replacement);

    /// A copy of the graph. Inputs and placeholders are always new, unless replaced; replacing an output cuts there.
    /// A replacement that is computed from what is being copied is itself copied, on top of those copies. So it can
    /// close a loop, which turns a trained decoder into a greedy one. If that loop would have no delay, the replacement
    /// is used as it is.
    FunctionPtr Clone(ParameterCloningMethod method = ParameterCloningMethod::Clone,
                      const std::unordered_map<Variable, Variable>& replacements = {}) const;
    /// A copy in which each block has given way to its body.
    FunctionPtr CloneFlattened(ParameterCloningMethod method = ParameterCloningMethod::Share) const;
    /// A user-defined Function's copy of itself, on other operands.
    virtual FunctionPtr Clone(const std::vector<Variable>& operands);

    // ---- Storing ----

    /// Writes the graph and its values in CNTK's format. The file is replaced whole or not at all.
    void Save(const std::wstring& path, ModelFormat format = ModelFormat::CNTKv2,
              bool externalParameterFiles = false) const;
    void Save(std::vector<unsigned char>& bytes) const;
    static FunctionPtr Load(const std::wstring& path,
                            const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                            ModelFormat format = ModelFormat::CNTKv2);
    static FunctionPtr Load(const char* bytes, size_t count,
                            const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    static FunctionPtr Load(std::istream& stream,
                            const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// A composite's whole model; any other Function's attributes, unless it says otherwise.
    Dictionary Serialize() const override;
    size_t CurrentVersion() const override;
    static FunctionPtr Deserialize(const Dictionary& model,
                                   const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// Reloads stored values and random state in place, from a model whose leaves and outputs match by position.
    /// Any other model throws, and changes nothing.
    void Restore(const std::wstring& path);

    /// Says how Load rebuilds the user-defined Functions that have this OpName.
    static void RegisterUDFDeserializeCallback(const std::wstring& opName, const UDFDeserializeCallback& callback);
    /// Null if there is none.
    static UDFDeserializeCallbackPtr GetUDFDeserializeCallback(const std::wstring& opName);
    /// Opens a shared library, in which `factory` names an `extern "C"` function of the form
    /// `Function* (const Variable* operands, size_t count, const Dictionary* attributes, const wchar_t* name)`.
    static void RegisterNativeUserFunction(const std::wstring& opName, const std::wstring& module,
                                           const std::wstring& factory);
    /// A new Function from a factory that was registered so.
    static FunctionPtr NativeUserFunction(const std::wstring& opName, const std::vector<Variable>& operands,
                                          const Dictionary& attributes, const std::wstring& name = L"");

    /// For the library's own use.
    detail::FunctionState& State() const { return *m_state; }

protected:
    // ---- For user-defined Functions ----
    // Their members run under no lock, so threads that share the graph may call them at once. They run in the caller's
    // floating-point mode, and what they throw reaches the caller unchanged.

    Function(const std::vector<Variable>& operands, const Dictionary& attributes, const std::wstring& name = L"");
    explicit Function(const std::vector<Variable>& operands, const std::wstring& name = L"")
        : Function(operands, Dictionary(), name) {}

    /// Appends an OutputVariable for each output. It is called again whenever the operands' shapes change.
    virtual void InferOutputs(std::vector<Variable>& outputs) = 0;
    /// Computes the outputs from the operands' values, which come in the order of Inputs(). A sparse operand comes
    /// as SparseCSC. An output may have dynamic axes that no operand has, except inside a recurrence; its Value then
    /// says how many sequences there are, and how long. So it does for one that has only the batch axis.
    virtual BackPropStatePtr Forward(const std::vector<ValuePtr>& operands,
                                     std::unordered_map<Variable, ValuePtr>& outputs,
                                     const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
                                     const std::unordered_set<Variable>& retainStateFor = {}) = 0;
    /// The library and factory that files record for this Function; either may be empty. Saving needs both
    /// overridden, unless RegisterNativeUserFunction has supplied them.
    virtual std::wstring ModuleName() const;
    virtual std::wstring DeserializeMethodName() const;
    /// False for one that is written in a binding's language. Files then hold only what its Serialize returns, which
    /// must have the string `op_name` and the dictionary `state`, and which Load gives to that binding.
    virtual bool IsNative() const { return true; }
    /// The outputs, as handles that do not keep this Function alive.
    std::vector<Variable>& RawOutputs() const;
    /// Called once ReplacePlaceholders has filled some of this node's operands.
    virtual void OnPlaceholdersReplaced(const std::unordered_map<Variable, Variable>& /*replacements*/,
                                        std::unordered_set<Variable>& /*replaced*/) {}
    /// Restore, from what Serialize returned for a composite.
    virtual void RestoreFromCheckpoint(const Dictionary& model);

    /// Whether a variable is fed, rather than stored.
    static bool IsArgument(const Variable& variable) { return !variable.IsParameter() && !variable.IsConstant(); }
    /// Gives an output what inference has now found, and says whether that changed it. Unless `always` is set, a
    /// change to what was known already throws `std::invalid_argument`.
    static bool ValidateOrUpdateOutput(const Variable& current, const Variable& fresh, bool always);
    /// PreorderTraverse from any node. It leaves out the nodes in `visited`, and adds the others.
    template <typename Visit>
    static void PreorderTraverseFunctions(const FunctionPtr& root, std::unordered_set<FunctionPtr>& visited,
                                          const Visit& visit, bool intoBlocks = false) {
        for (const FunctionPtr& node : root->Nodes(intoBlocks))
            if (visited.insert(node).second) visit(node);
    }
    template <typename Visit>
    static void PreorderTraverseFunctions(const FunctionPtr& root, const Visit& visit, bool intoBlocks = false) {
        root->PreorderTraverse(visit, intoBlocks);
    }

private:
    std::vector<FunctionPtr> Nodes(bool intoBlocks) const;

    std::unique_ptr<detail::FunctionState> m_state;
};

}  // namespace CNTK
