#include "runtime/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cntk/timing.h"
#include "core/immortal.h"
#include "core/mutex.h"

namespace CNTK {
namespace {

std::atomic<bool> g_isTiming = false;
detail::Mutex g_clocksMutex;

auto& Clocks() {
    return detail::Immortal([] { return std::map<std::string, std::shared_ptr<runtime::KernelClock>>(); });
}

}  // namespace

bool runtime::IsTimingKernels() { return g_isTiming; }

std::shared_ptr<runtime::KernelClock> runtime::ClockFor(const ir::Program& program,
                                                        const ir::Instruction& instruction) {
    const std::scoped_lock lock(g_clocksMutex);
    std::shared_ptr<KernelClock>& clock = Clocks()[ir::Summary(program, instruction)];
    if (!clock) clock = std::make_shared<KernelClock>();
    return clock;
}

void Internal::EnableNodeTiming() { g_isTiming = true; }
void Internal::DisableNodeTimeing() { g_isTiming = false; }

std::string TakeKernelTimes() {
    struct Row {
        double milliseconds;
        std::int64_t calls;
        const std::string* kernel;
    };
    const std::scoped_lock lock(g_clocksMutex);
    std::vector<Row> rows;
    double total = 0;
    for (auto& [kernel, clock] : Clocks()) {
        if (clock->calls == 0) continue;
        rows.push_back({static_cast<double>(clock->nanoseconds.exchange(0)) / 1e6, clock->calls.exchange(0), &kernel});
        total += rows.back().milliseconds;
    }
    std::ranges::stable_sort(rows, std::greater(), &Row::milliseconds);

    std::string table = fmt::format("{:>10} {:>6} {:>8}  kernel\n", "ms", "share", "calls");
    for (const Row& row : rows)
        table += fmt::format("{:10.3f} {:5.1f}% {:8}  {}\n", row.milliseconds, 100 * row.milliseconds / total,
                             row.calls, *row.kernel);
    std::erase_if(Clocks(), [](const auto& entry) { return entry.second.use_count() == 1; });
    return table + fmt::format("{:10.3f} in all\n", total);
}

}  // namespace CNTK
