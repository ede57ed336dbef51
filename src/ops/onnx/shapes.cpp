// Operators that give the same numbers another shape, or a part of them.
#include <algorithm>

#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

// ---- Shapes as data ----

Results ShapeAsData(Node& node) {
    const Shape sizes = SizesOf(node[0]);
    const auto rank = std::ssize(sizes);
    const auto bound = [&](Index given) { return std::clamp<Index>(given < 0 ? given + rank : given, 0, rank); };
    std::vector<Value> pieces = {Full(node.Program(), {Element::Double, {0}}, 0)};
    for (Index axis = bound(node.Whole(L"start", 0)); axis < bound(node.Whole(L"end", rank)); ++axis)
        pieces.push_back(Reshape(Number(node.Program(), Element::Double, sizes[axis]), {1}));
    return {Concat(pieces, 0), DataType::Int64};
}

// ---- Reshaping ----

// Equal factors cancel first, since a size divides only by a single term.
Dim Missing(Shape own, const Shape& others) {
    Dim divisor = 1;
    for (const Dim& size : others) {
        if (const auto found = std::ranges::find(own, size); found != own.end() && size != 0)
            own.erase(found);
        else
            divisor = divisor * size;
    }
    return FloorDivide(Product(own), divisor);
}

Results Reshaped(Node& node) {
    node.Expect(node.Length(1), node.Type());
    const Shape own = SizesOf(node[0]);
    Shape sizes = node.Sizes(1);
    for (size_t axis = 0; axis < sizes.size() && !node.Flag(L"allowzero"); ++axis) {
        if (sizes[axis] == 0 && axis >= own.size())
            Reject("its operand has no axis {} whose size a 0 could keep.", axis);
        if (sizes[axis] == 0) sizes[axis] = own[axis];
    }
    if (const auto open = std::ranges::find(sizes, Dim(-1)); open != sizes.end()) {
        *open = 1;
        *open = Missing(own, sizes);
    }
    for (const Dim& size : sizes) node.RequireAtLeast(size, 0, "a size");
    return View(node[0], sizes);
}

Results Flattened(Node& node) {
    const Shape sizes = SizesOf(node[0]);
    const size_t axis = std::cmp_equal(node.Whole(L"axis", 1), sizes.size()) ? sizes.size() : node.Axis(1);
    return View(node[0], {Product(Part(sizes, 0, axis)), Product(Tail(sizes, axis))});
}

Results Squeezed(Node& node) {
    const Shape own = SizesOf(node[0]);
    if (node.Has(1)) node.Expect(own.size() - node.Length(1), node.Type());
    const Axes axes = AxesAmong(node.Setting(L"axes", 1).value_or(Integers()), own.size());
    Shape sizes;
    for (size_t axis = 0; axis < own.size(); ++axis) {
        if (std::ranges::count(axes, axis) > 0) {
            node.RequireEqual(own[axis], 1, "the size of a squeezed axis");
        } else if (!axes.empty() || own[axis] != 1) {
            sizes.push_back(own[axis]);
            // Without a list, a size of 1 would change the rank.
            const Dim isOne = 1 - IsLess(own[axis], 1) - IsLess(1, own[axis]);
            if (axes.empty()) node.RequireEqual(isOne, 0, "the number of free dimensions that are 1");
        }
    }
    return Reshape(node[0], Reversed(sizes));
}

Results Unsqueezed(Node& node) {
    Shape sizes = SizesOf(node[0]);
    if (node.Has(1)) node.Expect(sizes.size() + node.Length(1), node.Type());
    const Integers given = node.Has(1) ? node.Ints(1) : node.List(L"axes");
    Axes axes = AxesAmong(given, sizes.size() + given.size());
    std::ranges::sort(axes);
    for (const size_t axis : axes) sizes.insert(sizes.begin() + static_cast<Index>(axis), 1);
    return View(node[0], sizes);
}

Results Permuted(Node& node) {
    const size_t rank = node[0].Rank();
    return Transposed(node[0], node.Says(L"perm") ? AxesAmong(node.List(L"perm"), rank) : Reversed(Span(0, rank)));
}

template <bool ToSpace>
Results MovedBlocks(Node& node) {
    const Value x = node.Ranked(0, 4, 4);
    const Dim block = node.Positive(L"blocksize"), area = block * block, &batch = x[3];
    const Dim channels = ToSpace ? FloorDivide(x[2], area) : x[2];
    const Dim height = ToSpace ? x[1] : FloorDivide(x[1], block), width = ToSpace ? x[0] : FloorDivide(x[0], block);
    const bool blocksLead = node.Choice(L"mode", {L"DCR", L"CRD"}) == L"DCR";
    if (ToSpace) {
        const Value split = View(x, blocksLead ? Shape{batch, block, block, channels, height, width}
                                               : Shape{batch, channels, block, block, height, width});
        return View(Transposed(split, blocksLead ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3}),
                    {batch, channels, height * block, width * block});
    }
    const Value split = View(x, {batch, channels, height, block, width, block});
    return View(Transposed(split, blocksLead ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4}),
                {batch, channels * area, height, width});
}

