// Picking steps out of sequences and putting them back.
#include "cntk/ops/sequence.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cntk/ops/sequence_steps.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;
using ir::Index;

namespace {

// ---- Where ----

constexpr const wchar_t* kLengthScale = L"newSequenceAxisLengthScalingFactor";
constexpr const wchar_t* kLengthOffset = L"newSequenceAxisLengthAdditiveFactor";

// A condition may repeat its step, but a stray huge one must not exhaust the memory.
constexpr double kMaxPickedSteps = 1 << 26;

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

// For each sequence, the steps that its condition picks: each as often as it raises the rounded-up running sum.
std::vector<std::vector<Index>> PickedSteps(const ir::HostCall& call, double epsilon) {
    const ir::SequenceLayout& layout = call.Layout(0);
    std::vector<std::vector<Index>> picked(layout.Sequences());
    double total = 0;
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence) {
        double sum = 0;
        for (Index step = 0; step < layout.Length(sequence); ++step) {
            sum += call.In<double>(1)[layout.Row(sequence, step)];
            if (!(total + sum <= kMaxPickedSteps))
                call.Reject(fmt::format("its condition is NaN, or picks more than {} steps.", kMaxPickedSteps));
            while (static_cast<double>(picked[sequence].size()) < sum * (1 - epsilon)) picked[sequence].push_back(step);
        }
        total += static_cast<double>(picked[sequence].size());
    }
    return picked;
}

void PickOneStepEach(ir::HostCall& call, double epsilon) {
    const std::vector<std::vector<Index>> picked = PickedSteps(call, epsilon);
    for (size_t sequence = 0; sequence < picked.size(); ++sequence) {
        if (picked[sequence].size() != 1)
            call.Reject(fmt::format("it must pick one step of each sequence, but picks {} of sequence {}.",
                                    picked[sequence].size(), sequence));
        call.Out<Index>()[sequence] = picked[sequence][0];
    }
}

void PickSequences(ir::HostCall& call, double epsilon) {
    const std::vector<std::vector<Index>> picked = PickedSteps(call, epsilon);
    std::vector<size_t> lengths(picked.size());
    std::ranges::transform(picked, lengths.begin(), &std::vector<Index>::size);
    const ir::SequenceLayout& layout = call.SetLayout(0, std::move(lengths));
    const std::span<Index> steps = call.Out<Index>(1);
    layout.ForEachRow([&](Index sequence, Index step, Index row) { steps[row] = picked[sequence][step]; });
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
        return Table(op.Program(), "one-step-each", {SequencesOf(source)}, {source, condition}, {},
                     [=](ir::HostCall& call) { PickOneStepEach(call, epsilon); });
    const ir::Type layout = NewLayoutType(op.Program(), SequencesOf(source));
    const std::vector<ir::Value> results =
        op.Program().Emit(ir::HostOp{"where", [=](ir::HostCall& call) { PickSequences(call, epsilon); }},
                          {source, condition}, {layout, {ir::Element::Index, {layout.shape[0]}}});
    return Operand{results[1], results[0]};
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
        Table(op.Program(), "packed-index", {index.Rows()}, {source.layout, sequences, IndicesOf(op, 1)}, {},
              [](ir::HostCall& call) {
                  std::ranges::transform(
                      call.In<Index>(1), call.In<Index>(2), call.Out<Index>().begin(), [&](Index sequence, Index step) {
                          const Index row = call.Layout(0).Row(sequence, step);
                          if (row < 0) call.Reject(fmt::format("sequence {} has no step {}.", sequence, step));
                          return row;
                      });
              });
    return Operand{ir::Reshape(rows, index.Dims()), index.layout};
}

// Operand 1 as rows below `count`. In a loaded model it may come from anywhere, so that is checked.
ir::Value RowsBelow(const LowerContext& op, const ir::Dim& count) {
    return Table(op.Program(), "checked-rows", {op.Raw(1).Rows()}, {IndicesOf(op, 1)}, {count}, [](ir::HostCall& call) {
        const std::span<const Index> rows = call.In<Index>(0);
        if (std::ranges::any_of(rows, [&](Index row) { return row >= call.Size(0); }))
            call.Reject("a packed index is out of range.");
        std::ranges::copy(rows, call.Out<Index>().begin());
    });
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
