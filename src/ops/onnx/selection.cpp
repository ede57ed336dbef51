// Operators whose data decides which elements they give, and mostly how many. The host finds the indices.
#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>

#include "ops/loss/scalar_algorithm.h"
#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

using Lists = std::vector<std::vector<double>>;

// Lists of indices, whose lengths only the run can tell.
std::vector<Value> Found(const Node& node, const std::vector<Value>& operands, size_t count,
                         std::function<Lists(const ir::HostCall&)> find) {
    std::vector<Shape> sizes(count);
    for (Shape& length : sizes) length = {node.Program().NewSymbol()};
    const auto run = [find = std::move(find)](ir::HostCall& call) {
        const Lists lists = find(call);
        for (size_t i = 0; i < lists.size(); ++i) {
            call.BindLength(i, std::ssize(lists[i]));
            std::ranges::copy(lists[i], call.Out<double>(i).begin());
        }
    };
    return OnHost(node, operands, sizes, run, true);
}

Value PlacesOfTrue(const Node& node, const Value& x) {
    return Found(node, {x}, 1, [](const ir::HostCall& call) {
        std::vector<double> places;
        for (double place = 0; const double number : call.In<double>(0)) {
            if (number != 0) places.push_back(place);
            ++place;
        }
        return Lists{places};
    })[0];
}

// From places among these sizes to [axes x count].
Value Coordinates(Value places, const Shape& sizes) {
    std::vector<Value> rows = {Full(places.Owner(), {Element::Double, {places[0], 0}}, 0)};
    for (const Dim& size : Reversed(sizes)) {
        rows.insert(rows.begin(), View(Modulo(places, Real(places, size)), {1, places[0]}));
        places = Floor(places / Real(places, size));
    }
    return Joined(rows, 0);
}

// Without an axis, all the elements are one list.
std::pair<Value, size_t> AlongItsAxis(const Node& node) {
    return node.Says(L"axis") ? std::pair(node[0], node.Axis(0))
                              : std::pair(View(node[0], {Product(node[0].Dims())}), size_t{0});
}

Results Compressed(Node& node) {
    const auto [x, axis] = AlongItsAxis(node);
    return Take(x, axis, InRange(PlacesOfTrue(node, node[1]), SizeOf(x, axis)));
}

Results TopOnes(Node& node) {
    const Value x = node[0];
    const size_t axis = node.Axis(-1), own = Own(x, axis);
    node.Expect(x.Rank(), node.Type());
    if (node.expected.size() > 1) node.expected[1].type = DataType::Int64;
    const Dim count = node.Has(1) ? node.Size(1) : node.Whole(L"k");
    node.RequireAtLeast(count, 0, "its k");
    node.RequireAtLeast(x[own], count, "the size of its axis");
    const Value searched = SwapAxes(Reshape(node.Flag(L"largest", true) ? x : -x, Append(x.Dims(), 1)), 0, own);
    Shape shape = searched.Dims();
    shape[0] = count;
    const Value found =
        ops::InDouble(ir::table::TopK{}, {searched}, {shape, shape}, Element::Double)[ir::table::TopK::kPositions];
    const Value places = SwapAxes(Reshape(found, ir::Leading(shape)), 0, own);
    return Tensors{{TakeAlong(x, axis, places)}, {places, DataType::Int64}};
}

// The first place of each distinct row, each row's number among those, and their counts.
Lists DistinctRows(const ir::HostCall& call, bool sorts) {
    const Index width = call.Operand(0).sizes[0], count = call.Operand(0).sizes[1];
    const auto row = [&](Index number) { return call.In<double>(0).subspan(number * width, width); };
    const auto precedes = [&](Index a, Index b) {
        return std::ranges::lexicographical_compare(
            row(a), row(b), [](double x, double y) { return std::is_lt(std::weak_order(x, y)); });
    };
    std::map<Index, Integers, decltype(precedes)> places(precedes);
    for (Index number = 0; number < count; ++number) places[number].push_back(number);
    std::vector<Integers> groups;
    groups.reserve(places.size());
    for (auto& [first, group] : places) groups.push_back(std::move(group));
    if (!sorts) std::ranges::sort(groups);
    Lists lists = {{}, std::vector<double>(count), {}};
    for (const Integers& group : groups) {
        for (const Index number : group) lists[1][number] = static_cast<double>(lists[0].size());
        lists[0].push_back(static_cast<double>(group[0]));
        lists[2].push_back(static_cast<double>(group.size()));
    }
    return lists;
}

