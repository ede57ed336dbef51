// Convolution and pooling. Images are [batch x channels x spatial...].
#include "ops/onnx/windows.h"

#include <algorithm>

#include "ops/math/formulas.h"

namespace CNTK::imported {
namespace {

constexpr Index kMaxWindowSetting = 1 << 24;

// How windows lie along each spatial axis.
struct Windows {
    Shape cells, taps, before, after, positions;
    Integers strides, dilations;
    std::wstring padding;

    Windows(const Node& node, Shape window)
        : taps(std::move(window)),
          strides(PerAxis(node, L"strides", 1, 1)),
          dilations(PerAxis(node, L"dilations", 1, 1)),
          padding(node.Choice(L"auto_pad", {L"NOTSET", L"VALID", L"SAME_UPPER", L"SAME_LOWER"})) {
        const Integers pads = PerAxis(node, L"pads", 0, 2);
        before.assign(pads.begin(), pads.begin() + std::ssize(taps));
        after.assign(pads.begin() + std::ssize(taps), pads.end());
        for (const Dim& count : taps) node.RequireAtLeast(count, 1, "the size of its window");
    }

    Integers PerAxis(const Node& node, const wchar_t* key, Index least, size_t each) const {
        Integers list = node.List(key, Integers(each * taps.size(), least));
        if (list.size() != each * taps.size() ||
            std::ranges::any_of(list, [&](Index n) { return n < least || n > kMaxWindowSetting; }))
            Reject("its '{}' must be {} numbers from {} to 2^24.", detail::Utf8(key), each * taps.size(), least);
        return list;
    }

    Dim Extent(size_t axis) const { return (taps[axis] - 1) * dilations[axis] + 1; }
    Dim Covered(size_t axis) const { return (positions[axis] - 1) * strides[axis] + Extent(axis); }
    void Share(size_t axis, const Dim& total, bool morePrecedes) {
        before[axis] = morePrecedes ? CeilDivide(total, 2) : FloorDivide(total, 2);
        after[axis] = total - before[axis];
    }

    // Finds the positions over these cells.
    void Slide(const Node& node, const Shape& given) {
        node.RequireEqual(given.size(), taps.size(), "the number of its image's spatial axes");
        cells = given;
        for (size_t axis = 0; axis < cells.size(); ++axis) {
            const Index stride = strides[axis];
            if (padding.starts_with(L"SAME")) {
                positions.push_back(CeilDivide(cells[axis], stride));
                Share(axis, Larger(Covered(axis) - cells[axis], 0), padding == L"SAME_LOWER");
                continue;
            }
            const Dim room = cells[axis] + before[axis] + after[axis] - Extent(axis);
            // With ceil_mode, a last window may overhang, but must begin before the padding at the end.
            positions.push_back(
                1 + (node.Flag(L"ceil_mode")
                         ? Smaller(CeilDivide(room, stride), FloorDivide(cells[axis] + before[axis] - 1, stride))
                         : FloorDivide(room, stride)));
            node.RequireAtLeast(positions.back(), 0, "the number of its windows");
        }
    }

    // The cell under each tap of each window, or -1, as [positions x taps] in double.
    Value Cells(ir::Program& program) const {
        Shape sizes;
        for (size_t axis = cells.size(); axis-- > 0;)
            sizes.insert(sizes.end(),
                         {cells[axis], positions[axis], taps[axis], strides[axis], dilations[axis], before[axis]});
        return Convert(Table(program, ir::table::Im2Col{}, {Product(taps), Product(positions)}, {}, sizes),
                       Element::Double);
    }

