// Reading images between their cells. Coordinates are in double, and count cells from 0.
#include <algorithm>
#include <cmath>

#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

constexpr Index kMaxTaps = 512;

// The weight of a cell at that distance. `a` is the parameter of Keys's cubic.
Value Weight(const Value& distance, bool isCubic, double a) {
    const Value d = Abs(distance);
    if (!isCubic) return Max(1 - d, 0);
    return Select(LessEqual(d, 1), ((a + 2) * d - (a + 3)) * d * d + 1,
                  Select(Less(d, 2), a * (((d - 5) * d + 8) * d - 4), 0));
}

// ---- Resize ----

// One axis of it.
struct Resizing {
    const Node& node;
    size_t axis;
    Dim size, count;
    std::optional<double> scale = std::nullopt;  // Without one, that of the sizes.
    double from = 0, to = 1;                     // The region of interest.

    std::wstring Transformation() const {
        if (node.spec.opset < 11) return L"asymmetric";
        return node.Choice(L"coordinate_transformation_mode",
                           {L"half_pixel", L"half_pixel_symmetric", L"pytorch_half_pixel", L"align_corners",
                            L"asymmetric", L"tf_half_pixel_for_nn", L"tf_crop_and_resize"});
    }

    Value Sources() const {
        const Value places = Counting(node.Program(), count), cells = Real(places, size), whole = Real(places, count);
        const Value wanted = scale ? cells * *scale : whole, centres = (places + 0.5) * cells / wanted;
        const std::wstring kind = Transformation();
        if (kind == L"asymmetric") return places * cells / wanted;
        if (kind == L"tf_half_pixel_for_nn") return centres;
        if (kind == L"half_pixel_symmetric") return centres - 0.5 + cells / 2 * (1 - whole / wanted);
        if (kind == L"pytorch_half_pixel") return Select(Less(1, whole), centres - 0.5, 0);
        if (kind == L"half_pixel") return centres - 0.5;
        if (kind == L"align_corners") return Select(Less(1, whole), places * (cells - 1) / (whole - 1), 0);
        return (cells - 1) * Select(Less(1, wanted), from + places * (to - from) / (wanted - 1), (from + to) / 2);
    }

    Value Read(const Value& x, const Value& cells) const {
        return Take(x, axis, Select(Equal(cells, cells), Clamp(cells, 0, Real(cells, size - 1)), 0));
    }

    Value Nearest(const Value& x, const Value& sources) const {
        const std::wstring way =
            node.spec.opset < 11
                ? L"floor"
                : node.Choice(L"nearest_mode", {L"round_prefer_floor", L"round_prefer_ceil", L"floor", L"ceil"});
        if (way.starts_with(L"round"))
            return Read(x, way.ends_with(L"floor") ? Ceil(sources - 0.5) : Floor(sources + 0.5));
        return Read(x, way == L"floor" ? Floor(sources) : Ceil(sources));
    }

    Value Filtered(const Value& x, const Value& sources, bool isCubic) const {
        // Against aliasing, the filter widens as the image shrinks.
        double shrink = 1;
        if (node.Flag(L"antialias"))
            shrink = std::min(
                1.0, scale ? *scale : static_cast<double>(Node::Fixed(count)) / static_cast<double>(Node::Fixed(size)));
        const double reach = std::ceil((isCubic ? 2 : 1) / shrink);
        if (!std::islessequal(2 * reach, kMaxTaps)) Reject("its filter may span at most {} cells.", kMaxTaps);
        Value sum, total;
        for (auto offset = static_cast<Index>(1 - reach); offset <= static_cast<Index>(reach); ++offset) {
            const Value cells = Floor(sources) + static_cast<double>(offset);
            Value weight = Weight((cells - sources) * shrink, isCubic, node.Float(L"cubic_coeff_a", -0.75));
            if (node.Flag(L"exclude_outside")) weight = weight * LessEqual(0, cells) * Less(cells, Real(cells, size));
            const Value term = Read(x, cells) * Along(x, weight);
            sum = sum ? sum + term : term;
            total = total ? total + weight : weight;
        }
        return node.Flag(L"antialias") || node.Flag(L"exclude_outside") ? sum / Along(x, total) : sum;
    }

