// Reading and writing by index.
#include <algorithm>
#include <cmath>

#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

// So few known indices are taken as slices, which keeps the sizes in a shape known.
constexpr size_t kMaxSlices = 16;

Results Gathered(Node& node) {
    const Value x = node[0], indices = node.Wide(1);
    const size_t axis = node.Axis(0);
    const Shape sizes = SizesOf(x);
    const std::optional<Shape> known = KnownSizes(indices);
    if (!known || known->empty() || known->size() > kMaxSlices) return Take(x, axis, InRange(indices, sizes[axis]));
    std::vector<Value> pieces;
    for (const Dim& index : *known) pieces.push_back(Cut(x, axis, index + sizes[axis] * IsLess(index, 0), 1));
    return View(Joined(pieces, axis), Join(Join(Part(sizes, 0, axis), SizesOf(indices)), Tail(sizes, axis + 1)));
}

// The data as a list of slices, and the numbers of those that each tuple of indices means.
struct Tuples {
    Value slices, places;

    Tuples(const Node& node, Index batchAxes) {
        const Shape sizes = SizesOf(node[0]);
        const Value indices = node.Wide(1);
        if (indices.Rank() == 0 || !indices[0].IsConstant())
            Reject("the length of its tuples of indices must be fixed.");
        const size_t last = indices.Rank() - 1, first = batchAxes, end = first + indices[0].Constant();
        if (batchAxes < 0 || first > last || end > sizes.size()) Reject("it indexes more axes than its data has.");
        places = Full(node.Program(), {Element::Double, Tail(indices.Dims(), 1)}, 0);
        for (size_t axis = 0; axis < end; ++axis) {
            if (axis < first) node.RequireEqual(SizeOf(indices, axis), sizes[axis], "the size of the indices' batch");
            places = places * Real(places, sizes[axis]) + (axis < first
                                                               ? Counting(node.Program(), sizes[axis], last - 1 - axis)
                                                               : InRange(At(indices, last, axis - first), sizes[axis]));
        }
        slices = View(node[0], Join(Shape{Product(Part(sizes, 0, end))}, Tail(sizes, end)));
    }
};

// ---- Writing; the data is [slices x width], the updates [count x width], and the places [count] ----

Value Written(ir::ScatterOp::Kind kind, const Value& data, const Value& updates, const Value& places) {
    ir::Program& program = data.Owner();
    return Scatter(kind, data, updates, Convert(places, Element::Index), Iota(program, places[0]),
                   Full(program, {data.GetElement(), places.Dims()}, 1));
}

Value MergedOnHost(const Node& node, const std::wstring& reduction, const Value& data, const Value& updates,
                   const Value& places) {
    const auto merge = [reduction](ir::HostCall& call) {
        const std::span<double> result = call.Out<double>();
        std::ranges::copy(call.In<double>(0), result.begin());
        const Index width = call.Operand(0).sizes[0];
        for (Index i = 0; const double update : call.In<double>(1)) {
            double& old = result[static_cast<Index>(call.In<double>(2)[i / width]) * width + i % width];
            old = reduction == L"mul"                                             ? old * update
                  : std::isnan(update) || (update > old) == (reduction == L"max") ? update
                                                                                  : old;
            ++i;
        }
    };
    return OnHost(node, {data, updates, places}, {SizesOf(data)}, merge)[0];
}

Value Merged(const Node& node, const Value& slices, const Value& given, const Value& where) {
    using enum ir::ScatterOp::Kind;
    const Dim count = Product(where.Dims()), width = Product(Tail(SizesOf(slices), 1));
    const Value data = View(slices, {SizeOf(slices, 0), width}), updates = View(given, {count, width}),
                places = View(where, {count});
    const std::wstring reduction = node.Choice(L"reduction", {L"none", L"add", L"mean", L"mul", L"max", L"min"});
    if (reduction == L"add") return Written(Add, data, updates, places);
    if (reduction == L"mean") {
        const Value mean =
            Written(Add, data, updates, places) / Written(Add, FullLike(data, 1), FullLike(updates, 1), places);
        return detail::IsReal(node.Type()) ? mean : Floor(mean);
    }
    if (reduction != L"none") return MergedOnHost(node, reduction, data, updates, places);
    return WithGradient(Written(Overwrite, data, updates, places), {data, updates}, [=](const Value& dy) {
        return std::vector{dy * Written(Overwrite, FullLike(data, 1), FullLike(updates, 0), places),
                           Take(dy, 0, places)};
    });
}

Value WrittenAlong(const Node& node, size_t axis, const Value& updates, const Value& indices) {
    const Value x = node[0];
    return View(Merged(node, View(x, {Product(x.Dims())}), updates, PlacesAlong(x, axis, indices)), SizesOf(x));
}

Results ScatteredElements(Node& node) {
    const size_t axis = node.Axis(0);
    return WrittenAlong(node, axis, node[2], InRange(node.Wide(1), SizeOf(node[0], axis)));
}

Results UpdatedCache(Node& node) {
    const Value update = node.Ranked(1, node.Ranked(0, 2).Rank(), node[0].Rank());
    const size_t axis = node.Axis(-2);
    const Dim& room = SizeOf(node[0], axis);
    Value places = Counting(node.Program(), SizeOf(update, axis), Own(update, axis));
    if (node.Has(2)) places = places + Trailed(node.Wide(2), update.Rank() - 1);
    if (node.Choice(L"mode", {L"linear", L"circular"}) == L"circular") places = Modulo(places, Real(places, room));
    return WrittenAlong(node, axis, update, Spread(InRange(places, room), SizesOf(update)));
}

Results ReversedSequences(Node& node) {
    const Value x = node.Ranked(0, 2);
    const size_t time = AxisAmong(node.Whole(L"time_axis", 0), 2), batch = 1 - time;
    const Value steps = Counting(node.Program(), SizeOf(x, time), Own(x, time)),
                lengths = Trailed(node.Wide(1), Own(x, batch));
    const Value sources = InRange(Select(Less(steps, lengths), lengths - 1 - steps, steps), SizeOf(x, time));
    return TakeAlong(x, time, Spread(sources, SizesOf(x)));
}

}  // namespace

Rules IndexingRules() {
    return {
        {L"Gather", Gathered},
        {L"GatherElements",
         [](Node& n) -> Results { return TakeAlong(n[0], n.Axis(0), InRange(n.Wide(1), SizeOf(n[0], n.Axis(0)))); }},
        {L"GatherND",
         [](Node& n) -> Results {
             const Tuples tuples(n, n.Whole(L"batch_dims", 0));
             return Take(tuples.slices, 0, tuples.places);
         }},
        {L"ScatterND",
         [](Node& n) -> Results {
             const Tuples tuples(n, 0);
             return View(Merged(n, tuples.slices, n[2], tuples.places), SizesOf(n[0]));
         }},
        {L"Scatter", ScatteredElements},
        {L"ScatterElements", ScatteredElements},
        {L"TensorScatter", UpdatedCache},
        {L"ReverseSequence", ReversedSequences},
    };
}

}  // namespace CNTK::imported
