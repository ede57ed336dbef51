#include "ops/onnx/arrays.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "ops/whole_numbers.h"

namespace CNTK::imported {

using Fact = ir::Requirement::Kind;

Axes Span(size_t first, size_t end) {
    Axes axes(std::max(first, end) - first);
    std::iota(axes.begin(), axes.end(), first);
    return axes;
}

Axes Own(const Value& x, Axes axes) {
    for (size_t& axis : axes) axis = Own(x, axis);
    std::ranges::sort(axes);
    return axes;
}

Value View(const Value& x, const Shape& sizes) {
    // Without the free dimensions that both have, a mistake may show while compiling.
    Shape own = x.Dims(), wanted;
    for (const Dim& size : sizes) {
        if (const auto same = std::ranges::find(own, size); !size.IsConstant() && same != own.end())
            own.erase(same);
        else
            wanted.push_back(size);
    }
    x.Owner().Require(Fact::Equal, Product(own), Product(wanted), "the number of an operand's elements");
    return Reshape(x, Reversed(sizes));
}

Value Spread(const Value& x, const Shape& sizes) {
    if (x.Rank() > sizes.size())
        detail::Reject("an operand has {} axes, but may have only {}.", x.Rank(), sizes.size());
    return Broadcast(x, Reversed(sizes));
}

Shape Common(Shape a, Shape b) {
    if (a.size() < b.size()) std::swap(a, b);
    std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                   [](const Dim& x, const Dim& y) { return Stretch(y, x); });
    return a;
}

Value Transposed(const Value& x, const Axes& order) {
    if (!std::ranges::is_permutation(order, Span(0, x.Rank())))
        detail::Reject("its order of axes does not fit an operand that has {}.", x.Rank());
    Axes own = Reversed(order);
    for (size_t& axis : own) axis = Own(x, axis);
    return Permute(x, own);
}

Value Moved(const Value& x, size_t from, size_t to) {
    Axes order = Span(0, x.Rank());
    std::erase(order, from);
    order.insert(order.begin() + static_cast<Index>(to), from);
    return Transposed(x, order);
}

Value Cut(const Value& x, size_t axis, const Dim& start, const Dim& count, Index stride) {
    ir::Program& program = x.Owner();
    // An empty part may begin anywhere.
    const Dim any = Smaller(count, 1);
    program.Require(Fact::AtLeast, count, 0, "the length of a part");
    for (const Dim& position : {start, start + (count - 1) * stride}) {
        program.Require(Fact::AtLeast, position * any, 0, "the position of a part");
        program.Require(Fact::AtLeast, SizeOf(x, axis), (position + 1) * any, "the size of an operand's axis");
    }
    return Slice(x, Own(x, axis), start, count, stride);
}

Value At(const Value& x, size_t axis, const Dim& position) {
    const Shape sizes = SizesOf(x);
    return View(Cut(x, axis, position, 1), Join(Part(sizes, 0, axis), Tail(sizes, axis + 1)));
}

Value Joined(std::vector<Value> pieces, size_t axis) {
    Shape sizes = SizesOf(pieces[0]);
    for (const Value& piece : pieces) {
        if (piece.Rank() != sizes.size()) detail::Reject("its pieces have {} and {} axes.", sizes.size(), piece.Rank());
        for (size_t other = 0; other < sizes.size(); ++other)
            if (SizeOf(piece, other).IsConstant()) sizes[other] = SizeOf(piece, other);
    }
    for (Value& piece : pieces) {
        sizes[axis] = SizeOf(piece, axis);
        for (size_t other = 0; other < sizes.size(); ++other)
            piece.Owner().Require(Fact::Equal, SizeOf(piece, other), sizes[other], "the size of a piece's axis");
        piece = Reshape(piece, Reversed(sizes));
    }
    return Concat(pieces, Own(pieces[0], axis));
}

Value Round(const Value& x) {
    const Value below = Floor(x), rest = x - below;
    return below + Select(Equal(rest, 0.5), Modulo(Floor(below), 2), Less(0.5, rest));
}

Value Power(const Value& x, double exponent) {
    if (exponent == 1) return x;
    if (exponent == 2 || exponent == 3) return exponent == 2 ? x * x : x * x * x;
    return exponent == 0.5 ? Sqrt(x) : Apply(Scalar::Pow, x, exponent);
}

Value InRange(const Value& indices, const Dim& count) {
    const Value wide = Convert(indices, Element::Double), size = Real(wide, count);
    // One that is too negative stays as it is, for the message.
    const Value forward = Select(Less(wide, 0) * LessEqual(-size, wide), wide + size, wide);
    return Reshape(ops::CheckedIndices(Reshape(forward, {Product(wide.Dims()), 1}), count), wide.Dims());
}

Value Take(const Value& x, size_t axis, const Value& indices, double fill) {
    const Shape sizes = SizesOf(x), before = Part(sizes, 0, axis), after = Tail(sizes, axis + 1);
    const Value list = Convert(Reshape(indices, {Product(indices.Dims())}), Element::Index);
    return View(Moved(Gather(Moved(x, axis, 0), list, fill), 0, axis), Join(Join(before, SizesOf(indices)), after));
}

Value PlacesAlong(const Value& x, size_t axis, const Value& indices) {
    if (indices.Rank() != x.Rank()) detail::Reject("its indices have {} axes, not {}.", indices.Rank(), x.Rank());
    Value places = FullLike(indices, 0);
    for (size_t other = 0; other < x.Rank(); ++other) {
        const Dim &size = SizeOf(x, other), &used = SizeOf(indices, other);
        if (other != axis) x.Owner().Require(Fact::AtLeast, size, used, "the size of an axis that it does not index");
        places = places * Real(places, size) + (other == axis ? indices : Counting(x.Owner(), used, Own(x, other)));
    }
    return places;
}

Value MatrixProduct(const Value& a, const Value& b) {
    if (a.Rank() == 0 || b.Rank() == 0) detail::Reject("it cannot multiply a scalar as a matrix.");
    if (b.Rank() == 1) {
        const Value product = MatrixProduct(a, Trailed(b, 1));
        return At(product, product.Rank() - 1, 0);
    }
    const Shape left = SizesOf(a), right = SizesOf(b);
    const Dim &depth = a[0], &columns = b[0];
    a.Owner().Require(Fact::Equal, depth, b[1], "the size that the left operand contracts");
    // With the axes reversed, the operands change places.
    if (b.Rank() == 2) {
        const Shape rows = ir::Leading(left);
        return View(MatMul(Reshape(b, {columns, b[1], 1}), Reshape(a, {b[1], 1, Product(rows)})),
                    Append(rows, columns));
    }
    if (a.Rank() == 1) return At(MatrixProduct(View(a, {1, depth}), b), b.Rank() - 2, 0);
    const Shape batch = Common(Part(left, 0, a.Rank() - 2), Part(right, 0, b.Rank() - 2));
    const auto stacked = [&](const Value& x, const Dim& width, const Dim& height) {
        if (Product(std::span(x.Dims()).subspan(2)) == 1) return Reshape(x, {width, height, 1});
        return Reshape(Spread(x, Join(batch, Shape{x[1], x[0]})), {width, height, Product(batch)});
    };
    return View(MatMul(stacked(b, columns, b[1]), stacked(a, b[1], a[1])), Join(batch, Shape{a[1], columns}));
}

}  // namespace CNTK::imported
