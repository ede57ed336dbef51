#include "graph/inference.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "core/error.h"
#include "graph/walk.h"

namespace CNTK::detail {
namespace {

// Each round of a cycle carries what is known through one more delay. A shape that grows each time never converges.
constexpr size_t kExtraRounds = 16;

thread_local bool t_scalarsTellShapes = false;

struct LettingScalarsTell {
    LettingScalarsTell() = default;
    LettingScalarsTell(const LettingScalarsTell&) = delete;
    LettingScalarsTell& operator=(const LettingScalarsTell&) = delete;
    ~LettingScalarsTell() { t_scalarsTellShapes = before; }

    bool before = std::exchange(t_scalarsTellShapes, true);
};

// A copy, to compare with later. The changes that one thread makes tell nothing, since another may make the rest.
std::vector<Signature> SignaturesOf(const std::vector<Variable>& variables) {
    std::vector<Signature> signatures;
    signatures.reserve(variables.size());
    const std::scoped_lock lock(g_inferenceMutex);
    for (const Variable& variable : variables) signatures.push_back(FieldsOf(variable));
    return signatures;
}

void LearnAll(const std::vector<Variable>& outputs, const std::vector<Variable>& fresh) {
    for (size_t i = 0; i < outputs.size(); ++i) FieldsOf(outputs[i]).Learn(FieldsOf(fresh[i]));
}

void RequireSameCount(Function& node, const std::vector<Variable>& fresh) {
    if (const size_t count = OutputsOf(node).size(); fresh.size() != count)
        Reject("{}: the number of its outputs changed from {} to {}.", Describe(node), count, fresh.size());
}

void InferPrimitive(Function& node) {
    if (ForwardsOperands(node)) return;
    const std::scoped_lock lock(g_inferenceMutex);
    const std::vector<Variable> fresh = InferredOutputs(node);
    RequireSameCount(node, fresh);
    LearnAll(OutputsOf(node), fresh);
}

// Other threads may write the operands' signatures while the user's code reads them, so it gets the copies.
std::vector<Variable> InferredFrom(const std::vector<Signature>& copies, Function& node) {
    if (!IsUserDefined(node)) return InferredOutputs(node);
    const SignatureOverlay overlay(node.State().operands, copies);
    return InferredOutputs(node);
}

// A result is dropped if the operands have changed meanwhile: it could undo another thread's newer one.
void InferWithoutLock(Function& node) {
    const std::vector<Variable>&operands = node.State().operands, &outputs = OutputsOf(node);
    while (true) {
        const std::vector<Signature> before = SignaturesOf(operands);
        const std::vector<Variable> fresh = InferredFrom(before, node);
        RequireSameCount(node, fresh);
        const std::scoped_lock lock(g_inferenceMutex);
        if (std::ranges::equal(before, operands, std::equal_to<Signature>(), {}, FieldsOf))
            return LearnAll(outputs, fresh);
    }
}

void InferNode(Function& node) { node.State().def != nullptr ? InferPrimitive(node) : InferWithoutLock(node); }

void InferCycle(std::vector<size_t> cycle, const std::vector<Function*>& postorder) {
    std::ranges::sort(cycle);
    std::vector<Variable> outputs;
    for (const size_t member : cycle) std::ranges::copy(OutputsOf(*postorder[member]), std::back_inserter(outputs));
    std::optional<LettingScalarsTell> lastResort;
    for (size_t round = 0; round < 2 * cycle.size() + kExtraRounds; ++round) {
        const std::vector<Signature> before = SignaturesOf(outputs);
        for (const size_t member : cycle) InferNode(*postorder[member]);
        if (SignaturesOf(outputs) != before) continue;
        if (lastResort || std::ranges::none_of(before, &NDShape::IsUnknown, &Signature::shape)) return;
        lastResort.emplace();
    }
    Reject("{}: the shapes in its recurrence change with every step.", Describe(*postorder[cycle.back()]));
}

}  // namespace

bool ScalarsTellShapes() { return t_scalarsTellShapes; }

void InferGraph(const Function& root) {
    const Walk walk = WalkGraph(root, {.skipsSettled = true});
    const Edges edges = OperandEdges(walk.postorder);
    const std::vector<std::vector<size_t>> components = StronglyConnected(edges);
    // A node may give a parameter its shape, which leaves the earlier nodes that use it out of date.
    std::vector<Signature> before, after = SignaturesOf(walk.leaves);
    do {
        for (const std::vector<size_t>& component : components) {
            if (IsCycle(component, edges))
                InferCycle(component, walk.postorder);
            else
                InferNode(*walk.postorder[component[0]]);
        }
        before = std::exchange(after, SignaturesOf(walk.leaves));
    } while (before != after);
}

}  // namespace CNTK::detail
