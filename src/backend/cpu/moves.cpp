// The kernels that move numbers about. They are bound by memory, so plain loops serve.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/kernels.h"
#include "backend/cpu/scalar_loops.h"
#include "backend/parallel.h"
#include "backend/strided.h"
#include "core/data_type.h"
#include "ir/builder.h"
#include "ir/operands.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// Int64 differs from an index only in what becomes of a number that is too large, and programs check for those.
template <typename Visit>
void WithType(Element element, const Visit& visit) {
    detail::WithElementType(element == Element::Index ? DataType::Int64 : DataTypeOf(element), visit);
}

template <typename T>
void CopyColumn(const T* from, Index stride, T* to, Index count) {
    // A short column is not worth a call.
    constexpr Index kLine = kCacheLineBytes / sizeof(T);
    if (stride == 1 && count >= kLine && count <= 4 * kLine) {
        for (Index i = 0; i < count - kLine; i += kLine) std::memcpy(to + i, from + i, kCacheLineBytes);
        std::memcpy(to + count - kLine, from + count - kLine, kCacheLineBytes);
    } else if (stride == 1)
        std::copy_n(from, count, to);
    else if (stride == 0)
        std::fill_n(to, count, *from);
    else
        for (Index i = 0; i < count; ++i) to[i] = from[i * stride];
}

template <typename T>
void AddTimes(T weight, const T* from, Index stride, T* to, Index count) {
    if (stride != 1) {
        for (Index i = 0; i < count; ++i) to[i] += weight * from[i * stride];
        return;
    }
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] += weight * from[i];
}

template <typename T>
void Gather(const Launch& launch) {
    const GatherOperands operands{launch.operands};
    const Tensor &indices = operands.indices, &result = launch.results[0];
    const Matrix<const T> source = MatrixOf<const T>(operands.source);
    const Index width = result.sizes[0], perItem = indices.sizes[0];
    if (width == 0) return;
    ParallelRanges(indices.Count(), DivideUp(width, 4), launch.threads, [&](Range positions) {
        for (Index item = positions.begin / std::max<Index>(perItem, 1); item * perItem < positions.end; ++item) {
            const Index* index = indices.As<Index>() + item * indices.strides[1];
            const Matrix<const T> fill = MatrixOf<const T>(operands.fill, item);
            const Matrix<T> to = MatrixOf<T>(result, item);
            const Index end = std::min(perItem, positions.end - item * perItem), step = indices.strides[0];
            for (Index column = std::max<Index>(0, positions.begin - item * perItem); column < end; ++column) {
                if (const Index picked = index[column * step]; picked >= 0)
                    CopyColumn(&source(0, picked), source.rowStride, &to(0, column), width);
                else
                    CopyColumn(&fill(0, column), fill.rowStride, &to(0, column), width);
            }
        }
    });
}

template <typename T>
void Scatter(const ScatterOp& op, const Launch& launch) {
    const ScatterOperands operands{launch.operands};
    const Matrix<const T> base = MatrixOf<const T>(operands.base), source = MatrixOf<const T>(operands.source);
    const Matrix<T> result = MatrixOf<T>(launch.results[0]);
    const Index width = launch.results[0].sizes[0], columns = launch.results[0].sizes[1];
    if (width == 0) return;
    if (base.data != result.data)
        ParallelFor(columns, width, launch.threads,
                    [&](Index i) { CopyColumn(&base(0, i), base.rowStride, &result(0, i), width); });

    // Each piece owns some of the result's columns, and so adds in the same order however many threads there are.
    const Tensor &to = operands.to, &from = operands.from, &weights = operands.weights;
    const int pieces = ThreadsFor(to.Count() * width, launch.threads);
    RunPieces(pieces, pieces, [&](Index piece) {
        const Range own = PartOf(columns, piece, pieces);
        for (Index i = 0; i < to.sizes[0]; ++i) {
            const Index target = to.As<Index>()[i * to.strides[0]], origin = from.As<Index>()[i * from.strides[0]];
            if (target < own.begin || target >= own.end || origin < 0) continue;
            const T weight = weights.As<T>()[i * weights.strides[0]];
            T* column = &result(0, target);
            if (op.kind == ScatterOp::Kind::Overwrite) std::fill_n(column, width, 0);
            AddTimes(weight, &source(0, origin), source.rowStride, column, width);
        }
    });
}

template <typename To, typename From>
To Converted(From value) {
    if constexpr (std::is_same_v<To, Index>)
        return std::abs(static_cast<double>(value)) < 0x1p62 ? static_cast<Index>(static_cast<double>(value)) : -1;
    else
        return detail::ConvertElement<To>(value);
}

template <typename To, typename From>
void ConvertRun(const From* from, To* to, Index count) {
    if constexpr (std::is_same_v<From, float16> && std::is_floating_point_v<To>)
        BestScalarLoops<To>().widen(from, to, count);
    else if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, float16>)
        BestScalarLoops<From>().narrow(from, to, count);
    else
        for (Index i = 0; i < count; ++i) to[i] = Converted<To>(from[i]);
}

template <typename To, typename From>
void ConvertRange(const Tensor& x, const Tensor& y, Range range) {
    if (IsContiguous(x) && IsContiguous(y))
        return ConvertRun(x.As<From>() + range.begin, y.As<To>() + range.begin, range.Size());
    for (Index i = range.begin, count = 0; i < range.end; i += count) {
        count = std::min(range.end - i, x.sizes[0] - i % x.sizes[0]);
        const From* from = x.As<From>() + OffsetOf(x, i);
        To* to = y.As<To>() + OffsetOf(y, i);
        if (x.strides[0] == 1 && y.strides[0] == 1)
            ConvertRun(from, to, count);
        else
            for (Index j = 0; j < count; ++j) to[j * y.strides[0]] = Converted<To>(from[j * x.strides[0]]);
    }
}

void ConvertAll(const Launch& launch) {
    const Tensor &x = launch.operands[0], &y = launch.results[0];
    ParallelRanges(x.Count(), 1, launch.threads, [&](Range range) {
        WithType(x.element, [&]<typename From>(From) {
            WithType(y.element, [&]<typename To>(To) { ConvertRange<To, From>(x, y, range); });
        });
    });
}

template <typename Work>
class StatelessKernel final : public Kernel {
public:
    explicit StatelessKernel(Work work) : m_work(work) {}
    void Run(const Launch& launch) override { m_work(launch); }

private:
    Work m_work;
};

template <typename Work>
std::unique_ptr<Kernel> AsKernel(Work work) {
    return std::make_unique<StatelessKernel<Work>>(work);
}

}  // namespace

std::unique_ptr<Kernel> Compile(const GatherOp& /*op*/, const Type& first) {
    std::unique_ptr<Kernel> kernel;
    WithType(first.element, [&]<typename T>(T) { kernel = AsKernel(&Gather<T>); });
    return kernel;
}

std::unique_ptr<Kernel> Compile(const ShiftOp& /*op*/, const Type& first) { return Compile(GatherOp{}, first); }

std::unique_ptr<Kernel> Compile(const ScatterOp& op, const Type& first) {
    const auto scatter = first.element == Element::Double ? &Scatter<double> : &Scatter<float>;
    return AsKernel([&op, scatter](const Launch& launch) { scatter(op, launch); });
}

std::unique_ptr<Kernel> Compile(const ConvertOp& /*op*/, const Type& /*first*/) { return AsKernel(&ConvertAll); }

}  // namespace CNTK::backend::cpu
