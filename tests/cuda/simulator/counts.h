// What the simulated GPU has been asked to do. Tests get it from the simulator's function CntkSimulatorCounts.
#pragma once

#include <atomic>
#include <cstddef>

namespace simulator {

struct Counts {
    std::atomic<size_t> allocations, synchronizations, compilations, products, tf32Products, convolutions, plans;
};

}  // namespace simulator
