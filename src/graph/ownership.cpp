#include "graph/ownership.h"

#include <unordered_set>

#include "graph/function_state.h"

namespace CNTK::detail {
namespace {

std::shared_ptr<Cell> CellOf(Function& node) {
    FunctionState& state = node.State();
    const std::scoped_lock lock(state.mutex);
    std::shared_ptr<Cell> cell = state.cell.lock();
    if (!cell) {
        state.cell = cell = std::make_shared<Cell>();
        cell->owned.push_back(node.shared_from_this());
    }
    return cell;
}

}  // namespace

Cell::~Cell() {
    // The first cell to die on a thread takes over what the others own, and releases it one at a time.
    thread_local std::vector<std::shared_ptr<void>>* dying = nullptr;
    if (dying != nullptr) {
        dying->insert(dying->end(), owned.begin(), owned.end());
        return;
    }
    dying = &owned;
    while (!owned.empty()) {
        const std::shared_ptr<void> next = std::move(owned.back());
        owned.pop_back();
    }
    dying = nullptr;
}

FunctionPtr Handle(Function& node) { return {CellOf(node), &node}; }

Variable Owning(const Variable& variable) {
    const FunctionPtr owner = FieldsOf(variable).owner.lock();
    return owner ? Variable(variable.Identity(), CellOf(*owner)) : variable;
}

void MergeCycle(std::span<Function* const> nodes) {
    const auto merged = std::make_shared<Cell>();
    for (Function* node : nodes) merged->owned.push_back(node->shared_from_this());
    for (Function* node : nodes) {
        if (const std::shared_ptr<Cell> old = node->State().cell.lock()) old->owned = {merged};
        node->State().cell = merged;
    }
    const std::unordered_set<Function*> members(nodes.begin(), nodes.end());
    for (Function* node : nodes)
        for (Variable& operand : node->State().operands)
            if (members.contains(ProducerOf(operand))) operand = Variable(operand.Identity(), nullptr);
}

}  // namespace CNTK::detail
