#include "graph/ownership.h"

#include <algorithm>
#include <iterator>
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
        cell->nodes.push_back(node.shared_from_this());
    }
    return cell;
}

// What dead cells owned, and is yet to be released.
struct Orphans {
    std::vector<FunctionPtr> nodes;
    std::vector<std::shared_ptr<Cell>> cells;
};

// The pointer leaves the list first, since what dies with it may add to the list.
template <typename T>
void ReleaseLast(std::vector<std::shared_ptr<T>>& list) {
    const std::shared_ptr<T> last = std::move(list.back());
    list.pop_back();
}

}  // namespace

Cell::~Cell() {
    // The first cell to die on a thread takes over what the others own, and releases it one at a time.
    thread_local Orphans* orphans = nullptr;
    Orphans own;
    if (orphans == nullptr) orphans = &own;
    std::ranges::move(nodes, std::back_inserter(orphans->nodes));
    if (mergedInto) orphans->cells.push_back(std::move(mergedInto));
    if (orphans != &own) return;
    while (!own.nodes.empty() || !own.cells.empty())
        own.nodes.empty() ? ReleaseLast(own.cells) : ReleaseLast(own.nodes);
    orphans = nullptr;
}

FunctionPtr Handle(Function& node) { return {CellOf(node), &node}; }

Variable Owning(const Variable& variable) {
    const FunctionPtr owner = FieldsOf(variable).owner.lock();
    return owner ? Variable(variable.Identity(), CellOf(*owner)) : variable;
}

void MergeCycle(std::span<Function* const> nodes) {
    const auto merged = std::make_shared<Cell>();
    for (Function* node : nodes) merged->nodes.push_back(node->shared_from_this());
    for (Function* node : nodes) {
        if (const std::shared_ptr<Cell> old = node->State().cell.lock()) {
            old->nodes.clear();
            old->mergedInto = merged;
        }
        node->State().cell = merged;
    }
    const std::unordered_set<Function*> members(nodes.begin(), nodes.end());
    for (Function* node : nodes)
        for (Variable& operand : node->State().operands)
            if (members.contains(ProducerOf(operand))) operand = operand.Unowned();
}

}  // namespace CNTK::detail