    Value Along(const Value& x, const Value& numbers) const { return Trailed(Like(numbers, x), Own(x, axis)); }

    Value operator()(const Value& x) const {
        const bool crops = Transformation() == L"tf_crop_and_resize";
        if (count == size && scale.value_or(1) == 1 && !crops) return x;
        node.RequireAtLeast(count, 0, "the size of its result");
        node.RequireAtLeast(size, Smaller(count, 1), "the size of its image");
        const std::wstring mode = node.Choice(L"mode", {L"nearest", L"linear", L"bilinear", L"cubic"});
        const Value sources = Sources(),
                    y = mode == L"nearest" ? Nearest(x, sources) : Filtered(x, sources, mode == L"cubic");
        if (!crops) return y;
        return Select(Along(x, LessEqual(0, sources) * LessEqual(sources, Real(sources, size - 1))), y,
                      node.Float(L"extrapolation_value", 0));
    }
};

Dim ScaledSize(const Node& node, const Dim& size, double scale) {
    if (!std::isgreater(scale, 0) || scale > 0x1p24) Reject("a scale must be above 0 and at most 2^24, not {}.", scale);
    const std::optional<Shape> known = KnownSizes(Floor(Number(node.Program(), Element::Double, size) * scale));
    if (!known) throw Undecided{};
    return known->front();
}

// With a policy for the aspect ratio, all axes take one scale.
void KeepAspect(const Node& node, std::vector<Resizing>& all) {
    const std::wstring policy = node.Choice(L"keep_aspect_ratio_policy", {L"stretch", L"not_larger", L"not_smaller"});
    if (policy == L"stretch" || all.empty()) return;
    const auto real = [](const Dim& size) { return static_cast<double>(Node::Fixed(size)); };
    std::vector<double> scales(all.size());
    std::ranges::transform(all, scales.begin(),
                           [&](const Resizing& each) { return real(each.count) / std::max(1.0, real(each.size)); });
    const double scale = policy == L"not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    for (Resizing& each : all) {
        each.scale = scale;
        each.count = detail::ConvertElement<Index>(std::floor(scale * real(each.size) + 0.5));
    }
}

Results Resized(Node& node) {
    Value x = node[0];
    const Axes axes = node.Says(L"axes") ? AxesAmong(node.List(L"axes"), x.Rank()) : Span(0, x.Rank());
    const bool hasSizes = node.Has(3) && Product(node[3].Dims()) != 0;
    const Shape sizes = hasSizes ? node.Sizes(3) : Shape();
    const auto scales = hasSizes               ? std::vector<double>()
                        : node.Says(L"scales") ? node.Floats(L"scales")
                                               : node.Reals(node.spec.opset < 11 ? 1 : 2);
    node.RequireEqual(sizes.size() + scales.size(), axes.size(), "the number of its scales or sizes");
    std::vector<Resizing> all;
    for (size_t i = 0; i < axes.size(); ++i) {
        const Dim& size = SizeOf(x, axes[i]);
        Resizing& each =
            all.emplace_back(Resizing{node, axes[i], size, hasSizes ? sizes[i] : ScaledSize(node, size, scales[i])});
        if (!hasSizes) each.scale = scales[i];
        if (each.Transformation() != L"tf_crop_and_resize") continue;
        const std::vector<double> region = node.Reals(1);
        node.RequireEqual(region.size(), 2 * axes.size(), "the length of its region");
        each.from = region[i];
        each.to = region[i + axes.size()];
    }
    if (hasSizes) KeepAspect(node, all);
    for (const Resizing& each : all) x = each(x);
    return detail::IsReal(node.Type()) ? x : Round(x);
}

// ---- Grids ----

// A cell for each point, and its weight.
struct Tap {
    Value cell, weight;
};

