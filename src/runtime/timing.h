// Adds up the time of each kernel, while that is switched on.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "ir/program.h"

namespace CNTK::runtime {

struct KernelClock {
    std::atomic<std::int64_t> nanoseconds = 0, calls = 0;

    template <typename Work>
    void Time(const Work& work) {
        const auto start = std::chrono::steady_clock::now();
        work();
        nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
        ++calls;
    }
};

bool IsTimingKernels();

/// Instructions that read alike share a clock.
std::shared_ptr<KernelClock> ClockFor(const ir::Program& program, const ir::Instruction& instruction);

}  // namespace CNTK::runtime
