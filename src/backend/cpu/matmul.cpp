// Turns a batched product into as few plain ones as its strides allow.
#include <cmath>
#include <optional>
#include <utility>

#include "backend/cpu/batches.h"
#include "backend/cpu/blas.h"
#include "backend/cpu/gemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/map_loops.h"
#include "backend/derived_weights.h"
#include "backend/parallel.h"
#include "ir/operands.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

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

// Their sum is finite only if they all are.
template <typename T>
bool AreFinite(T* numbers, Index count) {
    double sum = 0;
    BestMapLoops<T>().addSums({numbers, 0, 1}, {1, count}, {&sum, 0, 0});
    return std::isfinite(sum);
}

template <typename T>
class MatMulKernel final : public FusibleKernel {
public:
    MatMulKernel(Precision precision, bool isShared) : m_precision(precision), m_isShared(isShared) {}

    // Packing is worth it when the weights serve many products: in a loop, or once they are seen to stay as they are.
    void Prepare(const Launch& launch, bool inLoop) override {
        const MatMulOperands operands{launch.operands};
        const Tensor &a = operands.a, &b = operands.b;
        const Index m = a.sizes[0], k = a.sizes[1];
        const bool unchanged = a.version != detail::kVolatile && a.version == std::exchange(m_lastVersion, a.version);
        const bool isFull = m_precision == Precision::Full;
        m_skipsZeroState = false;
        m_packed = nullptr;
        if (!m_isShared || !(inLoop || unchanged) || (!inLoop && isFull && WantsBlas(m, b.sizes[1] * b.sizes[2], k)))
            return;

        m_weights.Select(std::array{DerivedWeights::Source{a.data, a.version}},
                         std::array<Index, 6>{sizeof(T), isFull ? 1 : 0, m, k, a.strides[0], a.strides[1]});
        // A last number says whether the weights are finite.
        const Index count = PackedCount<T>(m, k, m_precision);
        m_packed = m_weights.Get<T>(count + 1, [&](T* packed) {
            PackLeft(MatrixOf<const T>(a), m, k, m_precision, packed, launch.threads);
            packed[count] = k > 0 && isFull && AreFinite(packed, count) ? 1 : 0;
        });
        m_skipsZeroState = inLoop && m_packed[count] == 1;
    }

    void RunWith(const Launch& launch, const Epilogue& epilogue) override {
        const MatMulOperands operands{launch.operands};
        const Tensor &a = operands.a, &b = operands.b, &c = launch.results[0], *bias = operands.bias;
        const Index batch = a.sizes[2] == 1 ? b.sizes[2] : a.sizes[2];
        if (c.sizes[2] != batch) return SumOverBatch(a, b, bias, c, epilogue, launch.threads);
        if (a.sizes[2] == 1 && TryAsOneProduct(a, b, bias, c, m_packed, epilogue, launch)) return;
        if (b.sizes[2] == 1 && a.sizes[0] == 1) {
            const Tensor flipped = Transposed(bias != nullptr ? *bias : c);
            if (TryAsOneProduct(Transposed(b), Transposed(a), bias != nullptr ? &flipped : nullptr, Transposed(c),
                                nullptr, {}, launch))
                return epilogue.ApplyToAll(launch.threads);
        }
        const int within = static_cast<int>(DivideUp(launch.threads, std::max<Index>(batch, 1)));
        ParallelFor(batch, a.sizes[0] * a.sizes[1] * b.sizes[1], launch.threads, [&](Index item) {
            Multiply(Describe(a, b, bias, c, item, m_packed, epilogue.From(0, item * c.sizes[1])), within);
        });
    }

private:
    Gemm<T> Describe(const Tensor& a, const Tensor& b, const Tensor* bias, const Tensor& c, Index item, const T* packed,
                     const Epilogue& epilogue) const {
        return {.m = c.sizes[0],
                .n = c.sizes[1],
                .k = a.sizes[1],
                .a = MatrixOf<const T>(a, item),
                .b = MatrixOf<const T>(b, item),
                .c = {MatrixOf<T>(c, item).data, 1, c.strides[1]},
                .bias = BiasFor<T>(bias, item, c),
                .packedA = packed,
                .precision = m_precision,
                .epilogue = epilogue};
    }

    // With a shared, the batch only adds columns.
    bool TryAsOneProduct(const Tensor& a, const Tensor& b, const Tensor* bias, const Tensor& c, const T* packed,
                         const Epilogue& epilogue, const Launch& launch) const {
        const std::optional<Tensor> right = Folded(b, 1), result = Folded(c, 1);
        const std::optional<Tensor> extra = bias != nullptr ? Folded(*bias, 1) : std::nullopt;
        if (!right || !result || (bias != nullptr && !extra)) return false;
        Gemm<T> product = Describe(a, *right, extra ? &*extra : nullptr, *result, 0, packed, epilogue);
        // Most states start at zero. But zero times a NaN or an infinite weight must show as NaN.
        if (packed != nullptr && m_skipsZeroState && launch.turn == 0 && IsZero(product.b, product.k, product.n))
            product.k = 0;
        // A step begins with the weights that the last one ended with, which the cache still has even if not all fit.
        product.lastRowsFirst = launch.turn % 2 == 1;
        Multiply(product, launch.threads);
        return true;
    }

    // The gradient of shared weights: the batch only adds depth.
    void SumOverBatch(const Tensor& a, const Tensor& b, const Tensor* bias, const Tensor& c, const Epilogue& epilogue,
                      int threads) const {
        const std::optional<Tensor> left = Folded(a, 1), right = Folded(b, 0);
        if (left && right) return Multiply(Describe(*left, *right, bias, c, 0, nullptr, epilogue), threads);
        for (Index item = 0; item < std::max<Index>(a.sizes[2], 1); ++item) {
            Gemm<T> product =
                Describe(a, b, item == 0 ? bias : &c, c, item, nullptr, item + 1 < a.sizes[2] ? Epilogue{} : epilogue);
            if (a.sizes[2] == 0) product.k = 0;
            Multiply(product, threads);
        }
    }

    Precision m_precision;
    bool m_isShared;
    bool m_skipsZeroState = false;
    detail::Version m_lastVersion = detail::kVolatile;
    DerivedWeights m_weights{"packed panels"};
    const T* m_packed = nullptr;
};

}  // namespace

std::unique_ptr<FusibleKernel> Compile(const MatMulOp& op, const Type& first) {
    return MakeKernel<MatMulKernel, FusibleKernel>(first.element, op.precision, first.shape[2] == 1);
}

}  // namespace CNTK::backend::cpu
