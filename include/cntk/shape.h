// NDShape.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "cntk/common.h"

namespace CNTK {

/// The dimensions of an array. Axis 0 varies fastest in memory, so an image is [width x height x channels].
class CNTK_API NDShape final {
public:
    enum : size_t {
        InferredDimension = static_cast<size_t>(-1),  ///< To be worked out from the graph, once.
        FreeDimension = static_cast<size_t>(-3),      ///< Given afresh by each minibatch.
    };

    /// The shape whose very rank is not known yet.
    static const NDShape& Unknown();

    /// A scalar: rank 0.
    NDShape() = default;
    /// `rank` equal dimensions. `NDShape(3)` has rank 3, whereas `NDShape({3})` has rank 1.
    explicit NDShape(size_t rank, size_t dimension = InferredDimension) : m_dimensions(rank, dimension) {}
    NDShape(std::vector<size_t> dimensions) : m_dimensions(std::move(dimensions)) {}
    NDShape(std::initializer_list<size_t> dimensions) : m_dimensions(dimensions) {}

    const std::vector<size_t>& Dimensions() const { return m_dimensions; }
    size_t Rank() const { return m_dimensions.size(); }
    /// The earlier name of Rank.
    size_t NumAxes() const { return Rank(); }

    /// One dimension. Throws `std::out_of_range` past the rank.
    size_t& operator[](size_t axis);
    size_t operator[](size_t axis) const;

    bool IsUnknown() const;
    bool HasInferredDimension() const;
    bool HasFreeDimension() const;
    /// Whether a dimension is inferred or free.
    bool HasUnboundDimension() const { return HasInferredDimension() || HasFreeDimension(); }
    /// Whether the shape is [] or [1].
    bool IsScalar() const { return Rank() == 0 || (Rank() == 1 && m_dimensions[0] == 1); }

    /// The axes from `begin` up to, but without, `end`. `SIZE_MAX` stands for the rank.
    NDShape SubShape(size_t begin = 0, size_t end = SIZE_MAX) const;
    /// This shape's axes, then the other's.
    NDShape AppendShape(const NDShape& other) const;

    /// The number of elements. Throws `std::runtime_error` if a dimension is unbound or the product overflows.
    size_t TotalSize() const;

    /// As in `[2 x ? x *]`, where `?` is inferred and `*` is free.
    std::wstring AsString() const;

private:
    std::vector<size_t> m_dimensions;
};

inline bool operator==(const NDShape& a, const NDShape& b) { return a.Dimensions() == b.Dimensions(); }
inline bool operator!=(const NDShape& a, const NDShape& b) { return !(a == b); }

}  // namespace CNTK

namespace std {
template <>
struct hash<CNTK::NDShape> {
    size_t operator()(const CNTK::NDShape& shape) const { return hash<wstring>()(shape.AsString()); }
};
}  // namespace std
