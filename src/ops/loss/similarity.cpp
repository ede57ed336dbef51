// Cosine similarities, which CNTK calls distances.
#include <cmath>

#include "cntk/ops/losses.h"
#include "ops/loss/criteria.h"

namespace CNTK {

using namespace ops;

namespace {

// A float counts exactly up to here.
constexpr size_t kMaxCount = size_t{1} << 24;

// Each column over its length. A zero column stays zero, and has no gradient.
ir::Value Directions(const ir::Value& x) {
    const ir::Value squares = Sum(x * x, {0});
    return x * Select(squares, 1 / Max(Sqrt(Select(squares, squares, 1)), 1e-30), 0);
}

constexpr OpDef kCosDistance{
    .name = L"CosDistance",
    .fileCode = 53,
    .arity = {2},
    .infer = ScalarOfPair,
    .lower = [](LowerContext& op) -> Lowered {
        return WithSample(Sum(Directions(SampleColumns(op, 0)) * Directions(SampleColumns(op, 1)), {0}), {});
    },
};

// The whole number in an operand that is a scalar constant.
size_t CountIn(const detail::OpContext& op, size_t index) {
    const Variable& operand = op.Operand(index);
    const double count = operand.IsConstant() && detail::SizeOrUnbound(operand.Shape()) == 1
                             ? Constant(operand).Value()->AsScalar<double>()
                             : -1;
    if (count < 0 || count > kMaxCount || count != std::floor(count))
        op.Reject("{} must be a scalar constant that holds a whole number from 0 to {}.", Describe(operand), kMaxCount);
    return static_cast<size_t>(count);
}

// For each row, as [1 + negatives x rows]: itself, then the rows of its negative samples.
ir::Value Partners(const ir::Value& rowsInOrder, size_t shift, size_t negatives) {
    const ir::table::NegativeSamples table{static_cast<ir::Index>(shift)};
    return ir::Table(rowsInOrder.Owner(), table, {1 + negatives, rowsInOrder[0]}, {rowsInOrder});
}

Lowered LowerWithNegativeSamples(LowerContext& op) {
    const ir::Value a = Directions(SampleColumns(op, 0)), b = Directions(SampleColumns(op, 1));
    const ir::Value partners = Partners(RowsInBatchOrder(op, 1), CountIn(op, 2), op.Output().Shape()[0] - 1);
    return WithSample(Sum(WithSample(a, {a[0], 1}) * ir::Gather(b, partners), {0}), {partners[0]});
}

constexpr OpDef kCosDistanceWithNegativeSamples{
    .name = L"CosDistanceWithNegativeSamples",
    .fileCode = 67,
    .arity = {4},
    .infer = [](const InferContext& op) -> Shapes {
        ScalarOfPair(op);
        CountIn(op, 2);
        return NDShape{1 + CountIn(op, 3)};
    },
    .lower = LowerWithNegativeSamples,
};

}  // namespace

Family ops::SimilarityOps() { return {&kCosDistance, &kCosDistanceWithNegativeSamples}; }

FunctionPtr CosineDistance(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kCosDistance, a, b, {}, name);
}

FunctionPtr Internal::CosineDistanceWithNegativeSamples(const Variable& a, const Variable& b, const Variable& shift,
                                                        const Variable& negatives, const std::wstring& name) {
    return Primitive(kCosDistanceWithNegativeSamples, {a, b, shift, negatives}, {}, name);
}

FunctionPtr CosineDistanceWithNegativeSamples(const Variable& a, const Variable& b, size_t shift, size_t negatives,
                                              const std::wstring& name) {
    return Internal::CosineDistanceWithNegativeSamples(a, b, Constant::Scalar(static_cast<float>(shift)),
                                                       Constant::Scalar(static_cast<float>(negatives)), name);
}

}  // namespace CNTK
