// A loop as a Scan. It runs over every step of the padded batch: a sequence that has ended computes rubbish, which no
// valid step reads, because a shift takes its boundary wherever it would reach outside the sequence.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/operands.h"
#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

// A Scan over no steps crashes ONNX Runtime, so it gets at least one.
Dim ScannedSteps(Translation& translation, const Sequences& sequences) {
    Dim steps = translation.program.NewSymbol();
    translation.builder.Bind(steps, Max(translation.builder.Size(sequences.steps), 1));
    return steps;
}

// Lengthens [sample... x steps x sequences].
Tensor WithSteps(const Tensor& cells, const Dim& steps) {
    Shape shape = cells.shape, pads(2 * cells.Rank(), 0);
    const size_t axis = cells.Rank() - 2;
    pads[cells.Rank() + cells.Axis(axis)] = steps - std::exchange(shape[axis], steps);
    return Apply("Pad", {cells, cells.builder->List(pads)}, shape);
}

// What a shift carries from step to step: the latest steps of its source, oldest first.
class State {
public:
    State(const Context& shift, const Dim& steps) : m_shift(shift) {
        Builder& builder = shift.Graph();
        const Index distance = std::abs(std::get<ir::ShiftOp>(shift.instruction.op).offset);
        Form form{TypeOf(shift.ResultType().element), shift.ResultShape()};
        if (distance > 1) {
            form.shape.push_back(shift.translation.program.NewSymbol());
            builder.Bind(form.shape.back(), Min(builder.Size(steps), Dim(distance)));
        }
        m_steps = builder.Input(builder.UniqueName("state"), form);
    }

    Tensor Initial() const { return Expand(m_shift.Graph().Number(m_steps.type, 0), m_steps.shape); }

    void DefineShift() const {
        Translation& translation = m_shift.translation;
        const ir::ShiftOperands operands{m_shift.Operands()};
        const Tensor rows = translation.AllRows(operands.rows);
        const Tensor isOutside = translation.CurrentStep(Reshape(Less(rows, 0), {1, rows[0]}));
        m_shift.Define(
            Where(isOutside, translation.Compact(operands.boundary), IsDeep() ? Slice(m_steps, 2, 0, 1) : m_steps));
    }

    Tensor Next() const {
        const Tensor source = m_shift.translation.Whole(ir::ShiftOperands{m_shift.Operands()}.source);
        if (!IsDeep()) return source;
        return Concat({Slice(m_steps, 2, 1, m_steps[2] - 1), Reshape(source, ir::Append(source.shape, 1))}, 2);
    }

private:
    bool IsDeep() const { return m_steps.Rank() == 3; }

    Context m_shift;
    Tensor m_steps;
};

std::vector<ir::ValueId> ReadOutside(const ir::Program& program, std::span<const ir::Instruction* const> loop,
                                     const detail::Edges& users) {
    const auto isOutside = [&](size_t user) { return program.instructions[user].origin.loop != loop[0]->origin.loop; };
    std::vector<ir::ValueId> values;
    for (const ir::Instruction* instruction : loop)
        for (const ir::ValueId result : instruction->results)
            if (std::ranges::any_of(users[result], isOutside)) values.push_back(result);
    return values;
}

Attributes ScanAttributes(const std::shared_ptr<Graph>& body, size_t inputs, size_t outputs, bool lastStepFirst) {
    // The steps follow the batch axis.
    return {{"body", body},
            {"num_scan_inputs", static_cast<Index>(inputs)},
            {"scan_input_axes", Integers(inputs, 1)},
            {"scan_output_axes", Integers(outputs, 1)},
            {"scan_input_directions", Integers(inputs, lastStepFirst)},
            {"scan_output_directions", Integers(outputs, lastStepFirst)}};
}

}  // namespace

void TranslateLoop(Translation& translation, std::span<const ir::Instruction* const> loop, const detail::Edges& users) {
    const ir::Program& program = translation.program;
    Builder& builder = translation.builder;
    const ir::Loop& description = program.loops[loop[0]->origin.loop];
    const Sequences& sequences = translation.Layout(description.layout);
    const Dim steps = ScannedSteps(translation, sequences);
    translation.EnterLoop(loop[0]->origin.loop);

    // A body's inputs, and its outputs, begin with the states.
    std::vector<State> states;
    for (const ir::Instruction* instruction : loop)
        if (instruction->Is<ir::ShiftOp>()) states.emplace_back(Context{translation, *instruction}, steps);
    auto nextState = states.begin();
    for (const ir::Instruction* instruction : loop) {
        builder.SetOrigin(program.labels[instruction->origin.label]);
        instruction->Is<ir::ShiftOp>() ? nextState++->DefineShift() : Translate({translation, *instruction});
    }

    std::vector<Tensor> inputs;
    std::vector<Form> outputs;
    for (const State& state : states) {
        builder.Output(builder.UniqueName("next_state"), state.Next());
        outputs.push_back(inputs.emplace_back(state.Initial()));
    }
    const std::vector<ir::ValueId> results = ReadOutside(program, loop, users);
    for (const ir::ValueId result : results) {
        const Tensor step = translation.Whole(result);
        builder.Output(builder.UniqueName("step_result"), step);
        outputs.push_back({step.type, ir::Join(ir::Leading(step.shape), Shape{steps, sequences.count})});
    }
    for (const auto& [cells, step] : translation.LeaveLoop()) inputs.push_back(WithSteps(cells, steps));

    const Attributes attributes =
        ScanAttributes(builder.CloseBody(), inputs.size() - states.size(), results.size(), description.lastStepFirst);
    const std::vector<Tensor> scanned = builder.Add("Scan", inputs, outputs, attributes);
    for (size_t i = 0; i < results.size(); ++i) {
        const Tensor& cells = scanned[states.size() + i];
        translation.Define(
            results[i], Reshape(Slice(cells, cells.Rank() - 2, 0, sequences.steps), translation.ShapeOf(results[i])));
    }
}

}  // namespace CNTK::onnx
