#include "ops/sequence/reducing.h"

#include <cmath>
#include <limits>

#include "backend/parallel.h"
#include "cntk/settings.h"
#include "ops/host_shortcuts.h"

namespace CNTK::ops {
namespace {

// Each sequence's numbers are taken in the order of its steps, and sums are kept in double.
template <typename T, bool IsMax>
void ReduceEachSequence(ir::HostCall& call) {
    using Total = std::conditional_t<IsMax, T, double>;
    constexpr ir::Index kWidth = 256;
    const ir::SequenceLayout& layout = call.Layout(1);
    const ir::Index width = call.Operand(0).sizes[0], parts = backend::DivideUp(width, kWidth);
    const T* x = call.Operand(0).As<T>();
    T* y = call.Result(0).As<T>();
    const ir::Index each = std::min(width, kWidth) * layout.Rows() / std::max<ir::Index>(layout.Sequences(), 1) / 2;
    backend::ParallelFor(layout.Sequences() * parts, each, static_cast<int>(GetMaxNumCPUThreads()),
                         [&](ir::Index item) {
                             const ir::Index sequence = item / parts, first = item % parts * kWidth,
                                             count = std::min(kWidth, width - first);
                             std::array<Total, kWidth> totals;  // NOLINT(*-member-init)
                             std::fill_n(totals.begin(), count, IsMax ? -std::numeric_limits<Total>::infinity() : 0);
                             for (ir::Index step = 0; step < layout.Length(sequence); ++step) {
                                 const T* next = x + layout.Row(sequence, step) * width + first;
#pragma omp simd
                                 for (ir::Index i = 0; i < count; ++i) {
                                     const bool beats = (next[i] > totals[i]) | (next[i] != next[i]);
                                     totals[i] = !IsMax ? totals[i] + next[i] : beats ? next[i] : totals[i];
                                 }
                             }
                             std::copy_n(totals.begin(), count, y + sequence * width + first);
                         });
}

// These take [width x rows] to [width x sequences].
template <bool IsMax>
ir::Value BySequence(const ir::Value& x, const ir::Value& layout) {
    const auto reduce =
        x.GetElement() == ir::Element::Double ? &ReduceEachSequence<double, IsMax> : &ReduceEachSequence<float, IsMax>;
    return x.Owner().Emit(ir::HostOp{IsMax ? "sequence-max" : "sequence-sum", reduce}, {x, layout},
                          {{x.GetElement(), {x[0], SequencesOf(layout)}}})[0];
}

ir::Value AtEachStep(const ir::Value& y, const ir::Value& layout) { return Gather(y, SequenceOfRow(layout)); }

ir::Value SumOfSteps(const ir::Value& x, const ir::Value& layout) {
    return WithGradient(BySequence<false>(x, layout), {x},
                        [=](const ir::Value& dy) { return std::vector{AtEachStep(dy, layout)}; });
}

ir::Value MaxOfSteps(const ir::Value& x, const ir::Value& layout) {
    return WithGradient(BySequence<true>(x, layout), {x}, [=](const ir::Value& dy, const ir::Value& y) {
        return std::vector{Select(Equal(x, AtEachStep(y, layout)), AtEachStep(dy, layout), 0)};
    });
}

ir::Value LogSumExpOfSteps(const ir::Value& x, const ir::Value& layout) {
    const ir::Value peak = BySequence<true>(x, layout),
                    sum = BySequence<false>(Exp(x - AtEachStep(peak, layout)), layout);
    const ir::Value y = Select(Less(Abs(peak), std::numeric_limits<double>::infinity()), peak + Log(sum), peak);
    return WithGradient(y, {x}, [=](const ir::Value& dy, const ir::Value& result) {
        return std::vector{AtEachStep(dy, layout) * Exp(x - AtEachStep(result, layout))};
    });
}

}  // namespace

std::optional<ir::Value> ReducePackedSteps(const LowerContext& op, const std::wstring& reduction, double neutral) {
    const Variable padded = op.Whole().graph.Resolve(op.Operand(0));
    Function* source = detail::ProducerOf(padded);
    if (!MayRunOnHost(op) || source == nullptr || source->OpName() != L"UnpackSequenceOp") return std::nullopt;
    const LowerContext unpack = op.For(*source);
    if (padded != unpack.Output(0) || unpack.Get<double>(L"sequenceUnpackPaddingValue") != neutral) return std::nullopt;

    const ir::Value steps = unpack.Input(0), x = AsColumns(steps), layout = unpack.Matched(0).layout;
    const ir::Value y = reduction == L"Sum"      ? SumOfSteps(x, layout)
                        : reduction == L"Max"    ? MaxOfSteps(x, layout)
                        : reduction == L"Min"    ? -MaxOfSteps(-x, layout)
                        : reduction == L"LogSum" ? LogSumExpOfSteps(x, layout)
                                                 : ir::Value();
    if (!y) return std::nullopt;
    return WithSample(y, Append(ir::Leading(steps.Dims()), 1));
}

}  // namespace CNTK::ops