Results Distinct(Node& node) {
    const auto [x, axis] = AlongItsAxis(node);
    const Value moved = Moved(x, axis, 0), rows = View(moved, {SizeOf(moved, 0), Product(Tail(SizesOf(moved), 1))});
    const std::vector<Value> lists =
        Found(node, {rows}, 3,
              [sorts = node.Flag(L"sorted", true)](const ir::HostCall& call) { return DistinctRows(call, sorts); });
    return Tensors{{Take(x, axis, lists[0])},
                   {lists[0], DataType::Int64},
                   {lists[1], DataType::Int64},
                   {lists[2], DataType::Int64}};
}

// ---- Non-maximum suppression ----

// The share of their union that two boxes have in common. Each is two corners, or a centre and two sides.
double Overlap(const double* a, const double* b, bool isCentred) {
    double common = 1, first = 1, second = 1;
    for (int axis = 0; axis < 2; ++axis) {
        const auto ends = [&](const double* box) -> std::pair<double, double> {
            if (isCentred) return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
            return std::minmax(box[axis], box[axis + 2]);
        };
        const auto [aLow, aHigh] = ends(a);
        const auto [bLow, bHigh] = ends(b);
        common *= std::max(0.0, std::min(aHigh, bHigh) - std::max(aLow, bLow));
        first *= aHigh - aLow;
        second *= bHigh - bLow;
    }
    return common > 0 ? static_cast<float>(common / (first + second - common)) : 0;
}

// The places, among the scores, of the boxes that stay.
Lists Survivors(const ir::HostCall& call, bool isCentred) {
    const Index boxes = call.Operand(1).sizes[0], classes = call.Operand(1).sizes[1];
    const std::span<const double> scores = call.In<double>(1);
    const double most = call.In<double>(2)[0], overlapLimit = call.In<double>(3)[0], scoreLimit = call.In<double>(4)[0];
    const auto box = [&](Index place) {
        return &call.In<double>(0)[4 * (place / (classes * boxes) * boxes + place % boxes)];
    };
    std::vector<double> all;
    for (Index first = 0; first < std::ssize(scores); first += boxes) {
        Integers order(boxes), kept;
        std::iota(order.begin(), order.end(), first);
        std::erase_if(order, [&](Index place) { return !std::isgreater(scores[place], scoreLimit); });
        std::ranges::stable_sort(order, std::greater(), [&](Index place) { return scores[place]; });
        for (const Index place : order) {
            const auto hides = [&](Index other) { return Overlap(box(place), box(other), isCentred) > overlapLimit; };
            if (static_cast<double>(kept.size()) < most && std::ranges::none_of(kept, hides)) kept.push_back(place);
        }
        all.insert(all.end(), kept.begin(), kept.end());
    }
    return {all};
}

Results Suppressed(Node& node) {
    const Value scores = node.Ranked(1, 3, 3), boxes = View(node[0], {scores[2], scores[0], 4});
    const auto setting = [&](size_t input, double fallback) {
        return node.Has(input) ? View(node.Wide(input), {}) : Full(node.Program(), {Element::Double, {}}, fallback);
    };
    const Value places = Found(node, {boxes, scores, setting(2, 0), setting(3, 0), setting(4, -kInfinity)}, 1,
                               [isCentred = node.Flag(L"center_point_box")](const ir::HostCall& call) {
                                   return Survivors(call, isCentred);
                               })[0];
    return {SwapAxes(Coordinates(places, SizesOf(scores)), 0, 1), DataType::Int64};
}

}  // namespace

Rules SelectionRules() {
    return {
        {L"NonZero",
         [](Node& n) -> Results { return {Coordinates(PlacesOfTrue(n, n[0]), SizesOf(n[0])), DataType::Int64}; }},
        {L"Compress", Compressed},
        {L"TopK", TopOnes},
        {L"Unique", Distinct},
        {L"NonMaxSuppression", Suppressed},
    };
}

}  // namespace CNTK::imported