    ir::ConvolutionOp Convolution(ir::ConvolutionOp::Direction direction, Index groups) const {
        return {direction, Reversed(strides), Reversed(dilations), groups};
    }
};

Shape Spatial(const Value& image) { return Tail(SizesOf(image), 2); }
Shape ImageSizes(const Value& like, const Dim& channels, const Shape& spatial) {
    return Join(Shape{SizeOf(like, 0), channels}, spatial);
}
Value WithCellsInARow(const Value& image) {
    return View(image, {SizeOf(image, 0), SizeOf(image, 1), Product(Spatial(image))});
}

Shape WindowOf(const Node& node) {
    const Integers taps = node.List(L"kernel_shape");
    return {taps.begin(), taps.end()};
}

// ---- Convolution ----

Value Biased(const Node& node, const Value& y) {
    return node.Has(2) ? y + Trailed(View(node[2], {SizeOf(y, 1)}), y.Rank() - 2) : y;
}

// The sizes of the image become those that the filter has, so that they are provably equal.
Value WithChannels(const Value& x, const Dim& channels) {
    x.Owner().Require(ir::Requirement::Kind::Equal, SizeOf(x, 1), channels, "the number of its input's channels");
    return Reshape(x, Reversed(ImageSizes(x, channels, Spatial(x))));
}

void RequireGroups(const Node& node, const Value& filter, Index groups) {
    node.RequireEqual(FloorDivide(SizeOf(filter, 0), groups) * groups, SizeOf(filter, 0), "the number of its filters");
    node.RequireAtLeast(Product(filter.Dims()), 1, "the number of its weights");
}

Results TransposedConvolution(Node& node) {
    const Value filter = node.Ranked(1, node.Ranked(0, 3).Rank(), node[0].Rank()),
                x = WithChannels(node[0], SizeOf(filter, 0));
    const Index groups = node.Positive(L"group", 1);
    RequireGroups(node, filter, groups);
    Windows windows(node, Spatial(filter));
    windows.positions = Spatial(x);
    const Integers extra = windows.PerAxis(node, L"output_padding", 0, 1),
                   wanted = node.List(L"output_shape", Integers());
    for (size_t axis = 0; axis < extra.size(); ++axis) {
        const Dim full = windows.Covered(axis) + extra[axis];
        if (wanted.size() >= extra.size()) {
            const Dim size = wanted[wanted.size() - extra.size() + axis];
            windows.Share(axis, Larger(full - size, 0), windows.padding != L"SAME_UPPER");
            windows.cells.push_back(size);
        } else {
            if (windows.padding.starts_with(L"SAME"))
                windows.Share(axis, Larger(full - windows.positions[axis] * windows.strides[axis], 0),
                              windows.padding == L"SAME_LOWER");
            windows.cells.push_back(full - windows.before[axis] - windows.after[axis]);
        }
        node.RequireAtLeast(windows.cells.back(), 0, "the size of its result");
    }
    return Biased(
        node, Convolve(windows.Convolution(ir::ConvolutionOp::Direction::Data, groups), x, filter,
                       Reversed(windows.before), Reversed(ImageSizes(x, SizeOf(filter, 1) * groups, windows.cells))));
}

Results CausalConvolution(Node& node) {
    const Value filter = node.Ranked(1, 3, 3), x = WithChannels(node.Ranked(0, 3, 3), filter[2]);
    const Index dilation = node.Positive(L"dilation", 1);
    const Dim kept = (filter[0] - 1) * dilation;
    node.RequireEqual(filter[1], 1, "the number of a filter's channels");
    RequireGroups(node, filter, 1);
    const Value all = node.Has(3) ? Joined({View(node[3], {x[2], x[1], kept}), x}, 2) : Pad(x, 0, kept, 0);
    const ir::ConvolutionOp op{ir::ConvolutionOp::Direction::Forward, {1}, {dilation}, Node::Fixed(filter[2])};
    const Value y = Biased(node, Convolve(op, all, View(filter, {filter[2], 1, filter[0]}), {0}, x.Dims()));
    const bool isGated = node.Choice(L"activation", {L"none", L"silu", L"swish"}) != L"none";
    return Tensors{{isGated ? Gated(y, ops::Gating::Sigmoid) : y}, {Cut(all, 2, x[0], kept)}};
}

// ---- Pooling ----

struct Pooling {
    Value x;
    Windows windows;