// ---- Repeating and joining ----

Results Expanded(Node& node) {
    node.Expect(std::max(node[0].Rank(), node.Length(1)), node.Type());
    const Shape wanted = node.Sizes(1), sizes = Common(SizesOf(node[0]), wanted);
    for (const Dim& size : wanted) node.RequireAtLeast(size, 0, "a size");
    for (size_t i = 0; i < wanted.size(); ++i)
        node.Program().Require(ir::Requirement::Kind::Broadcast, wanted[i], sizes[sizes.size() - wanted.size() + i],
                               "a size");
    return Spread(node[0], sizes);
}

Results Tiled(Node& node) {
    Value x = node[0];
    const Shape counts = node.Sizes(1);
    node.RequireEqual(counts.size(), x.Rank(), "the number of its counts");
    for (size_t axis = 0; axis < counts.size(); ++axis) {
        node.RequireAtLeast(counts[axis], 0, "a count");
        Shape sizes = SizesOf(x);
        const Dim outer = Product(Part(sizes, 0, axis)), inner = Product(Tail(sizes, axis));
        sizes[axis] = sizes[axis] * counts[axis];
        if (counts[axis] != 1) x = View(Spread(View(x, {outer, 1, inner}), {outer, counts[axis], inner}), sizes);
    }
    return x;
}

Results Concatenation(Node& node) {
    std::vector<Value> pieces(node.Count());
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = node[i];
    return Joined(pieces, AxisAmong(node.Whole(L"axis"), node[0].Rank()));
}

// ---- Parts ----

Results Parts(Node& node) {
    const Value x = node[0];
    const size_t axis = node.Axis(0), count = node.spec.outputs.size();
    const Dim& whole = SizeOf(x, axis);
    const Integers listed = node.List(L"split", Integers());
    Shape lengths = node.Has(1) ? node.Sizes(1) : Shape(listed.begin(), listed.end());
    if (lengths.empty() && count > 0) {
        lengths.assign(count - 1, CeilDivide(whole, count));
        lengths.push_back(whole - CeilDivide(whole, count) * (count - 1));
    }
    Tensors parts;
    Dim start = 0;
    for (const Dim& length : lengths) parts.push_back({Cut(x, axis, std::exchange(start, start + length), length)});
    node.RequireEqual(start, whole, "the sum of its parts' lengths");
    return parts;
}

// As Python reads the bound of a slice, and then from `least` to the size plus `least`.
Dim Bounded(const Dim& given, const Dim& size, Index least) {
    if (given == 0 && least == 0) return 0;
    if (given.IsConstant() && std::abs(given.Constant()) >= INT32_MAX) return given > 0 ? size + least : Dim(least);
    if (given.IsConstant() && given < 0) return Larger(given + size, least);
    if (given.IsNonNegative() || given == size) return Smaller(given, size + least);
    return Larger(Smaller(given + size * IsLess(given, 0), size + least), least);
}

Results Sliced(Node& node) {
    Value x = node[0];
    const auto bounds = [&](const wchar_t* key, size_t input) {
        if (node.Has(input)) return node.Sizes(input);
        const Integers listed = node.List(key);
        return Shape(listed.begin(), listed.end());
    };
    const Shape starts = bounds(L"starts", 1), ends = bounds(L"ends", 2);
    const std::optional<Integers> named = node.Setting(L"axes", 3);
    const Axes axes = named ? AxesAmong(*named, x.Rank()) : Span(0, std::min(starts.size(), x.Rank()));
    const Integers steps = node.Has(4) ? node.Ints(4) : Integers(axes.size(), 1);
    if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size() ||
        std::ranges::count(steps, 0) > 0)
        Reject("it needs a start, an end and a step other than 0 for each of its axes.");
    for (size_t i = 0; i < axes.size(); ++i) {
        const Dim& size = SizeOf(x, axes[i]);
        const Index step = std::clamp<Index>(steps[i], -INT32_MAX, INT32_MAX), least = step < 0 ? -1 : 0;
        const Dim first = Bounded(starts[i], size, least),
                  start = step < 0 ? Smaller(Larger(first, 0), size - 1) : first;
        const Dim end = Bounded(ends[i], size, least), distance = step < 0 ? start - end : end - start;
        const Dim count = CeilDivide(distance == size ? size : Larger(distance, 0), std::abs(step));
        x = Slice(x, Own(x, axes[i]), start, count, step);
    }
    return x;
}

