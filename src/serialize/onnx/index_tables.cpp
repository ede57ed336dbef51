// The host calls that compute positions, other than those of sequences.
#include <limits>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

Tensor AsColumns(const Tensor& x) { return Reshape(x, {ir::Product(ir::Leading(x.shape)), x.shape.back()}); }

// ---- Gather, TopK and negative samples ----

// Whatever lies in the padding must not count as an index out of range.
Tensor CheckedIndices(const Context& op) {
    return op.translation.Masked(Cast(op.Operand(0), Type::Int64), 1, op.OperandType(0).shape[1], 0);
}

Tensor TopK(const Context& op) {
    const Tensor x = Narrowed(op.Operand(0));
    const Shape shape = op.ResultShape();
    const std::vector<Tensor> top =
        op.Graph().Add("TopK", {x, op.Graph().List({shape[0]})}, {{x.type, shape}, {Type::Int64, shape}});
    op.Define(top[0]);
    return top[1];
}

// Each listed row gets itself, then the rows that follow it in the list from some distance on.
Tensor NegativeSamples(const Context& op) {
    Builder& builder = op.Graph();
    const Tensor rows = op.Compact(0);
    const Shape shape = op.ResultShape();
    const Tensor partner = Positions(builder, shape[0]), distance = Where(partner, partner + (op.Size(0) - 1), 0);
    const Tensor partners = Gather(rows, Elementwise("Mod", {Positions(builder, rows[0], 1) + distance, rows[0]}), 0);
    return Apply("ScatterND", {Expand(builder.Size(0), shape), Reshape(rows, {1, rows[0]}), partners}, shape);
}

// ---- Sparse values that the graph itself makes ----

Tensor SparsePositions(const Context& op) {
    const Tensor row = op.Operand(0), column = op.Operand(1);
    return Where(Less(Min(row, column), 0), -1, row + column * op.Size(0));
}

Tensor GatherEntries(const Context& op) {
    const Tensor columns = op.Operand(0), indices = op.Operand(1);
    const Dim columnsPerSample = op.Size(0), count = op.ResultType().shape[0];
    const Tensor isWanted = Equal(columns / columnsPerSample, Reshape(indices, {1, indices[0]}));
    const Tensor pairs = NonZero(And(isWanted, LessEqual(0, columns)), count);
    const Tensor sample = Reshape(Slice(pairs, 1, 0, 1), {count}), entry = Reshape(Slice(pairs, 1, 1, 1), {count});
    op.Define(entry);
    return sample * columnsPerSample + Elementwise("Mod", {Gather(columns, entry, 0), columnsPerSample});
}

// ---- Windows ----

// The cell under each tap of each window, or -1 in the padding, as [taps x positions].
Tensor WindowCells(const Context& op) {
    enum : size_t { kSize, kPositions, kWindow, kStride, kDilation, kPadding, kSizesPerAxis };
    Builder& builder = op.Graph();
    const size_t rank = op.instruction.sizes.size() / kSizesPerAxis;
    Tensor cells = builder.Size(0);
    for (size_t axis = rank; axis-- > 0;) {
        const auto size = [&](size_t which) { return op.Size(axis * kSizesPerAxis + which); };
        const Tensor coordinate = Positions(builder, size(kPositions), rank + axis) * size(kStride) +
                                  Positions(builder, size(kWindow), axis) * size(kDilation) - size(kPadding);
        cells = Where(And(IsIndex(coordinate, size(kSize)), LessEqual(0, cells)), cells * size(kSize) + coordinate, -1);
    }
    const std::span sizes(cells.shape);
    return Reshape(cells, {ir::Product(sizes.first(rank)), ir::Product(sizes.subspan(rank))});
}

// For each cell of the images, the window that has its first maximum there, or -1.
Tensor Unpooling(const Context& op) {
    Builder& builder = op.Graph();
    const Tensor images = AsColumns(Narrowed(op.Operand(0))), cells = WindowCells(op);
    const Tensor windows = Where(Less(cells, 0), -std::numeric_limits<double>::infinity(), Gather(images, cells, 0));
    const Shape pooled = {cells[1], images[1]};
    const Tensor best = GatherElements(Expand(cells, windows.shape), FindExtreme("ArgMax", windows, 0));
    // A window of nothing but padding writes to a spare last cell.
    const Tensor none = Expand(builder.Size(-1), {images[0] + 1, images[1]});
    const Tensor sources =
        Apply("ScatterElements", {none, Reshape(best, pooled), Expand(Positions(builder, pooled[0]), pooled)},
              none.shape, {{"axis", none.Axis(0)}});
    return Reshape(Slice(sources, 0, 0, images[0]), op.ResultShape());
}

Tensor PoolRegions(const Context& maxima) {
    const Tensor images = Narrowed(maxima.Operand(0)), corners = Cast(maxima.Operand(1), images.type);
    const Shape result = maxima.ResultShape();
    const Dim count = corners[1] * corners[2];
    const Tensor image =
        Expand(Cast(Positions(maxima.Graph(), corners[2], 2), images.type), {1, corners[1], corners[2]});
    const Tensor pooled =
        Apply("MaxRoiPool", {images, Reshape(Concat({image, corners}, 0), {corners[0] + 1, count})},
              {result[0], result[1], result[2], count}, {{"pooled_shape", Constants({result[1], result[0]})}});
    return Reshape(pooled, result);
}

Tensor Pick(const Context& op) {
    if (const Context chooser = op.Source(1); chooser.Calls("region-maxima")) return PoolRegions(chooser);
    const Tensor picks = AsColumns(op.Operand(1));
    return Reshape(Where(Less(picks, 0), 0, GatherElements(AsColumns(Narrowed(op.Operand(0))), picks)),
                   op.ResultShape());
}

constexpr HostRule kIndexRules[] = {
    {"iota", [](const Context& op) { return Positions(op.Graph(), op.ResultShape()[0]); }},
    {"size", [](const Context& op) { return op.Graph().Size(op.translation.Unpadded(op.instruction.sizes[0])); }},
    {"random-key", nullptr},
    {"checked-indices", CheckedIndices},
    {"top-k", TopK},
    {"negative-samples", NegativeSamples},
    {"sparse-positions", SparsePositions},
    {"gather-entries", GatherEntries},
    {"window-cells", WindowCells},
    {"unpooling", Unpooling},
    {"region-maxima", nullptr},
    {"pick", Pick},
};

}  // namespace

std::span<const HostRule> IndexRules() { return kIndexRules; }

}  // namespace CNTK::onnx
