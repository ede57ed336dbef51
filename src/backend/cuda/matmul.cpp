// Every product is one call of cuBLAS. An operand whose strides it cannot follow is copied first.
#include <optional>

#include "backend/cuda/elementwise.h"
#include "backend/cuda/kernels.h"
#include "backend/cuda/tensors.h"
#include "backend/strided.h"
#include "cntk/gpu.h"
#include "core/error.h"
#include "ir/operands.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

constexpr int kRows = 0, kColumns = 1, kBatch = 2;

// The tensor as cuBLAS sees it once its batch has joined the given axis, if its strides allow that.
std::optional<Product::Factor> AsFactor(Tensor x, int batchJoins) {
    if (batchJoins != kBatch) {
        const std::vector<MergedAxis> merged = MergeAxes(std::array{batchJoins, kBatch}, {&x, 1});
        if (merged.size() > 1) return std::nullopt;
        if (!merged.empty()) x.strides[batchJoins] = x.strides[merged[0].first];
        x.sizes[batchJoins] *= std::exchange(x.sizes[kBatch], 1);
    }
    if (StrideOf(x, kBatch) < 0) return std::nullopt;
    for (const auto& [fast, slow] : {std::pair(kRows, kColumns), std::pair(kColumns, kRows)}) {
        const Index leading = x.sizes[slow] == 1 ? x.sizes[fast] : x.strides[slow];
        if ((x.sizes[fast] == 1 || x.strides[fast] == 1) && leading >= x.sizes[fast])
            return Product::Factor{x.data, fast == kColumns, AsInt(leading), StrideOf(x, kBatch)};
    }
    return std::nullopt;
}

Tensor WithBatch(Tensor x, Index batch) {
    x.strides[kBatch] = StrideOf(x, kBatch);
    x.sizes[kBatch] = batch;
    return x;
}

class Multiplier {
public:
    explicit Multiplier(const Site& site)
        : m_gpu(site.gpu), m_copy(site.gpu, site.firstResult.element, site.firstResult.element, 3) {}

    void operator()(const Launch& launch) const {
        const MatMulOperands operands{launch.operands};
        const Tensor &a = operands.a, &b = operands.b, &c = launch.results[0];
        const Index batch = a.sizes[kBatch] == 1 ? b.sizes[kBatch] : a.sizes[kBatch];
        const bool hasBias = operands.bias != nullptr;
        if (c.Count() == 0) return;
        detail::Assert(IsContiguous(c));
        if (hasBias) m_copy(*operands.bias, c);

        if (a.sizes[kColumns] * batch == 0) {
            if (!hasBias) m_gpu.Clear(c.data, c.Bytes());
        } else if (c.sizes[kBatch] != batch) {
            Multiply(WithBatch(a, batch), kColumns, WithBatch(b, batch), kRows, c, hasBias);
        } else {
            Multiply(a, kBatch, b, a.sizes[kBatch] == 1 ? kColumns : kBatch, c, hasBias);
        }
    }

private:
    // A batch that is summed joins the contracted axis, and one that shares `a` joins the columns.
    void Multiply(const Tensor& a, int aJoins, const Tensor& b, int bJoins, const Tensor& c, bool accumulates) const {
        const auto sizeOfB = [&](int axis) { return AsInt(b.sizes[axis] * (axis == bJoins ? b.sizes[kBatch] : 1)); };
        std::optional<Scratch> aCopy, bCopy;
        m_gpu.driver->Multiply({.isDouble = c.element == Element::Double,
                                .allowsTf32 = IsTF32Allowed(),
                                .accumulates = accumulates,
                                .m = AsInt(c.sizes[kRows]),
                                .n = sizeOfB(kColumns),
                                .k = sizeOfB(kRows),
                                .batch = bJoins == kBatch ? AsInt(c.sizes[kBatch]) : 1,
                                .a = Factor(a, aJoins, aCopy),
                                .b = Factor(b, bJoins, bCopy),
                                .c = c.data});
    }

    Product::Factor Factor(const Tensor& x, int batchJoins, std::optional<Scratch>& copy) const {
        if (const std::optional<Product::Factor> factor = AsFactor(x, batchJoins)) return *factor;
        copy.emplace(m_gpu, x,
                     batchJoins == kRows ? std::array{kRows, kBatch, kColumns} : std::array{kRows, kColumns, kBatch});
        m_copy(x, copy->tensor);
        return AsFactor(copy->tensor, batchJoins).value();
    }

    CudaGpu& m_gpu;
    Copier m_copy;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const MatMulOp& /*op*/, const Site& site) {
    return std::make_unique<QueuedKernel>(Multiplier(site));
}

}  // namespace CNTK::backend::cuda