// ---- Padding, which crops where it is negative ----

Value Cropped(const Value& x, size_t axis, const Dim& before, const Dim& after) {
    const Dim dropped = Larger(before * -1, 0);
    return Cut(x, axis, dropped, SizeOf(x, axis) - dropped - Larger(after * -1, 0));
}

Value PaddedWith(const Value& x, size_t axis, const Dim& before, const Dim& after, const Value& fill) {
    const auto margin = [&](const Dim& count) {
        Shape sizes = SizesOf(x);
        sizes[axis] = Larger(count, 0);
        return Spread(fill, sizes);
    };
    return Cropped(Joined({margin(before), x, margin(after)}, axis), axis, before, after);
}

Value PaddedWithItself(const Value& x, size_t axis, const Dim& before, const Dim& after, const std::wstring& mode) {
    const Dim &size = SizeOf(x, axis), count = before + size + after;
    x.Owner().Require(ir::Requirement::Kind::AtLeast, size, Smaller(count, 1), "the size of a padded axis");
    const Value counted = Counting(x.Owner(), count), places = counted - Real(counted, before),
                last = Real(counted, size - 1);
    if (mode == L"reflect") return Take(x, axis, last - Abs(Modulo(places, Max(2 * last, 1)) - last));
    return Take(x, axis, mode == L"edge" ? Clamp(places, 0, last) : Modulo(places, last + 1));
}

Results Padded(Node& node) {
    Value x = node[0];
    const Integers listed = node.Has(1) ? Integers() : node.List(L"pads");
    const Shape pads = node.Has(1) ? node.Sizes(1) : Shape(listed.begin(), listed.end());
    const Axes axes = node.Has(3) ? AxesAmong(node.Ints(3), x.Rank()) : Span(0, x.Rank());
    node.RequireEqual(pads.size(), 2 * axes.size(), "the number of its pads");
    const std::wstring mode = node.Choice(L"mode", {L"constant", L"reflect", L"edge", L"wrap"});
    const Value fill = node.Has(2) ? node.One(2) : Full(node.Program(), {x.GetElement(), {}}, node.Float(L"value", 0));
    for (size_t i = 0; i < axes.size(); ++i) {
        const Dim &before = pads[i], &after = pads[i + axes.size()];
        if (before == 0 && after == 0) continue;
        x = mode == L"constant" ? PaddedWith(x, axes[i], before, after, fill)
                                : PaddedWithItself(Cropped(x, axes[i], before, after), axes[i], Larger(before, 0),
                                                   Larger(after, 0), mode);
    }
    return x;
}

Results Centred(Node& node) {
    Value x = node[0];
    const Shape sizes = node.Sizes(1);
    const Axes axes = node.Says(L"axes") ? AxesAmong(node.List(L"axes"), x.Rank()) : Span(0, x.Rank());
    node.RequireEqual(sizes.size(), axes.size(), "the number of its sizes");
    for (size_t i = 0; i < axes.size(); ++i) {
        const Dim gain = sizes[i] - SizeOf(x, axes[i]);
        const Dim before = FloorDivide(Larger(gain, 0), 2) - FloorDivide(Larger(gain * -1, 0), 2);
        x = PaddedWith(x, axes[i], before, gain - before, Full(node.Program(), {x.GetElement(), {}}, 0));
    }
    return x;
}

}  // namespace

Rules ShapeRules() {
    // clang-format off
    return {
        {L"Identity", [](Node& n) -> Results { return n[0]; }},
        // The importer's own: the last input, after others that only fix the order of a model's arguments.
        {L"Output", [](Node& n) -> Results { return Tensors{n.Input(n.Count() - 1)}; }},
        {L"Shape", ShapeAsData},
        {L"Size", [](Node& n) -> Results { return {Number(n.Program(), Element::Double, Product(n[0].Dims())), DataType::Int64}; }},
        {L"Reshape", Reshaped}, {L"Flatten", Flattened}, {L"Squeeze", Squeezed}, {L"Unsqueeze", Unsqueezed},
        {L"Transpose", Permuted}, {L"DepthToSpace", MovedBlocks<true>}, {L"SpaceToDepth", MovedBlocks<false>},
        {L"Expand", Expanded}, {L"Tile", Tiled}, {L"Concat", Concatenation},
        {L"Split", Parts}, {L"Slice", Sliced}, {L"Pad", Padded}, {L"CenterCropPad", Centred},
    };
    // clang-format on
}

}  // namespace CNTK::imported