    explicit Pooling(const Node& node) : x(node.Ranked(0, 3)), windows(node, WindowOf(node)) {
        windows.Slide(node, Spatial(x));
    }

    Shape Sizes() const { return ImageSizes(x, SizeOf(x, 1), windows.positions); }
    bool FitsKernel() const {
        const auto touchesImage = [&](size_t axis) {
            return (windows.taps[axis] - 1 - Larger(windows.before[axis], windows.after[axis])).IsNonNegative() ||
                   windows.padding.starts_with(L"SAME");
        };
        return std::ranges::count(windows.dilations, 1) == std::ssize(windows.taps) &&
               std::ranges::all_of(Span(0, windows.taps.size()), touchesImage);
    }
    Value ByKernel(ir::PoolOp::Kind kind) const {
        return Pool({kind, Reversed(windows.strides)}, x, Reversed(windows.before), Reversed(windows.taps),
                    Reversed(Sizes()));
    }
    // As [batch x channels x positions x taps].
    Value Under(const Value& image, double fill) const {
        return Take(WithCellsInARow(image), 2, windows.Cells(x.Owner()), fill);
    }
    Value Summed(const Value& image) const { return View(Sum(Under(image, 0), {0}), Sizes()); }
};

// The places of cells, if the spatial axes were reversed.
Value ColumnMajor(const Value& places, const Shape& cells) {
    Value rest = places, result = FullLike(places, 0);
    for (const Dim& size : Reversed(cells)) {
        result = result * Real(places, size) + Modulo(rest, Real(places, size));
        rest = Floor(rest / Real(places, size));
    }
    return result;
}

Results MaxPooled(Node& node) {
    const Pooling pooling(node);
    if (pooling.FitsKernel() && !node.Wants(1)) return pooling.ByKernel(ir::PoolOp::Kind::Max);
    const Value &x = pooling.x, under = pooling.Under(x, -kInfinity);
    const Value tap = Convert(Reduce(ir::Reduction::ArgMax, under, {0}), Element::Double);
    Value places = TakeAlong(Spread(pooling.windows.Cells(x.Owner()), SizesOf(under)), 3, tap);
    if (node.Flag(L"storage_order")) places = ColumnMajor(places, Spatial(x));
    const Value images = View(Counting(x.Owner(), under[3] * under[2]), {under[3], under[2], 1, 1});
    return Tensors{{View(TakeAlong(under, 3, tap), pooling.Sizes())},
                   {View(places + images * Real(images, Product(Spatial(x))), pooling.Sizes()), DataType::Int64}};
}

Results AveragePooled(Node& node) {
    const Pooling pooling(node);
    const bool countsPadding = node.Flag(L"count_include_pad");
    if (pooling.FitsKernel() && !(countsPadding && node.Flag(L"ceil_mode")))
        return pooling.ByKernel(countsPadding ? ir::PoolOp::Kind::AverageWithPadding : ir::PoolOp::Kind::Average);
    // What overhangs the padding never counts.
    Windows counted = pooling.windows;
    for (size_t axis = 0; countsPadding && axis < counted.cells.size(); ++axis)
        counted.cells[axis] = counted.cells[axis] + std::exchange(counted.before[axis], 0) + counted.after[axis];
    const Value counts = Sum(LessEqual(0, counted.Cells(node.Program())), {0});
    return pooling.Summed(pooling.x) / Like(View(counts, counted.positions), pooling.x);
}

Results LpPooled(Node& node) {
    const Pooling pooling(node);
    const double order = node.Float(L"p", 2);
    return Power(pooling.Summed(Power(Abs(pooling.x), order)), 1 / order);
}

Axes AllSpatial(const Node& node) { return Span(0, node.Ranked(0, 3).Rank() - 2); }

// ---- The other way ----

// Adds each row of the columns to its place among so many.
Value AddedAt(const Value& columns, const Value& places, const Dim& count) {
    return ScatterAdd(columns, Convert(Reshape(places, {Product(places.Dims())}), Element::Index), count);
}

Results MaxUnpooled(Node& node) {
    const Value x = node.Ranked(0, 3);
    Windows windows(node, WindowOf(node));
    windows.positions = Spatial(x);
    node.RequireEqual(windows.taps.size(), windows.positions.size(), "the number of its window's axes");
    Shape sizes = Part(SizesOf(x), 0, 2);
    for (size_t axis = 0; axis < windows.taps.size(); ++axis)
        sizes.push_back(windows.Covered(axis) - windows.before[axis] - windows.after[axis]);
    if (node.Has(2)) sizes = node.Sizes(2);
    for (const Dim& size : sizes) node.RequireAtLeast(size, 0, "the size of its result");
    const Dim count = Product(x.Dims());
    const Value places = Convert(InRange(View(node.Wide(1), {count}), Product(sizes)), Element::Index);
    const Value zeros = Full(node.Program(), {x.GetElement(), {1, Product(sizes)}}, 0);
    return View(Scatter(ir::ScatterOp::Kind::Overwrite, zeros, View(x, {count, 1}), places, Iota(node.Program(), count),
                        Full(node.Program(), {x.GetElement(), {count}}, 1)),
                sizes);
}

Results ColumnsToImage(Node& node) {
    const Value x = node.Ranked(0, 3, 3);
    node.Expect(2 + node.Length(1), node.Type());
    Windows windows(node, node.Sizes(2));
    windows.Slide(node, node.Sizes(1));
    for (const Dim& size : windows.cells) node.RequireAtLeast(size, 0, "the size of its result");
    const Dim taps = Product(windows.taps), positions = Product(windows.positions), channels = FloorDivide(x[1], taps);
    const Value columns = Transposed(View(x, {x[2] * channels, taps, positions}), {2, 1, 0});
    const Value cells = AddedAt(View(columns, {positions * taps, x[2] * channels}), windows.Cells(node.Program()),
                                Product(windows.cells));
    return View(SwapAxes(cells, 0, 1), ImageSizes(x, channels, windows.cells));
}

}  // namespace

Value Convolved(const Node& node, const Value& x, const Value& filter) {
    if (x.Rank() < 3 || filter.Rank() != x.Rank())
        Reject("its image has {} axes, and its filter {}.", x.Rank(), filter.Rank());
    const Index groups = node.Positive(L"group", 1);
    RequireGroups(node, filter, groups);
    Windows windows(node, Spatial(filter));
    windows.Slide(node, Spatial(x));
    return Convolve(windows.Convolution(ir::ConvolutionOp::Direction::Forward, groups),
                    WithChannels(x, SizeOf(filter, 1) * groups), filter, Reversed(windows.before),
                    Reversed(ImageSizes(x, SizeOf(filter, 0), windows.positions)));
}

Rules WindowRules() {
    // clang-format off
    return {
        {L"Conv", [](Node& n) -> Results { return Biased(n, Convolved(n, n[0], n[1])); }},
        {L"ConvTranspose", TransposedConvolution}, {L"CausalConvWithState", CausalConvolution},
        {L"MaxPool", MaxPooled}, {L"AveragePool", AveragePooled}, {L"LpPool", LpPooled},
        {L"GlobalAveragePool", [](Node& n) -> Results { return Mean(n[0], AllSpatial(n)); }},
        {L"GlobalMaxPool", [](Node& n) -> Results { return Reduce(ir::Reduction::Max, n[0], AllSpatial(n)); }},
        {L"GlobalLpPool", [](Node& n) -> Results { return Power(Sum(Power(Abs(n[0]), n.Float(L"p", 2)), AllSpatial(n)), 1 / n.Float(L"p", 2)); }},
        {L"MaxUnpool", MaxUnpooled}, {L"Col2Im", ColumnsToImage},
    };
    // clang-format on
}

}  // namespace CNTK::imported
