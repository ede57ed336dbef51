// Picking steps out of sequences and putting them back.
#include "cntk/ops/sequence.h"

#include <cmath>
#include <limits>

#include "cntk/ops/sequence_steps.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

// ---- Where ----

constexpr const wchar_t* kLengthScale = L"newSequenceAxisLengthScalingFactor";
constexpr const wchar_t* kLengthOffset = L"newSequenceAxisLengthAdditiveFactor";

std::vector<Axis> WhereAxes(const InferContext& op) {
    RequireDynamicAxes(op, 0, 2);
    const bool hasStoredAxes = op.Has(L"newDynamicAxes");
    // One that picks a single step of each sequence keeps only the batch axis.
    if (hasStoredAxes && op.List<Axis>(L"newDynamicAxes").size() == 1) return op.List<Axis>(L"newDynamicAxes");
    if (hasStoredAxes || !op.Has(kLengthScale) || !detail::HasKnownAxes(op.Operand(0)))
        return NewSequenceAxes(op, L"whereNodeDynamicAxis_conditionVar_");
    const size_t scale = op.Get<size_t>(kLengthScale);
    const long offset = op.Get<int>(kLengthOffset);
    const std::vector<Axis>& source = op.Operand(0).DynamicAxes();
    if (scale == 0 && offset == 1) return {source[1]};
    if (scale == 1 && offset == 0) return source;
    const std::string suffix =
        scale == 0 ? fmt::format("_fixedSliceOf_{}", offset)
                   : fmt::format("_times_{}_{}_{}", scale, offset > 0 ? "plus" : "minus", std::abs(offset));
    return {Axis(source[0].Name() + detail::Wide(suffix)), source[1]};
}

void RequireOneNumber(const LowerContext& op, size_t operand) {
    op.RequireEqual(ir::Product(ir::Leading(op.Raw(operand).Dims())), 1,
                    "the size of a sample of " + Describe(op.Operand(operand)));
}

Lowered LowerWhere(LowerContext& op) {
    RequireOneNumber(op, 0);
    const ir::Value source = op.Matched(0).layout, condition = Convert(op.Input(0), ir::Element::Double);
    const double epsilon = op.Element() == ir::Element::Double ? std::numeric_limits<double>::epsilon()
                                                               : std::numeric_limits<float>::epsilon();
    if (op.Output().DynamicAxes().size() < 2)
        return Table(op.Program(), ir::table::OneStepEach{epsilon}, {SequencesOf(source)}, {source, condition});
    const ir::Type layout = NewLayoutType(op.Program(), SequencesOf(source));
    const std::vector<ir::Value> results = op.Program().Emit(ir::table::Where{epsilon}, {source, condition},
                                                             {layout, {ir::Element::Index, {layout.shape[0]}}});
    return Operand{results[ir::table::Where::kPickedSteps], results[ir::table::Where::kPickedLayout]};
}

constexpr OpDef kWhere{
    .name = L"Where",
    .fileCode = 13,
    .arity = {1},
    .infer = [](const InferContext&) -> Shapes { return NDShape(); },
    .lower = LowerWhere,
    .dynamicAxes = WhereAxes,
    .assumesShapes = true,
    .namesAxis = true,
};

// ---- From step numbers to rows, and moving those ----

ir::Value IndicesOf(const LowerContext& op, size_t operand) {
    RequireOneNumber(op, operand);
    return WithSample(Convert(op.Raw(operand).Dense(), ir::Element::Index), {});
}

Lowered LowerPackedIndex(LowerContext& op) {
    const Operand &source = op.Raw(0), &index = op.Raw(1);
    RequireDynamicAxes(op, 0, 2);
    op.RequireEqual(index.layout ? SequencesOf(index.layout) : index.Rows(), SequencesOf(source.layout),
                    "the number of the condition's sequences");
    const ir::Value sequences = index.layout ? SequenceOfRow(index.layout) : Iota(op.Program(), index.Rows());
    const ir::Value rows =
        Table(op.Program(), ir::table::PackedIndex{}, {index.Rows()}, {source.layout, sequences, IndicesOf(op, 1)});
    return Operand{ir::Reshape(rows, index.Dims()), index.layout};
}

// Operand 1 as rows below `count`. In a loaded model it may come from anywhere, so that is checked.
ir::Value RowsBelow(const LowerContext& op, const ir::Dim& count) {
    return Table(op.Program(), ir::table::CheckedRows{}, {op.Raw(1).Rows()}, {IndicesOf(op, 1)}, {count});
}

Lowered LowerScatterPacked(LowerContext& op) {
    const Operand &source = op.Raw(0), &index = op.Raw(1), &like = op.Raw(2);
    if (source.layout && index.layout) RequireSameLayout(source.layout, index.layout);
    op.RequireEqual(source.Rows(), index.Rows(), "the number of steps to scatter");
    const ir::Value steps =
        ir::Reshape(Convert(source.Dense(), op.Element()), ir::Append(ir::Leading(source.Dims()), index.Rows()));
    return Operand{ScatterAdd(steps, RowsBelow(op, like.Rows()), like.Rows()), like.layout};
}

constexpr OpDef kPackedIndex{
    .name = L"PackedIndex",
    .fileCode = 28,
    .arity = {2},
    .infer = [](const InferContext& op) -> Shapes { return op.Shape(1); },
    .lower = LowerPackedIndex,
    .dynamicAxes = AxesOf<1>,
    .dataType = FirstOperandType,
    .assumesShapes = true,
};

constexpr OpDef kGatherPacked{
    .name = L"GatherPacked",
    .fileCode = 29,
    .arity = {2},
    .infer = SameShape,
    .lower = [](LowerContext& op) -> Lowered {
        return op.Raw(0).Gathered(RowsBelow(op, op.Raw(0).Rows()), op.Raw(1).layout);
    },
    .dynamicAxes = AxesOf<1>,
    .dataType = FirstOperandType,
    .assumesShapes = true,
};

constexpr OpDef kScatterPacked{
    .name = L"ScatterPacked",
    .fileCode = 30,
    .arity = {3},
    .infer = SameShape,
    .lower = LowerScatterPacked,
    .dynamicAxes = AxesOf<2>,
    .dataType = FirstOperandType,
    .assumesShapes = true,
};

}  // namespace

Family ops::SequenceOps() { return {&kWhere, &kPackedIndex, &kGatherPacked, &kScatterPacked}; }

FunctionPtr Sequence::Where(const Variable& condition, const std::wstring& name) {
    return Primitive(kWhere, {condition}, {}, name);
}

namespace Internal {

FunctionPtr Where(const Variable& condition, const std::pair<size_t, int>& lengthScaleAndOffset,
                  const std::wstring& name) {
    return Primitive(kWhere, {condition},
                     Attributes(kLengthScale, lengthScaleAndOffset.first, kLengthOffset, lengthScaleAndOffset.second),
                     name);
}

FunctionPtr PackedIndex(const Variable& operand, const Variable& steps, const std::wstring& name) {
    return Primitive(kPackedIndex, {operand, steps}, {}, name);
}

FunctionPtr GatherPacked(const Variable& operand, const Variable& index, const std::wstring& name) {
    return Primitive(kGatherPacked, {operand, index}, {}, name);
}

FunctionPtr ScatterPacked(const Variable& operand, const Variable& index, const Variable& condition,
                          const std::wstring& name) {
    return Primitive(kScatterPacked, {operand, index, condition}, {}, name);
}

}  // namespace Internal
}  // namespace CNTK
