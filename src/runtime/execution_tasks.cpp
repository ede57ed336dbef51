// Runs the steps of a phase: picks those that are needed, gives them memory, and launches them.
#include <algorithm>

#include "core/platform/floating_point.h"
#include "runtime/execution.h"

namespace CNTK::runtime {

using namespace ir;

ValueId Execution::Step::ValueAt(size_t tensor) const {
    const size_t operands = instruction->operands.size();
    return tensor < operands ? instruction->operands[tensor] : instruction->results[tensor - operands];
}

backend::Launch Execution::Step::LaunchOn(std::span<const Tensor> given, int threads, Index turn) const {
    const size_t operands = instruction->operands.size();
    return {given.first(operands), given.subspan(operands), sizes, threads, turn};
}

void Execution::RunForward() {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
    for (const size_t input : m_draftedInputs) m_hostCopies->Send(m_program.inputs[input], OwnInput(input), true);
    for (size_t i = 0; i < m_folds.size(); ++i) RunFold(m_executable.folds[i], m_folds[i]);
    RunPhase(Phase::Forward);
}

void Execution::RunBackward(const std::vector<size_t>& outputs) {
    if (outputs != m_wantedOutputs || m_backwardNeeds.empty()) {
        std::vector<size_t> roots;
        roots.reserve(outputs.size());
        for (const size_t output : outputs) roots.push_back(m_executable.outputInstructions[output]);
        m_backwardNeeds = detail::Reachable(m_executable.dependencies, std::move(roots));
        m_wantedOutputs = outputs;
    }
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
    RunPhase(Phase::Backward);
}

void Execution::RunPhase(Phase phase) {
    const auto isNeeded = [&](const Step& step) -> bool {
        return phase == Phase::Backward ? m_backwardNeeds[step.index] : !step.isFolded;
    };
    for (auto first = m_steps.begin(); first != m_steps.end();) {
        const Origin& origin = first->instruction->origin;
        const auto outside = [&](const Step& step) { return step.instruction->origin.loop != origin.loop; };
        const std::span<Step> steps(first,
                                    origin.loop == kNone ? first + 1 : std::find_if(first, m_steps.end(), outside));
        first += std::ssize(steps);
        if (origin.phase == phase && std::ranges::any_of(steps, isNeeded)) RunTogether(steps);
    }
}

// One instruction, or all those of a loop.
void Execution::RunTogether(std::span<Step> steps) {
    const bool isLoop = steps[0].instruction->origin.loop != kNone;
    for (const Step& step : steps)
        if (step.kernel || isLoop)
            for (const ValueId result : step.instruction->results) Allocate(result);
    for (Step& step : steps) {
        Locate(step);
        if (step.kernel) step.kernel->Prepare(step.LaunchOn(step.tensors, m_threads), isLoop);
    }
    if (isLoop) return RunLoop(steps);
    Launch(steps[0], steps[0].tensors, m_threads);
}

void Execution::Launch(const Step& step, std::span<const Tensor> tensors, int threads, Index turn) {
    const auto run = [&] {
        if (step.kernel) return step.kernel->Run(step.LaunchOn(tensors, threads, turn));
        CallHost(step, tensors);
    };
    if (step.clock == nullptr) return run();
    step.clock->Time(run);
}

void Execution::Describe(ValueId value, Tensor& tensor) const {
    const Type& type = m_program.TypeOf(value);
    const std::vector<Dim>& strides = m_executable.placements[value].strides;
    tensor.element = type.element;
    tensor.rank = static_cast<int>(type.shape.size());
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
        tensor.sizes[axis] = Size(type.shape[axis]);
        // An input that nothing reads has no placement.
        tensor.strides[axis] = strides.empty() ? 0 : Size(strides[axis]);
    }
}

void Execution::Measure(Step& step) {
    for (size_t i = 0; i < step.tensors.size(); ++i) {
        Describe(step.ValueAt(i), step.tensors[i]);
        step.offsets[i] =
            Size(m_executable.placements[step.ValueAt(i)].offset) * static_cast<Index>(SizeOf(step.tensors[i].element));
    }
    std::ranges::transform(step.instruction->sizes, step.sizes.begin(), [&](const Dim& size) { return Size(size); });
    step.binding = m_binding;
}

void Execution::Allocate(ValueId result) {
    const ValueId id = m_executable.placements[result].buffer;
    const compiler::Buffer& buffer = m_executable.plan.buffers[id];
    if (buffer.output != kNone && m_outputMemory[buffer.output] != nullptr) {
        m_addresses[id] = m_outputMemory[buffer.output];
        return;
    }
    if (buffer.slot == kNone) return;
    m_slots[buffer.slot].Reserve(Size(buffer.count * SizeOf(m_program.TypeOf(id).element)));
    m_addresses[id] = m_slots[buffer.slot].Data();
}

void Execution::Locate(Step& step) {
    if (step.binding != m_binding) Measure(step);
    if (IsTimingKernels() != (step.clock != nullptr))
        step.clock = step.clock == nullptr ? ClockFor(m_program, *step.instruction) : nullptr;
    for (size_t i = 0; i < step.tensors.size(); ++i) {
        const ValueId buffer = m_executable.placements[step.ValueAt(i)].buffer;
        step.tensors[i].data = m_addresses[buffer] + step.offsets[i];
        step.tensors[i].version = m_versions[buffer];
    }
}

}  // namespace CNTK::runtime