std::vector<Tap> TapsAlong(const Node& node, const Value& coordinate, const Dim& size) {
    const std::wstring mode = node.Choice(L"mode", {L"linear", L"bilinear", L"nearest", L"cubic", L"bicubic"});
    const std::wstring padding = node.Choice(L"padding_mode", {L"zeros", L"border", L"reflection"});
    const bool isCubic = mode.ends_with(L"cubic");
    const double margin = node.Flag(L"align_corners") ? 0 : 0.5;
    const Value last = Real(coordinate, size - 1), span = last + 2 * margin;
    const auto inside = [&](const Value& x) {
        const Value folded =
            padding == L"reflection" ? span - Abs(Modulo(x + margin, Max(2 * span, 1)) - span) - margin : x;
        return Select(Equal(folded, folded), Clamp(folded, 0, last), 0);
    };
    Value x = (coordinate + 1) / 2 * span - margin;
    if (padding != L"zeros" && !isCubic) x = inside(x);
    std::vector<Tap> taps;
    for (Index offset = isCubic ? -1 : 0; offset <= (mode == L"nearest" ? 0 : isCubic ? 2 : 1); ++offset) {
        const Value cell = mode == L"nearest" ? Round(x) : Floor(x) + static_cast<double>(offset);
        const Value weight = mode == L"nearest" ? FullLike(x, 1) : Weight(cell - x, isCubic, -0.75);
        taps.push_back({inside(cell), padding == L"zeros" ? Select(Equal(inside(cell), cell), weight, 0) : weight});
    }
    return taps;
}

Results GridSampled(Node& node) {
    const Value x = node.Ranked(0, 3, 5), grid = Convert(node.Ranked(1, x.Rank(), x.Rank()), Element::Double);
    const Shape sizes = SizesOf(x);
    const size_t spatial = x.Rank() - 2;
    node.RequireEqual(grid[0], spatial, "the number of a point's coordinates");
    node.RequireEqual(SizeOf(grid, 0), sizes[0], "the number of its grids");
    node.RequireAtLeast(Product(Tail(sizes, 2)), 1, "the number of its image's cells");
    const Value images = Counting(node.Program(), SizeOf(grid, 0), spatial);
    std::vector<Tap> taps = {{images, FullLike(images, 1)}};
    for (size_t axis = 0; axis < spatial; ++axis) {
        std::vector<Tap> finer;
        for (const Tap& own : TapsAlong(node, At(grid, spatial + 1, spatial - 1 - axis), sizes[2 + axis]))
            for (const Tap& outer : taps)
                finer.push_back({outer.cell * Real(grid, sizes[2 + axis]) + own.cell, outer.weight * own.weight});
        taps = std::move(finer);
    }
    const Value pixels = View(Moved(x, 1, spatial + 1), {sizes[0] * Product(Tail(sizes, 2)), sizes[1]});
    Value sum;
    for (const Tap& tap : taps) {
        const Value term = Take(pixels, 0, tap.cell) * Trailed(Like(tap.weight, x), 1);
        sum = sum ? sum + term : term;
    }
    return Moved(sum, spatial + 1, 1);
}

Results AffineGrid(Node& node) {
    const Value matrices = node.Ranked(0, 3, 3);
    node.Expect(node.Length(1), node.Type());
    const Shape sizes = node.Sizes(1);
    if (sizes.size() != 4 && sizes.size() != 5) Reject("it needs the 4 or 5 sizes of an image.");
    const size_t spatial = sizes.size() - 2;
    const auto column = [&](size_t number) {
        return View(At(matrices, 2, number), Append(Join(Shape{sizes[0]}, Shape(spatial, 1)), spatial));
    };
    Value grid = column(spatial);
    for (size_t number = 0; number < spatial; ++number) {
        const Dim& size = sizes[sizes.size() - 1 - number];
        node.RequireAtLeast(size, 0, "a size");
        const Value places = Counting(node.Program(), size, number + 1);
        const Value unit =
            node.Flag(L"align_corners") ? places / Max(Real(places, size - 1), 1) : (places + 0.5) / Real(places, size);
        grid = grid + column(number) * Like(2 * unit - 1, grid);
    }
    return grid;
}

}  // namespace

Rules ResamplingRules() {
    return {{L"Resize", Resized}, {L"Upsample", Resized}, {L"GridSample", GridSampled}, {L"AffineGrid", AffineGrid}};
}

}  // namespace CNTK::imported
