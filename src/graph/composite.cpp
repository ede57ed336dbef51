// Composites, and the filling of their placeholders.
#include <algorithm>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "core/immortal.h"
#include "graph/inference.h"
#include "graph/inference_transaction.h"
#include "graph/op_def.h"
#include "graph/ownership.h"
#include "graph/user_code.h"
#include "graph/walk.h"

namespace CNTK {

using namespace detail;

namespace {

class CompositeFunction final : public BuiltInFunction {
public:
    CompositeFunction(Function& root, const std::wstring& name) : BuiltInFunction({}, Dictionary(), name) {
        State().root = Handle(root);
        State().uid = NewUid(L"CompositeFunction");
        OutputsOf(root);
    }

    const std::wstring& OpName() const override {
        return detail::Immortal([] { return std::wstring(L"CompositeFunctionOpName"); });
    }

private:
    void InferOutputs(std::vector<Variable>& outputs) override { outputs = Outputs(); }
};

// Rewires operands, and puts them back unless told to keep them.
class Rewiring {
public:
    Rewiring() = default;
    Rewiring(const Rewiring&) = delete;
    Rewiring& operator=(const Rewiring&) = delete;
    ~Rewiring() {
        for (auto& [operand, placeholder] : m_changes) *operand = placeholder;
    }

    // A replacement's own graph may use the placeholders too, so the search goes on through it.
    void Apply(Function& root, const std::unordered_map<Variable, Variable>& replacements) {
        std::vector<Function*> pending = {&root};
        std::unordered_set<Function*> seen = {&root, nullptr};
        while (!pending.empty()) {
            Function* node = pending.back();
            pending.pop_back();
            for (Variable& operand : node->State().operands) {
                if (const auto found = replacements.find(operand); found != replacements.end()) {
                    m_changes.emplace_back(&operand, std::exchange(operand, Owning(found->second)));
                    if (IsUserDefined(*node)) m_userNodes.insert(node);
                }
                if (Function* producer = ProducerOf(operand);
                    seen.insert(producer).second && !producer->State().isSettled)
                    pending.push_back(producer);
            }
        }
    }

    std::unordered_set<Variable> Replaced() const {
        std::unordered_set<Variable> placeholders;
        for (const auto& [operand, placeholder] : m_changes) placeholders.insert(placeholder);
        return placeholders;
    }

    const std::unordered_set<Function*>& UserNodes() const { return m_userNodes; }

    void Keep() { m_changes.clear(); }

private:
    std::vector<std::pair<Variable*, Variable>> m_changes;
    std::unordered_set<Function*> m_userNodes;
};

// Carries what the replacements tell through the rewired graph. If that throws, it leaves no trace.
void InferRewired(const Function& root, const std::unordered_map<Variable, Variable>& replacements) {
    FlatGraph(root, /*skipsSettled=*/true).Beneath(OutputsOf(RootOf(root)));  // Throws if a cycle has no delay.
    InferenceTransaction transaction(root);
    for (const auto& [placeholder, replacement] : replacements) InheritUnknowns(replacement, placeholder);
    InferGraph(root);
    transaction.Commit();
}

// Marks a cycle or a single node as settled, if it is. That keeps a stack of recurrences from taking quadratic time.
void Settle(const std::vector<Function*>& members) {
    const std::unordered_set<const Function*> own(members.begin(), members.end());
    const auto isFinal = [&](const Variable& variable) {
        const Function* producer = ProducerOf(variable);
        return FieldsOf(variable).IsComplete() && !variable.IsPlaceholder() &&
               (producer == nullptr || producer->State().isSettled || own.contains(producer));
    };
    for (Function* node : members)
        if (!std::ranges::all_of(node->State().operands, isFinal) || !std::ranges::all_of(OutputsOf(*node), isFinal))
            return;
    for (Function* node : members) node->State().isSettled = true;
}

void MergeCyclesAndSettle(const Function& root) {
    if (RootOf(root).State().isSettled) return;
    const std::vector<Function*> nodes = WalkGraph(root, {.skipsSettled = true}).postorder;
    const Edges edges = OperandEdges(nodes);
    for (const std::vector<size_t>& component : StronglyConnected(edges)) {
        std::vector<Function*> members(component.size());
        std::ranges::transform(component, members.begin(), [&](size_t member) { return nodes[member]; });
        if (IsCycle(component, edges)) MergeCycle(members);
        Settle(members);
    }
}

}  // namespace

FunctionPtr AsComposite(const FunctionPtr& root, const std::wstring& name) {
    if (!root) Reject("AsComposite: the Function is null.");
    return root->IsComposite() ? root : std::make_shared<CompositeFunction>(*root, name);
}

FunctionPtr Function::ReplacePlaceholders(const std::unordered_map<Variable, Variable>& replacements) {
    for (const auto& [placeholder, replacement] : replacements)
        if (!placeholder.IsPlaceholder())
            Reject("ReplacePlaceholders: {} is not a placeholder. Clone can replace any variable.",
                   Describe(placeholder));
    Rewiring rewiring;
    rewiring.Apply(RootOf(*this), replacements);
    std::unordered_set<Variable> replaced = rewiring.Replaced();
    for (const auto& [placeholder, replacement] : replacements)
        if (!replaced.contains(placeholder))
            Reject("ReplacePlaceholders: {} is not in the graph of {}.", Describe(placeholder), Describe(*this));
    InferRewired(*this, replacements);
    rewiring.Keep();
    MergeCyclesAndSettle(*this);
    for (Function* node : rewiring.UserNodes()) CallUser([&] { node->OnPlaceholdersReplaced(replacements, replaced); });
    return IsComposite() ? shared_from_this() : Handle(*this);
}

FunctionPtr Function::ReplacePlaceholder(const Variable& replacement) {
    std::vector<Variable> placeholders =
        IsComposite() ? WalkGraph(*this, {.skipsSettled = true}).leaves : Placeholders();
    std::erase_if(placeholders, std::not_fn(&Variable::IsPlaceholder));
    if (placeholders.size() != 1)
        Reject("ReplacePlaceholder: {} has {} placeholders, not one. Use ReplacePlaceholders.", Describe(*this),
               placeholders.size());
    return ReplacePlaceholders({{placeholders[0], replacement}});
}

}  // namespace CNTK
