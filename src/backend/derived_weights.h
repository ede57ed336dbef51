// Weights in the form that a kernel wants: packed, transformed, or folded with others.
//
// The process has one copy of each form of each array, whichever threads, Functions and programs ask for it. The copy
// is made again, in place, when the array's version changes, and goes with its last handle.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/gpu.h"

namespace CNTK::backend {

/// A handle, which serves one thread at a time. Finding that the copy is current takes no lock.
class DerivedWeights {
public:
    struct Source {
        const void* data;
        detail::Version version;
    };

    /// Handles share a copy if their recipes are equal. With an empty one, this handle keeps its copy to itself.
    explicit DerivedWeights(std::string recipe, Gpu* gpu = nullptr) : m_recipe(std::move(recipe)), m_gpu(gpu) {}

    /// Turns to the copy for these arrays. `sizes` has whatever else the contents depend on. Nothing is shared, or ever
    /// current, if a source is volatile.
    void Select(std::span<const Source> sources, std::span<const ir::Index> sizes);
    bool IsCurrent() const;

    /// The copy. Unless it is current, `derive(memory)` fills it first, while any other thread that wants it waits.
    template <typename T = std::byte, typename Derive>
    T* Get(size_t count, const Derive& derive) {
        const auto call = [](const void* erased, std::byte* memory) {
            (*static_cast<const Derive*>(erased))(reinterpret_cast<T*>(memory));
        };
        return reinterpret_cast<T*>(Refresh(count * sizeof(T), call, &derive));
    }

    /// Of the copy's contents, as of the last Get.
    detail::Version Version() const;

private:
    struct Copy;

    std::byte* Refresh(size_t bytes, void (*call)(const void*, std::byte*), const void* derive);
    std::shared_ptr<Copy> FindShared() const;

    std::string m_recipe;
    Gpu* m_gpu;
    std::vector<const void*> m_addresses;
    std::vector<ir::Index> m_sizes;
    detail::Version m_sourcesVersion = detail::kVolatile;
    bool m_isShared = false;
    std::shared_ptr<Copy> m_copy;
};

}  // namespace CNTK::backend
