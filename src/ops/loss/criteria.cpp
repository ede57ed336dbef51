#include "ops/loss/criteria.h"

namespace CNTK::ops {

Shapes ScalarOfEqualSamples(const InferContext& op, size_t count) {
    for (size_t i = 1; i < count; ++i) {
        op.Unify(detail::SizeOrUnbound(op.Shape(0)), detail::SizeOrUnbound(op.Shape(i)), [&] {
            return fmt::format("{} and {} must have equally many elements.", Describe(op.Operand(0)),
                               Describe(op.Operand(i)));
        });
    }
    return NDShape();
}

std::vector<Axis> OnePerMinibatch(const InferContext& op) {
    op.CommonDynamicAxes();
    return {};
}

ir::Value SampleColumns(const LowerContext& op, size_t index) {
    const ir::Dim size = ir::Product(ir::Leading(op.Raw(0).Dims()));
    const ir::Value x = op.Input(index);
    op.RequireEqual(ir::Product(ir::Leading(x.Dims())), size,
                    "the number of elements of " + Describe(op.Operand(index)));
    return WithSample(x, {size});
}

ir::Value RowsInBatchOrder(const LowerContext& op, size_t index) {
    const Operand x = op.Matched(index);
    if (!x.layout) return ir::Iota(op.Program(), x.Rows());
    return ir::RowTable(ir::table::RowsInBatchOrder{}, {x.layout});
}

}  // namespace CNTK::ops
