#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/tables/tables.h"

namespace CNTK::runtime {

using namespace ir;

namespace {

// ---- An index for each row ----

template <typename Rule>
void FillRows(HostCall& call, const Rule& rule) {
    const std::span<Index> table = call.Out<Index>();
    call.Layout(0).ForEachRow([&](Index sequence, Index step, Index row) { table[row] = rule(sequence, step); });
}

void Fill(const table::SequenceOfRow& /*table*/, HostCall& call) {
    FillRows(call, [](Index sequence, Index /*step*/) { return sequence; });
}

void Fill(const table::StepOfRow& /*table*/, HostCall& call) {
    FillRows(call, [](Index /*sequence*/, Index step) { return step; });
}

void Fill(const table::DrawOfRow& /*table*/, HostCall& call) {
    Index drawn = 0;
    FillRows(call, [&](Index /*sequence*/, Index /*step*/) { return drawn++; });
}

void Fill(const table::CellOfRow& table, HostCall& call) {
    const Index steps = call.Size(table.kPaddedSteps);
    FillRows(call, [&](Index sequence, Index step) { return sequence * steps + step; });
}

void Fill(const table::ShiftedRow& table, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    FillRows(call, [&](Index sequence, Index step) { return layout.Row(sequence, step - table.offset); });
}

void Fill(const table::MatchingStep& table, HostCall& call) {
    const SequenceLayout &layout = call.Layout(table.kLayout), &source = call.Layout(table.kSource);
    FillRows(call, [&](Index sequence, Index step) {
        const Index wanted = layout.Length(sequence), length = source.Length(sequence);
        if (length != wanted && length != 1)
            call.Reject(fmt::format("sequence {} has {} steps, but must have {} or 1.", sequence, length, wanted));
        return source.Row(sequence, length == 1 ? 0 : step);
    });
}

// How far a step lies outside its sequence once shifted: 1 for the nearest, and below that if it lies inside.
Index Overhang(Index step, Index offset, Index length) {
    return offset > 0 ? offset - step : step - offset - length + 1;
}

void Fill(const table::SampleOfState& table, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    FillRows(call, [&](Index sequence, Index step) {
        return Overhang(step, table.offset, layout.Length(sequence)) > 0 ? sequence : -1;
    });
}

void Fill(const table::StepOfState& table, HostCall& call) {
    const SequenceLayout &layout = call.Layout(table.kLayout), &state = call.Layout(table.kState);
    FillRows(call, [&](Index sequence, Index step) -> Index {
        const Index overhang = Overhang(step, table.offset, layout.Length(sequence)), length = state.Length(sequence);
        if (overhang <= 0) return -1;
        if (length == 1) return state.Row(sequence, 0);
        if (overhang > length)
            call.Reject(fmt::format("the initial state of sequence {} has {} steps, too few for its offset.", sequence,
                                    length));
        return state.Row(sequence, table.offset > 0 ? length - overhang : overhang - 1);
    });
}

// ---- Lists of rows, and of lengths ----

void Fill(const table::RowOfCell& /*table*/, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    auto cell = call.Out<Index>().begin();
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence)
        for (Index step = 0; step < layout.Steps(); ++step) *cell++ = layout.Row(sequence, step);
}

void Fill(const table::OnlySteps& /*table*/, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    const std::span<Index> rows = call.Out<Index>();
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence) {
        if (layout.Length(sequence) != 1)
            call.Reject(fmt::format("sequence {} must have one step to lose its axis.", sequence));
        rows[sequence] = layout.Row(sequence, 0);
    }
}

void Fill(const table::LastSteps& /*table*/, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    const std::span<Index> rows = call.Out<Index>();
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence)
        rows[sequence] = layout.Row(sequence, layout.Length(sequence) - 1);
}

void Fill(const table::PackedIndex& table, HostCall& call) {
    const SequenceLayout& layout = call.Layout(table.kLayout);
    const auto rowOf = [&](Index sequence, Index step) {
        const Index row = layout.Row(sequence, step);
        if (row < 0) call.Reject(fmt::format("sequence {} has no step {}.", sequence, step));
        return row;
    };
    std::ranges::transform(call.In<Index>(table.kSequences), call.In<Index>(table.kSteps), call.Out<Index>().begin(),
                           rowOf);
}

