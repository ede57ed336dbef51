// Turns a batched product into as few plain ones as its strides allow.
#include <optional>
#include <utility>

#include "backend/cpu/gemm.h"
#include "backend/cpu/kernels.h"
#include "backend/parallel.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// The tensor with its batch joined to axis 0 or 1, if that leaves the axis evenly spaced.
std::optional<Tensor> Folded(Tensor tensor, int axis) {
    if (tensor.sizes[axis] == 1)
        tensor.strides[axis] = tensor.strides[2];
    else if (tensor.sizes[2] != 1 && tensor.strides[2] != tensor.strides[axis] * tensor.sizes[axis])
        return std::nullopt;
    tensor.sizes[axis] *= std::exchange(tensor.sizes[2], 1);
    return tensor;
}

Tensor Transposed(Tensor tensor) {
    std::swap(tensor.sizes[0], tensor.sizes[1]);
    std::swap(tensor.strides[0], tensor.strides[1]);
    return tensor;
}

template <typename T>
bool IsZero(const Matrix<const T>& matrix, Index rows, Index columns) {
    for (Index column = 0; column < columns; ++column)
        for (Index row = 0; row < rows; ++row)
            if (matrix(row, column) != 0) return false;
    return true;
}

template <typename T>
class MatMulKernel final : public Kernel {
public:
    explicit MatMulKernel(bool isShared) : m_isShared(isShared) {}

    // Packing pays when the weights serve many products: in a loop, or once they are seen to stay as they are.
    void Prepare(const Launch& launch, bool inLoop) override {
        const Tensor& a = launch.operands[0];
        const bool unchanged = a.version != detail::kVolatile && a.version == std::exchange(m_lastVersion, a.version) &&
                               std::array{a.sizes[0], a.sizes[1]} == m_lastSizes;
        m_lastSizes = {a.sizes[0], a.sizes[1]};
        m_inLoop = inLoop;
        if (unchanged && m_isPacked) return;
        m_isPacked = false;
        if (m_isShared && (inLoop || unchanged)) {
            PackLeft(MatrixOf<const T>(a), a.sizes[0], a.sizes[1], m_packed, launch.threads);
            m_isPacked = true;
        }
    }

    void Run(const Launch& launch) override {
        const Tensor &a = launch.operands[0], &b = launch.operands[1], &c = launch.results[0];
        const Tensor* addend = launch.operands.size() > 2 ? &launch.operands[2] : nullptr;
        const Index batch = a.sizes[2] == 1 ? b.sizes[2] : a.sizes[2];
        if (c.sizes[2] != batch) return SumOverBatch(a, b, addend, c, launch.threads);
        if (a.sizes[2] == 1 && TryAsOneProduct(a, b, addend, c, m_isPacked, launch)) return;
        if (b.sizes[2] == 1 && a.sizes[0] == 1) {
            const Tensor flipped = Transposed(addend != nullptr ? *addend : c);
            if (TryAsOneProduct(Transposed(b), Transposed(a), addend != nullptr ? &flipped : nullptr, Transposed(c),
                                false, launch))
                return;
        }
        ParallelFor(batch, a.sizes[0] * a.sizes[1] * b.sizes[1], launch.threads,
                    [&](Index item) { Multiply(Describe(a, b, addend, c, item, m_isPacked), 1); });
    }

private:
    Gemm<T> Describe(const Tensor& a, const Tensor& b, const Tensor* addend, const Tensor& c, Index item,
                     bool isPacked) const {
        Gemm<T> product{
            c.sizes[0],          c.sizes[1], a.sizes[1], MatrixOf<const T>(a, item), MatrixOf<const T>(b, item),
            MatrixOf<T>(c, item)};
        product.c.rowStride = 1;
        if (isPacked) product.packedA = m_packed.Data<T>();
        if (addend == nullptr) return product;
        product.addend = MatrixOf<const T>(*addend, item);
        if (product.addend.rowStride != 1) {
            for (Index column = 0; column < product.n; ++column)
                for (Index row = 0; row < product.m; ++row) product.c(row, column) = product.addend(row, column);
            product.addend = {product.c.data, 1, product.c.columnStride};
        }
        return product;
    }

    // With a shared, the batch only adds columns.
    bool TryAsOneProduct(const Tensor& a, const Tensor& b, const Tensor* addend, const Tensor& c, bool isPacked,
                         const Launch& launch) const {
        const std::optional<Tensor> right = Folded(b, 1), result = Folded(c, 1);
        const std::optional<Tensor> extra = addend != nullptr ? Folded(*addend, 1) : std::nullopt;
        if (!right || !result || (addend != nullptr && !extra)) return false;
        Gemm<T> product = Describe(a, *right, extra ? &*extra : nullptr, *result, 0, isPacked);
        // Most states start at zero.
        if (m_inLoop && launch.turn == 0 && IsZero(product.b, product.k, product.n)) product.k = 0;
        // A step begins with the weights that the last one ended with, which the cache still has even if not all fit.
        product.lastRowsFirst = launch.turn % 2 == 1;
        Multiply(product, launch.threads);
        return true;
    }

    // The gradient of shared weights: the batch only adds depth.
    void SumOverBatch(const Tensor& a, const Tensor& b, const Tensor* addend, const Tensor& c, int threads) const {
        const std::optional<Tensor> left = Folded(a, 1), right = Folded(b, 0);
        if (left && right) return Multiply(Describe(*left, *right, addend, c, 0, false), threads);
        for (Index item = 0; item < std::max<Index>(a.sizes[2], 1); ++item) {
            Gemm<T> product = Describe(a, b, item == 0 ? addend : &c, c, item, false);
            if (a.sizes[2] == 0) product.k = 0;
            Multiply(product, threads);
        }
    }

    bool m_isShared;
    bool m_inLoop = false, m_isPacked = false;
    detail::Memory m_packed;
    detail::Version m_lastVersion = detail::kVolatile;
    std::array<Index, 2> m_lastSizes{};
};

}  // namespace

std::unique_ptr<Kernel> Compile(const MatMulOp& /*op*/, const Type& first) {
    return MakeKernel<MatMulKernel>(first.element, first.shape[2] == 1);
}

}  // namespace CNTK::backend::cpu
