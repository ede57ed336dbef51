// A value of a running program: memory, sizes and strides.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "core/memory.h"
#include "ir/dim.h"

namespace CNTK::ir {

/// What a value is made of. Kernels compute in Float and Double; the types of arrays from Float16 on are only
/// converted.
enum class Element { Float, Double, Index, Float16, Int8, Int16, Int32, Int64, UInt8, Bool, Layout };

constexpr size_t SizeOf(Element element) {
    constexpr std::array<size_t, 11> kBytes = {4, 8, 8, 2, 1, 2, 4, 8, 1, 1, 0};
    return kBytes[static_cast<size_t>(element)];
}

/// The most axes of a value. Lowering adds up to four to those of a variable.
constexpr size_t kMaxRank = 16;

struct Tensor {
    std::byte* data = nullptr;
    Element element = Element::Float;
    int rank = 0;
    detail::Version version = detail::kVolatile;
    std::array<Index, kMaxRank> sizes{};
    /// In elements; zero along a broadcast axis, negative along a reversed one.
    std::array<Index, kMaxRank> strides{};

    template <typename T>
    T* As() const {
        return reinterpret_cast<T*>(data);
    }

    std::span<const Index> Sizes() const { return std::span(sizes).first(rank); }

    Index Count() const {
        Index count = 1;
        for (const Index size : Sizes()) count *= size;
        return count;
    }

    /// Of the elements alone, whatever gaps the strides leave.
    size_t Bytes() const { return Count() * SizeOf(element); }
};

}  // namespace CNTK::ir
