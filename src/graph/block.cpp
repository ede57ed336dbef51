#include <algorithm>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/inference.h"
#include "graph/user_code.h"
#include "graph/walk.h"

namespace CNTK {

using namespace detail;

namespace {

// Walks over blocks recurse. Models built from layers nest about ten deep.
constexpr size_t kMaxBlockDepth = 100;

class BlockFunction final : public BuiltInFunction {
public:
    BlockFunction(Block block, const std::vector<Variable>& operands, const Dictionary& attributes,
                  const std::wstring& name)
        : BuiltInFunction(operands, attributes, name) {
        State().block = std::make_unique<Block>(std::move(block));
        State().uid = NewUid(L"Block");
    }

    const std::wstring& OpName() const override { return State().block->opName; }

private:
    void InferOutputs(std::vector<Variable>& outputs) override {
        const Block& block = *State().block;
        std::unique_lock lock(g_inferenceMutex);
        if (BindPlaceholders()) ++m_bindings;
        if (ScalarsTellShapes() && !std::exchange(m_hasAskedScalars, true)) ++m_bindings;
        // Skipping a body that has nothing new to learn keeps nested blocks from taking exponential time.
        if (const size_t binding = m_bindings; m_inferredBinding != binding) {
            lock.unlock();
            WithContextOnOurErrors([&] { InferGraph(*block.body); }, [&] { return Describe(*this); });
            lock.lock();
            m_inferredBinding = std::max(m_inferredBinding, binding);
        }
        for (const Variable& inner : OutputsOf(RootOf(*block.body)))
            outputs.push_back(NewVariable(VariableKind::Output, FieldsOf(inner), Name()));
    }

    // Says whether any operand differs from when they were last bound.
    bool BindPlaceholders() {
        const std::vector<Variable>& operands = State().operands;
        std::vector<Signature>& lastSeen = State().block->lastSeen;
        lastSeen.resize(operands.size());
        bool changed = false;
        for (size_t i = 0; i < operands.size(); ++i) changed |= lastSeen[i].Learn(FieldsOf(operands[i]));
        for (const auto& [placeholder, operand] : BlockArgumentsMapping()) {
            VariableFields& inner = FieldsOf(placeholder);
            changed |= inner.Learn(FieldsOf(operand));
            if (inner.outerUid == OuterUid(operand)) continue;
            inner.outerUid = OuterUid(operand);
            inner.isSparse = operand.IsSparse();
            inner.standsForConstant = ActsAsConstant(operand);
            changed = true;
        }
        return changed;
    }

    // How often the operands have changed, and the last change that some thread has carried through the whole body.
    size_t m_bindings = 0, m_inferredBinding = 0;
    bool m_hasAskedScalars = false;
};

}  // namespace

FunctionPtr AsBlock(FunctionPtr&& body, const std::vector<std::pair<Variable, Variable>>& arguments,
                    Dictionary&& attributes, const std::wstring& opName, const std::wstring& name) {
    Block block{AsComposite(body), {}, opName};
    const auto reject = [&](const Variable& variable, const char* reason) {
        Reject("Block {} '{}': {} {}.", Utf8(opName), Utf8(name), Describe(variable), reason);
    };

    if (block.body->Outputs().empty()) Reject("Block {} '{}': its body has no outputs.", Utf8(opName), Utf8(name));
    std::unordered_set<Variable> bound;
    for (const auto& [placeholder, operand] : arguments) {
        if (!placeholder.IsPlaceholder()) reject(placeholder, "is not a placeholder, so it cannot be bound");
        if (!FieldsOf(placeholder).outerUid.empty() || !bound.insert(placeholder).second)
            reject(placeholder, "is bound already");
        block.placeholders.push_back(placeholder);
    }

    const Walk walk = WalkGraph(*block.body);
    std::vector<Variable> operands;
    for (const Variable& leaf : walk.leaves) {
        if (IsStored(leaf))
            operands.push_back(leaf);
        else if (!bound.contains(leaf))
            reject(leaf, "is used in the body, but is not one of the placeholders that the block binds");
    }
    for (const auto& [placeholder, operand] : arguments) operands.push_back(operand);

    for (const Function* node : walk.preorder)
        if (node->IsBlock()) block.depth = std::max(block.depth, node->State().block->depth + 1);
    if (block.depth > kMaxBlockDepth)
        Reject("Block {} '{}': blocks may nest only {} deep.", Utf8(opName), Utf8(name), kMaxBlockDepth);
    return AsComposite(
        std::make_shared<BlockFunction>(std::move(block), operands, Dictionary(std::move(attributes)), name), name);
}

}  // namespace CNTK
