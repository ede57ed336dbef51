#include "ops/sequence/history.h"

#include <algorithm>

namespace CNTK::ops {

using detail::CarriedSteps;
using detail::History;
using ir::Index;

namespace {

// Wraps a host call so that it runs with the carried steps, under their lock.
auto WithCarriedSteps(const LowerContext& op, void (*use)(ir::HostCall&, CarriedSteps&, const Function&)) {
    return [state = &op.Whole().state, node = &op.Node(), use](ir::HostCall& call) {
        state->WithCarriedSteps([&](CarriedSteps& carried) { use(call, carried, *node); });
    };
}

bool AllBegin(const ir::SequenceLayout& layout) {
    return std::find(layout.Starts().begin(), layout.Starts().end(), false) == layout.Starts().end();
}

Index BytesPerStep(const ir::Tensor& steps) { return steps.sizes[0] * static_cast<Index>(SizeOf(steps.element)); }

void ReadHistory(ir::HostCall& call, CarriedSteps& carried, const Function& node) {
    const ir::SequenceLayout& layout = call.Layout(0);
    const std::span<Index> flags = call.Out<Index>(1);
    const ir::Tensor& steps = call.Result(0);
    const Index bytes = BytesPerStep(steps), offset = call.Size(0);
    std::ranges::fill(flags, 0);
    std::fill_n(steps.data, bytes * layout.Rows(), std::byte{});
    if (AllBegin(layout)) return;

    const History* history = carried.Continue(node);
    if (history == nullptr)
        call.Reject(
            "a sequence continues, but several threads have begun sequences through this Function, and it is unclear "
            "whose is meant. Give each stream a clone of its own, made with ParameterCloningMethod::Share.");
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence) {
        if (layout.Starts()[sequence]) continue;
        if (sequence >= std::ssize(history->tails) || history->bytesPerStep != bytes)
            call.Reject(fmt::format(
                "sequence {} continues an earlier one, but this Function's previous minibatch had none there.",
                sequence));
        const std::vector<std::byte>& tail = history->tails[sequence];
        for (Index step = 0; step < std::min(offset, layout.Length(sequence)); ++step) {
            const Index position = std::ssize(tail) - (offset - step) * bytes;
            if (position < 0) continue;
            std::copy_n(tail.data() + position, bytes, steps.data + layout.Row(sequence, step) * bytes);
            flags[layout.Row(sequence, step)] = 1;
        }
    }
}

void WriteHistory(ir::HostCall& call, CarriedSteps& carried, const Function& node) {
    const ir::SequenceLayout& layout = call.Layout(0);
    const ir::Tensor& steps = call.Operand(1);
    History& history = carried.Update(node, AllBegin(layout));
    const Index bytes = history.bytesPerStep = BytesPerStep(steps), offset = call.Size(0);
    history.tails.resize(layout.Sequences());
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence) {
        std::vector<std::byte>& tail = history.tails[sequence];
        const Index length = layout.Length(sequence), fresh = std::min(offset, length);
        const Index kept = layout.Starts()[sequence] ? 0 : std::min(std::ssize(tail), (offset - fresh) * bytes);
        tail.erase(tail.begin(), tail.end() - kept);
        for (Index step = length - fresh; step < length; ++step) {
            const std::byte* row = steps.data + layout.Row(sequence, step) * bytes;
            tail.insert(tail.end(), row, row + bytes);
        }
    }
}

}  // namespace

Inherited Recall(const LowerContext& op, const ir::Type& type, const ir::Value& layout, Index offset) {
    const std::vector<ir::Value> results =
        op.Program().Emit(ir::HostOp{"recall", WithCarriedSteps(op, ReadHistory)}, {layout},
                          {type, {ir::Element::Index, {1, RowsOf(layout)}}}, {offset});
    return {results[0], Convert(results[1], type.element)};
}

void Remember(const LowerContext& op, const ir::Value& x, const ir::Value& layout, Index offset,
              const Inherited& recalled) {
    std::vector<ir::Value> operands = {layout, x};
    if (recalled.steps) operands.push_back(recalled.steps);
    op.Program().Emit(ir::HostOp{"remember", WithCarriedSteps(op, WriteHistory)}, operands, {}, {offset});
}

}  // namespace CNTK::ops
