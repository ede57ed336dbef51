// The tables that know nothing of sequences.
#include <limits>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

namespace table = ir::table;

Tensor AsColumns(const Tensor& x) { return Reshape(x, {ir::Product(ir::Leading(x.shape)), x.shape.back()}); }

// ---- Counting, Gather, TopK and negative samples ----

void Emit(const Context& op, const table::Iota&) { op.Define(Positions(op.Graph(), op.ResultShape()[0])); }

void Emit(const Context& op, const table::Size&) {
    op.Define(op.Graph().Size(op.translation.Unpadded(op.instruction.sizes[0])));
}

void Emit(const Context& op, const table::CheckedRows&) { op.Define(Max(op.Operand(0), -1)); }

// Whatever lies in the padding must not count as an index out of range.
void Emit(const Context& op, const table::CheckedIndices& table) {
    const Dim& rows = op.OperandType(table.kIndices).shape[1];
    op.Define(op.translation.Masked(Cast(op.Operand(table.kIndices), Type::Int64), 1, rows, 0));
}

void Emit(const Context& op, const table::HalfIndices&) { op.Define(op.Operand(0)); }

void Emit(const Context& op, const table::CheckedIntegers&) { op.Define(op.Compact(0)); }

void Emit(const Context& op, const table::RunningSums&) {
    const Tensor x = op.Operand(0);
    op.Define(Apply("CumSum", {x, op.Graph().Size(x.Axis(0))}, x.shape));
}

void Emit(const Context& op, const table::TopK& table) {
    const Tensor x = Narrowed(op.Operand(0));
    const Shape shape = op.ResultShape();
    const std::vector<Tensor> top =
        op.Graph().Add("TopK", {x, op.Graph().List({shape[0]})}, {{x.type, shape}, {Type::Int64, shape}});
    op.Define(top[0], table.kValues);
    op.Define(top[1], table.kPositions);
}

// Each listed row gets itself, then the rows that follow it in the list from some distance on.
void Emit(const Context& op, const table::NegativeSamples& table) {
    Builder& builder = op.Graph();
    const Tensor rows = op.Compact(0);
    const Shape shape = op.ResultShape();
    const Tensor partner = Positions(builder, shape[0]), distance = Where(partner, partner + Dim(table.shift - 1), 0);
    const Tensor partners = Gather(rows, Elementwise("Mod", {Positions(builder, rows[0], 1) + distance, rows[0]}), 0);
    op.Define(Apply("ScatterND", {Expand(builder.Size(0), shape), Reshape(rows, {1, rows[0]}), partners}, shape));
}

// ---- Sparse values that the graph itself makes ----

void Emit(const Context& op, const table::SparsePositions& table) {
    const Tensor row = op.Operand(table.kRows), column = op.Operand(table.kColumns);
    op.Define(Where(Less(Min(row, column), 0), -1, row + column * op.Size(table.kHeight)));
}

void Emit(const Context& op, const table::GatherEntries& table) {
    const Tensor columns = op.Operand(table.kColumns), indices = op.Operand(table.kWantedSamples);
    const Dim columnsPerSample = op.Size(table.kColumnsPerSample), count = op.ResultType(table.kEntries).shape[0];
    const Tensor isWanted = Equal(columns / columnsPerSample, Reshape(indices, {1, indices[0]}));
    const Tensor pairs = NonZero(And(isWanted, LessEqual(0, columns)), count);
    const Tensor sample = Reshape(Slice(pairs, 1, 0, 1), {count}), entry = Reshape(Slice(pairs, 1, 1, 1), {count});
    op.Define(entry, table.kEntries);
    op.Define(sample * columnsPerSample + Elementwise("Mod", {Gather(columns, entry, 0), columnsPerSample}),
              table.kNewColumns);
}

void Emit(const Context& op, const table::TouchedColumns&) { op.Reject("it is used only in training"); }

// ---- Windows ----

// The cell under each tap of each window, or -1 in the padding, as [taps x positions].
Tensor WindowCells(const Context& op) {
    using Sizes = table::WindowSizes;
    Builder& builder = op.Graph();
    const size_t rank = op.instruction.sizes.size() / Sizes::kPerAxis;
    Tensor cells = builder.Size(0);
    for (size_t axis = rank; axis-- > 0;) {
        const auto size = [&](size_t which) { return op.Size(axis * Sizes::kPerAxis + which); };
        const Tensor coordinate = Positions(builder, size(Sizes::kPositions), rank + axis) * size(Sizes::kStride) +
                                  Positions(builder, size(Sizes::kTaps), axis) * size(Sizes::kDilation) -
                                  size(Sizes::kPadding);
        cells = Where(And(IsIndex(coordinate, size(Sizes::kCells)), LessEqual(0, cells)),
                      cells * size(Sizes::kCells) + coordinate, -1);
    }
    const std::span sizes(cells.shape);
    return Reshape(cells, {ir::Product(sizes.first(rank)), ir::Product(sizes.subspan(rank))});
}

void Emit(const Context& op, const table::Im2Col&) { op.Define(WindowCells(op)); }

void Emit(const Context& op, const table::Unpooling&) {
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
    op.Define(Reshape(Slice(sources, 0, 0, images[0]), op.ResultShape()));
}

// The Pick that reads it becomes a MaxRoiPool.
void Emit(const Context&, const table::RegionMaxima&) {}

Tensor PoolRegions(const Context& maxima) {
    const Tensor images = Narrowed(maxima.Operand(table::RegionMaxima::kImages)),
                 corners = Cast(maxima.Operand(table::RegionMaxima::kCorners), images.type);
    const Shape result = maxima.ResultShape();
    const Dim count = corners[1] * corners[2];
    const Tensor image =
        Expand(Cast(Positions(maxima.Graph(), corners[2], 2), images.type), {1, corners[1], corners[2]});
    const Tensor pooled =
        Apply("MaxRoiPool", {images, Reshape(Concat({image, corners}, 0), {corners[0] + 1, count})},
              {result[0], result[1], result[2], count}, {{"pooled_shape", Constants({result[1], result[0]})}});
    return Reshape(pooled, result);
}

void Emit(const Context& op, const table::Pick& table) {
    if (const Context chooser = op.Source(op.Operands()[table.kPicks]);
        chooser.instruction.IsTable<table::RegionMaxima>())
        return op.Define(PoolRegions(chooser));
    const Tensor picks = AsColumns(op.Operand(table.kPicks)), source = AsColumns(Narrowed(op.Operand(table.kSource)));
    op.Define(Reshape(Where(Less(picks, 0), 0, GatherElements(source, picks)), op.ResultShape()));
}

void Emit(const Context& op, const table::PutBack&) { op.Reject("it is used only in training"); }

}  // namespace

void TranslateTable(const Context& op, const ir::table::IndexTable& table) {
    std::visit([&](const auto& typed) { Emit(op, typed); }, table);
}

}  // namespace CNTK::onnx
