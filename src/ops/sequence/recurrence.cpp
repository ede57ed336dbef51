// PastValue and FutureValue, through which every recurrence passes.
#include <algorithm>
#include <climits>

#include "cntk/ops/sequence.h"
#include "ops/family.h"
#include "ops/sequence/history.h"

namespace CNTK {

using namespace ops;
using ir::Index;

namespace {

Index OffsetOf(const detail::OpContext& op) {
    const size_t offset = op.Get<size_t>(L"offset");
    if (offset == 0 || offset > INT_MAX) op.Reject("its offset must lie between 1 and {}, but is {}.", INT_MAX, offset);
    return static_cast<Index>(offset);
}

Shapes InferDelay(const InferContext& op) {
    OffsetOf(op);
    // A scalar state says nothing about the shape of what it will be broadcast to.
    const bool stateTells = !op.Shape(1).IsUnknown() && !op.Shape(1).IsScalar();
    return op.Shape(0).IsUnknown() && !stateTells ? NDShape::Unknown() : op.BroadcastShape();
}

std::vector<Axis> DelayAxes(const InferContext& op) {
    RequireDynamicAxes(op, 0, 2);
    return op.Operand(0).DynamicAxes();
}

// The initial state, with a row for each of the layout's unless it is static.
ir::Value InitialState(const LowerContext& op, const ir::Value& layout, Index offset) {
    const Operand& raw = op.Raw(1);
    ir::Shape sample = ir::Leading(raw.Dims());
    sample.resize(op.Output().Shape().Rank(), 1);
    const ir::Value state = WithSample(Convert(raw.Dense(), op.Element()), sample);
    if (op.Operand(1).DynamicAxes().empty()) return state;
    op.RequireEqual(raw.layout ? SequencesOf(raw.layout) : raw.Rows(), SequencesOf(layout),
                    "the number of initial states");
    return Gather(state, raw.layout ? ir::RowTable(ir::table::StepOfState{offset}, {layout, raw.layout})
                                    : ir::RowTable(ir::table::SampleOfState{offset}, {layout}));
}

template <Index Direction>
Lowered LowerDelay(LowerContext& op) {
    const Index offset = Direction * OffsetOf(op);
    if (offset < 0) op.RequireNotGenerated(op.Output());
    const ir::Value layout = op.Layout(), state = InitialState(op, layout, offset);
    ir::Shape shape = op.InLoop() ? Append(op.SampleShapeInLoop(), RowsOf(layout)) : op.Aligned(0).Dims();
    std::ranges::transform(shape, state.Dims(), shape.begin(), ir::Stretch);

    ir::Value boundary = AsColumns(Broadcast(state, shape));
    Inherited inherited;
    if (offset > 0 && op.Whole().mayContinue) {
        inherited = Recall(op, boundary.GetType(), layout, offset);
        boundary = Select(inherited.flags, inherited.steps, boundary);
    }
    const ir::Value shifted = OpenShift(boundary, layout, offset);
    op.WithAllOperands([=](const LowerContext& complete) {
        const ir::Value source = AsColumns(Broadcast(complete.Aligned(0), shape));
        CloseShift(shifted, source);
        if (offset > 0) Remember(complete, source, layout, offset, inherited);
    });
    return Operand{ir::Reshape(shifted, shape), layout};
}

template <Index Direction>
constexpr OpDef Delay(const wchar_t* name, unsigned fileCode) {
    return {.name = name,
            .fileCode = fileCode,
            .arity = {2},
            .infer = InferDelay,
            .lower = LowerDelay<Direction>,
            .dynamicAxes = DelayAxes,
            .assumesShapes = true,
            .isDelay = true};
}

constexpr OpDef kPastValue = Delay<1>(L"PastValue", 37);
constexpr OpDef kFutureValue = Delay<-1>(L"FutureValue", 38);

}  // namespace

Family ops::RecurrenceOps() { return {&kPastValue, &kFutureValue}; }

FunctionPtr PastValue(const Variable& operand, const Variable& initialState, size_t offset, const std::wstring& name) {
    return Primitive(kPastValue, {operand, initialState}, Attributes(L"offset", offset), name);
}

FunctionPtr FutureValue(const Variable& operand, const Variable& initialState, size_t offset,
                        const std::wstring& name) {
    return Primitive(kFutureValue, {operand, initialState}, Attributes(L"offset", offset), name);
}

FunctionPtr PastValue(const Variable& operand, size_t offset, const std::wstring& name) {
    return PastValue(operand, Constant::Scalar(0.0f), offset, name);
}
FunctionPtr FutureValue(const Variable& operand, size_t offset, const std::wstring& name) {
    return FutureValue(operand, Constant::Scalar(0.0f), offset, name);
}

}  // namespace CNTK
