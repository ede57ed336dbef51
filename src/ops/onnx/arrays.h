// Building blocks that count axes as ONNX does, from the slowest. A value's own axes are the reverse of those, which is
// why the program's broadcasting is already ONNX's.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace CNTK::imported {

using ir::Axes;
using ir::Dim;
using ir::Element;
using ir::Index;
using ir::Scalar;
using ir::Shape;
using ir::Term;
using ir::Value;
using Integers = std::vector<Index>;

template <typename List>
List Reversed(const List& list) {
    return {list.rbegin(), list.rend()};
}

/// From `first` up to `end`.
Axes Span(size_t first, size_t end);
inline Shape Part(const Shape& sizes, size_t first, size_t end) {
    return {sizes.begin() + static_cast<Index>(first), sizes.begin() + static_cast<Index>(end)};
}
inline Shape Tail(const Shape& sizes, size_t first) { return Part(sizes, first, sizes.size()); }

// ---- Axes ----

inline size_t Own(const Value& x, size_t axis) { return x.Rank() - 1 - axis; }
Axes Own(const Value& x, Axes axes);
inline Shape SizesOf(const Value& x) { return Reversed(x.Dims()); }
inline const Dim& SizeOf(const Value& x, size_t axis) { return x[Own(x, axis)]; }

/// A reshape, which requires the totals to agree.
Value View(const Value& x, const Shape& sizes);
/// With axes of size 1 after its own, so that a vector for the channels broadcasts over an image.
inline Value Trailed(const Value& x, size_t count) { return View(x, Join(SizesOf(x), Shape(count, 1))); }
/// Repeated to exactly these sizes.
Value Spread(const Value& x, const Shape& sizes);
/// The sizes that two broadcast to.
Shape Common(Shape a, Shape b);
Value Transposed(const Value& x, const Axes& order);
Value Moved(const Value& x, size_t from, size_t to);

/// Requires the part to lie within x.
Value Cut(const Value& x, size_t axis, const Dim& start, const Dim& count, Index stride = 1);
/// One position, without its axis.
Value At(const Value& x, size_t axis, const Dim& position);
/// Requires the other axes to agree.
Value Joined(std::vector<Value> pieces, size_t axis);

// ---- Numbers ----

inline Value Real(const Value& near, const Dim& size) { return Number(near.Owner(), near.GetElement(), size); }
/// 0, 1, 2 and so on, in double, with so many axes of size 1 after their own.
inline Value Counting(ir::Program& program, const Dim& count, size_t trailing = 0) {
    return PositionsAlong(program, Element::Double, trailing, count);
}
inline Value Like(const Value& x, const Value& like) { return Convert(x, like.GetElement()); }

inline Value Floor(const Value& x) { return Apply(Scalar::Floor, x); }
inline Value Ceil(const Value& x) { return -Floor(-x); }
inline Value Trunc(const Value& x) { return Floor(Max(x, 0)) - Floor(Max(-x, 0)); }
/// Ties go to the even number.
Value Round(const Value& x);
inline Value Min(const Value& a, const Term& b) { return Select(Less(b, a), b, a); }
inline Value Clamp(const Value& x, const Term& least, const Term& most) { return Min(Max(x, least), most); }
/// With the divisor's sign. It is exact for whole numbers.
inline Value Modulo(const Value& x, const Term& divisor) { return x - Floor(x / divisor) * divisor; }
Value Power(const Value& x, double exponent);

// ---- Indexing, by whole numbers in double ----

/// Negative ones count from the end. One that is out of range makes the run throw.
Value InRange(const Value& indices, const Dim& count);
/// The entries of x along an axis, whose place the indices' axes take. They must be in range; -1 gives the fill.
Value Take(const Value& x, size_t axis, const Value& indices, double fill = 0);
/// For each of the indices, its own place among the elements of x, but with the index as its position along the axis.
Value PlacesAlong(const Value& x, size_t axis, const Value& indices);
inline Value TakeAlong(const Value& x, size_t axis, const Value& indices) {
    return Take(View(x, {Product(x.Dims())}), 0, PlacesAlong(x, axis, indices));
}

/// NumPy's matmul.
Value MatrixProduct(const Value& a, const Value& b);

}  // namespace CNTK::imported
