// The matrix products that ONNX has.
#include "cntk/ops/elementwise.h"
#include "cntk/ops/indexing.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/shape.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

// [k x m x ...] and [n x k x ...] to [n x m x ...]. No primitive of CNTK's multiplies stacks of matrices, but this
// compiles to such a product.
FunctionPtr StackedProduct(const Variable& a, const Variable& b) {
    if (a.Shape().Rank() < 2 || a.Shape()[0] != b.Shape()[1])
        detail::Reject("axis 0 of the matrices {} must equal axis 1 of {}.", Describe(a), Describe(b));
    const Variable terms = ElementTimes(ExpandDims(b, Axis(2)), ExpandDims(a, Axis(0)));
    return Squeeze(ReduceSum(terms, Axis(1)), std::vector{Axis(1)});
}

FunctionPtr Scaled(const Variable& x, float factor) {
    return ElementTimes(x, Constant({1, 1}, x.GetDataType() == DataType::Double ? DataType::Double : DataType::Float,
                                    factor, DeviceDescriptor::CPUDevice()));
}

}  // namespace

FunctionPtr Internal::MatMul(const Variable& a, const Variable& b, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& y) {
        return y.Shape().Rank() <= 2 ? Times(y, x) : StackedProduct(x, y);
    };
    return BlockOf({L"MatMul", name}, body, a, b);
}

FunctionPtr Internal::Gemm(const Variable& a, const Variable& b, const Variable& c, float alpha, float beta,
                           bool transposeA, bool transposeB, const std::wstring& name) {
    const auto body = [&](const Variable& x, const Variable& y, const Variable& bias) {
        for (const Variable& matrix : {x, y})
            if (!matrix.Shape().IsUnknown() && matrix.Shape().Rank() != 2)
                detail::Reject("{} is not a matrix.", Describe(matrix));
        const auto oriented = [](const Variable& m, bool transpose) { return transpose ? Variable(Transpose(m)) : m; };
        return Plus(Scaled(bias, beta), Times(oriented(Scaled(x, alpha), transposeA), oriented(y, transposeB)));
    };
    const Dictionary attributes =
        Attributes(L"alpha", alpha, L"beta", beta, L"transA", transposeA, L"transB", transposeB);
    return BlockOf({L"Gemm", name, attributes}, body, a, b, c);
}

}  // namespace CNTK