void Fill(const table::RowsInBatchOrder& /*table*/, HostCall& call) {
    const SequenceLayout& layout = call.Layout(0);
    auto next = call.Out<Index>().begin();
    for (Index step = 0; step < layout.Steps(); ++step)
        for (Index sequence = 0; sequence < layout.Sequences(); ++sequence)
            if (step < layout.Length(sequence)) *next++ = layout.Row(sequence, step);
}

void Fill(const table::ConvolvedLengths& table, HostCall& call) {
    const Index shortest = call.Size(table.kShortest);
    std::ranges::transform(call.Layout(0).Lengths(), call.Out<Index>().begin(), [&](size_t length) {
        return std::max<Index>(0, static_cast<Index>(length) - shortest + table.stride) / table.stride;
    });
}

// ---- New layouts, and the steps that a condition picks ----

void Fill(const table::LayOut& table, HostCall& call) {
    const Index steps = call.Size(table.kPaddedSteps);
    std::vector<size_t> lengths(call.Size(table.kSequences), steps);
    for (size_t sequence = 0; call.OperandCount() > 0 && sequence < lengths.size(); ++sequence) {
        const double length = call.In<double>(table.kLengths)[sequence];
        if (std::isnan(length) || length < 0 || length > static_cast<double>(steps))
            call.Reject(fmt::format("the length {} of sequence {} is not between 0 and the {} steps of its operand.",
                                    length, sequence, steps));
        lengths[sequence] = static_cast<size_t>(length);
    }
    call.SetLayout(0, std::move(lengths));
}

// A condition may repeat its step, but a stray huge one must not exhaust the memory.
constexpr double kMaxPickedSteps = 1 << 26;

// For each sequence, the steps that its condition picks.
template <typename Table>
std::vector<std::vector<Index>> PickedSteps(const Table& table, const HostCall& call) {
    const SequenceLayout& layout = call.Layout(table.kLayout);
    const std::span<const double> condition = call.In<double>(table.kCondition);
    std::vector<std::vector<Index>> picked(layout.Sequences());
    double total = 0;
    for (Index sequence = 0; sequence < layout.Sequences(); ++sequence) {
        std::vector<Index>& steps = picked[sequence];
        double sum = 0;
        for (Index step = 0; step < layout.Length(sequence); ++step) {
            sum += condition[layout.Row(sequence, step)];
            if (!(total + sum <= kMaxPickedSteps))
                call.Reject(fmt::format("its condition is NaN, or picks more than {} steps.", kMaxPickedSteps));
            while (static_cast<double>(steps.size()) < sum * (1 - table.epsilon)) steps.push_back(step);
        }
        total += static_cast<double>(steps.size());
    }
    return picked;
}

void Fill(const table::Where& table, HostCall& call) {
    const std::vector<std::vector<Index>> picked = PickedSteps(table, call);
    std::vector<size_t> lengths(picked.size());
    std::ranges::transform(picked, lengths.begin(), &std::vector<Index>::size);
    const SequenceLayout& layout = call.SetLayout(table.kPickedLayout, std::move(lengths));
    const std::span<Index> steps = call.Out<Index>(table.kPickedSteps);
    layout.ForEachRow([&](Index sequence, Index step, Index row) { steps[row] = picked[sequence][step]; });
}

void Fill(const table::OneStepEach& table, HostCall& call) {
    const std::vector<std::vector<Index>> picked = PickedSteps(table, call);
    const std::span<Index> steps = call.Out<Index>();
    for (size_t sequence = 0; sequence < picked.size(); ++sequence) {
        if (picked[sequence].size() != 1)
            call.Reject(fmt::format("it must pick one step of each sequence, but picks {} of sequence {}.",
                                    picked[sequence].size(), sequence));
        steps[sequence] = picked[sequence][0];
    }
}

// ---- Checks ----

void Fill(const table::SameLayout& table, HostCall& call) {
    if (call.Layout(table.kActual).Lengths() != call.Layout(table.kWanted).Lengths())
        call.Reject("its operands share a sequence axis, but their sequences differ in length.");
}

void Fill(const table::WholeSequences& /*table*/, HostCall& call) {
    const std::vector<bool>& starts = call.Layout(0).Starts();
    if (std::find(starts.begin(), starts.end(), false) != starts.end())
        call.Reject("it needs whole sequences, but one continues the previous minibatch's.");
}

}  // namespace

void Evaluate(const table::SequenceTable& table, HostCall& call) {
    std::visit([&](const auto& typed) { Fill(typed, call); }, table);
}

}  // namespace CNTK::runtime
