// One head's attention over one sequence, on one thread.
#pragma once

#include <algorithm>
#include <span>

#include "backend/cpu/random_draws.h"
#include "backend/parallel.h"
#include "backend/strided.h"
#include "ir/operations.h"

namespace CNTK::backend::cpu {

/// The vectors that one head has at the steps of one sequence, in a tensor [size x heads x rows x batch].
template <typename T>
class HeadSteps {
public:
    /// `table` is [steps x sequences], with -1 past a sequence's end.
    HeadSteps(const ir::Tensor& tensor, const ir::Tensor& table, ir::Index head, ir::Index sequence)
        : m_data(tensor.As<T>() + head * tensor.strides[1] + (tensor.sizes[3] == 1 ? 0 : sequence * tensor.strides[3])),
          m_size(tensor.sizes[0]),
          m_stride(tensor.strides[0]),
          m_rowStride(tensor.strides[2]),
          m_rows(RowsOf(table, sequence)) {}

    static std::span<const ir::Index> RowsOf(const ir::Tensor& table, ir::Index sequence) {
        const ir::Index* first = table.As<ir::Index>() + sequence * table.strides[1];
        return {first, std::partition_point(first, first + table.sizes[0], [](ir::Index row) { return row >= 0; })};
    }

    ir::Index Size() const { return m_size; }
    ir::Index Count() const { return std::ssize(m_rows); }
    T& operator()(ir::Index element, ir::Index step) const {
        return m_data[m_rows[step] * m_rowStride + element * m_stride];
    }

    /// These two copy some steps to and from columns that lie `stride` apart.
    void Read(Range steps, T* to, ir::Index stride, T factor = 1) const {
        for (ir::Index step = steps.begin; step < steps.end; ++step, to += stride) {
            Fetch(step + kStepsAhead);
            const T* from = m_data + m_rows[step] * m_rowStride;
            for (ir::Index i = 0; i < m_size; ++i) to[i] = factor * from[i * m_stride];
        }
    }
    void Write(Range steps, const T* from, ir::Index stride, T factor = 1) const {
        for (ir::Index step = steps.begin; step < steps.end; ++step, from += stride) {
            Fetch(step + kStepsAhead);
            T* to = m_data + m_rows[step] * m_rowStride;
            for (ir::Index i = 0; i < m_size; ++i) to[i * m_stride] = factor * from[i];
        }
    }

private:
    static constexpr ir::Index kStepsAhead = 16;

    // A sequence's rows lie too far apart for the processor to foresee them.
    void Fetch(ir::Index step) const {
        if (step >= Count() || m_stride != 1) return;
        for (ir::Index i = 0; i < m_size; i += kCacheLineBytes / ir::Index{sizeof(T)})
            __builtin_prefetch(&(*this)(i, step), 0, 2);
    }

    T* m_data;
    ir::Index m_size, m_stride, m_rowStride;
    std::span<const ir::Index> m_rows;
};

template <typename T>
struct Head {
    const ir::AttentionOp& op;
    HeadSteps<T> queries, results, logSums;
    const T *keys, *values;  ///< Each step's vector follows the one before.
    ir::Index keyCount;
    ir::Index firstStep = 0;  ///< That of query 0, among the keys'.
    Matrix<const T> bias{};   ///< [keys x queries]
    RandomDraws draws{};
    ir::Index drawsPerQuery = 0;
};

template <typename T>
struct HeadGradients {
    HeadSteps<T> results, queries;
    T *keys, *values;  ///< Laid out as the head's, and added to.
    Matrix<T> bias;    ///< Optional. What is masked by causality is left as it is.
};

/// Writes the results of some queries.
template <typename T>
void Attend(const Head<T>& head, Range queries);

/// Reads the results, and their gradients.
template <typename T>
void AttendBackward(const Head<T>& head, const HeadGradients<T>& gradients);

/// The part of a tensor [keys x queries x heads x sequences] that is one head's.
template <typename T>
Matrix<T> ScoresOf(const ir::Tensor& tensor, ir::Index head, ir::Index sequence) {
    return {tensor.As<T>() + head * tensor.strides[2] + sequence * tensor.strides[3], tensor.strides[0],
            tensor.strides[1]};
}

}  // namespace CNTK::backend::cpu
