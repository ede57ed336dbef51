// What the simulated GPU has been asked to do. Tests get it from the simulator's function CntkSimulatorCounts.
#pragma once

#include <atomic>
#include <cstddef>

namespace simulator {

struct Counts {
    std::atomic<size_t> allocations, synchronizations, compilations, products, tf32Products, convolutions, plans;
    /// A test sets this, and so many modules then find no memory to be loaded into.
    mutable std::atomic<size_t> loadsToRefuse;
};

}  // namespace simulator
