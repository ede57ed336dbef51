// Runs a loop. Its sequences do not depend on each other, so each thread takes some of them from the first step to the
// last, and no thread ever waits for another.
#include <algorithm>

#include "backend/parallel.h"
#include "network/execution.h"

namespace CNTK::network {

using namespace ir;

namespace {

// With fewer sequences than this each, threads would spend their time reading the weights. They then do better to share
// out each product, and so keep a part of the weights each in their caches.
constexpr Index kMinSequencesPerThread = 2;

}  // namespace

// Every `stride`-th lane of a layout, from `first`. Lanes are sorted by length, so such shares are even.
class Execution::Lane {
public:
    Lane(Execution& run, std::span<const Step> steps, const Loop& loop, Index first, Index stride)
        : m_run(run), m_steps(steps), m_loop(loop), m_first(first), m_stride(stride) {
        for (const Step& step : steps) m_tensors.push_back(step.tensors);
        for (size_t s = 0; s < steps.size(); ++s)
            for (size_t i = 0; i < m_tensors[s].size(); ++i)
                if (!steps[s].instruction->Indexes(i)) Track(steps[s].ValueAt(i), m_tensors[s][i]);
    }

    void Run(int threads) {
        const SequenceLayout& layout = m_run.Layout(m_loop.layout);
        for (Index done = 0; done < layout.Steps(); ++done) {
            const Index time = m_loop.lastStepFirst ? layout.Steps() - 1 - done : done;
            const Index rows = (layout.Width(time) - m_first + m_stride - 1) / m_stride;
            if (rows == 0) continue;
            for (const Window& window : m_windows) {
                window.tensor->data = window.first + layout.FirstRow(time) * window.bytesPerRow;
                window.tensor->sizes[window.tensor->rank - 1] = rows;
            }
            for (size_t s = 0; s < m_steps.size(); ++s) m_run.Launch(m_steps[s], m_tensors[s], threads);
        }
    }

private:
    // A tensor that shows this thread's rows of the current step.
    struct Window {
        Tensor* tensor;
        std::byte* first;
        Index bytesPerRow;
    };

    void Track(ValueId value, Tensor& tensor) {
        const Type& type = m_run.m_program.TypeOf(value);
        const Dim& rows = m_run.m_program.TypeOf(m_loop.layout).shape[0];
        if (type.element == Element::Layout || type.shape.empty() || type.shape.back() != rows) return;
        Index& rowStride = tensor.strides[tensor.rank - 1];
        const Index bytesPerRow = rowStride * static_cast<Index>(SizeOf(tensor.element));
        if (m_run.m_executable.plan.buffers[m_run.m_executable.placements[value].buffer].holdsOneStep) {
            // The thread's rows lie together, after those of the threads before it.
            const Index lanes = m_run.Layout(m_loop.layout).Sequences();
            const Index before = m_first * (lanes / m_stride) + std::min(m_first, lanes % m_stride);
            m_windows.push_back({&tensor, tensor.data + before * bytesPerRow, 0});
        } else {
            m_windows.push_back({&tensor, tensor.data + m_first * bytesPerRow, bytesPerRow});
            rowStride *= m_stride;
        }
    }

    Execution& m_run;
    std::span<const Step> m_steps;
    const Loop& m_loop;
    Index m_first, m_stride;
    std::vector<std::vector<Tensor>> m_tensors;
    std::vector<Window> m_windows;
};

void Execution::RunLoop(std::span<Step> steps, int threads) {
    const Loop& loop = m_program.loops[steps[0].instruction->origin.loop];
    const bool reentrant =
        std::ranges::all_of(steps, [](const Step& step) { return step.kernel && step.kernel->IsReentrant(); });
    const Index shares = std::min<Index>(threads, Layout(loop.layout).Sequences() / kMinSequencesPerThread);
    if (!reentrant || shares < 2) return Lane(*this, steps, loop, 0, 1).Run(threads);
    backend::InParallel(static_cast<int>(shares), [&](int share) { Lane(*this, steps, loop, share, shares).Run(1); });
}

}  // namespace CNTK::network
