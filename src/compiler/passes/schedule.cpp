#include "cntk/settings.h"
#include "compiler/passes/passes.h"
#include "core/error.h"

namespace CNTK::compiler {

using namespace ir;

void Schedule(Program& program) {
    const size_t count = program.instructions.size();
    const auto loopOf = [&](size_t index) { return program.instructions[index].origin.loop; };

    // Seen from outside, a loop is its first instruction.
    std::vector<size_t> firstOfLoop(program.loops.size(), kNone);
    for (size_t index = count; index-- > 0;)
        if (loopOf(index) != kNone) firstOfLoop[loopOf(index)] = index;
    const auto unitOf = [&](size_t index) { return loopOf(index) == kNone ? index : firstOfLoop[loopOf(index)]; };

    const detail::Edges dependencies = program.Dependencies(false);
    detail::Edges betweenUnits(count), withinLoops(count);
    for (size_t index = 0; index < count; ++index) {
        for (const size_t needed : dependencies[index]) {
            if (unitOf(needed) == unitOf(index))
                withinLoops[index].push_back(needed);
            else
                betweenUnits[unitOf(index)].push_back(unitOf(needed));
        }
    }

    std::vector<std::vector<size_t>> members(count);
    for (const size_t index : detail::TopologicalOrder(withinLoops)) members[unitOf(index)].push_back(index);
    std::vector<size_t> order;
    for (const size_t unit : detail::TopologicalOrder(betweenUnits))
        order.insert(order.end(), members[unit].begin(), members[unit].end());
    detail::Assert(order.size() == count);
    program.Keep(order);
    if (GetCheckedMode()) VerifySchedule(program);
}

}  // namespace CNTK::compiler
