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

bool Execution::HasSteadyResults() const {
    const auto isUnchanged = [&](ValueId source, detail::Version before) {
        return before != detail::kVolatile && m_versions[source] == before;
    };
    return m_steadyVersions && std::ranges::equal(m_executable.steady.sources, *m_steadyVersions, isUnchanged);
}

void Execution::RunForward() {
    for (const size_t input : m_draftedInputs) m_hostCopies->Send(m_program.inputs[input], OwnInput(input), true);
    if (HasSteadyResults()) return RunSteps(Phase::Forward, /*skipSteady=*/true);

    m_steadyVersions.reset();  // In case the run throws.
    for (const ValueId buffer : m_executable.steady.results) m_versions[buffer] = detail::NewVersion();
    RunSteps(Phase::Forward, /*skipSteady=*/false);
    m_steadyVersions.emplace();
    for (const ValueId source : m_executable.steady.sources) m_steadyVersions->push_back(m_versions[source]);
}

void Execution::RunBackward(const std::vector<size_t>& outputs) {
    if (outputs != m_wantedOutputs || m_backwardNeeds.empty()) {
        std::vector<size_t> roots;
        roots.reserve(outputs.size());
        for (const size_t output : outputs) roots.push_back(m_executable.outputInstructions[output]);
        m_backwardNeeds = detail::Reachable(m_executable.dependencies, std::move(roots));
        m_wantedOutputs = outputs;
    }
    RunSteps(Phase::Backward, /*skipSteady=*/false);
}

void Execution::RunSteps(Phase phase, bool skipSteady) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
    for (auto first = m_steps.begin(); first != m_steps.end();) {
        const Origin& origin = first->instruction->origin;
        const auto outside = [&](const Step& step) { return step.instruction->origin.loop != origin.loop; };
        const std::span<Step> steps(first,
                                    origin.loop == kNone ? first + 1 : std::find_if(first, m_steps.end(), outside));
        first += std::ssize(steps);
        const auto isNeeded = [&](const Step& step) -> bool {
            if (phase == Phase::Backward) return m_backwardNeeds[step.index];
            return !skipSteady || !m_executable.steady.instructions[step.index];
        };
        if (origin.phase != phase || std::ranges::none_of(steps, isNeeded)) continue;

        for (const Step& step : steps)
            if (step.kernel || origin.loop != kNone)
                for (const ValueId result : step.instruction->results) Allocate(result);
        for (Step& step : steps) {
            Locate(step);
            if (step.kernel) step.kernel->Prepare(step.LaunchOn(step.tensors, m_threads), origin.loop != kNone);
        }
        if (origin.loop == kNone)
            Launch(steps[0], steps[0].tensors, m_threads);
        else
            RunLoop(steps);
    }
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
    m_slots[buffer.slot].Reserve(Size(buffer.count * SizeOf(m_program.TypeOf(id).element)));
    m_addresses[id] = m_slots[buffer.slot].Data();
}

void Execution::Locate(Step& step) {
    if (step.binding != m_binding) Measure(step);
    if (IsTimingKernels() != (step.clock != nullptr))
        step.clock = step.clock == nullptr ? &ClockFor(m_program, *step.instruction) : nullptr;
    for (size_t i = 0; i < step.tensors.size(); ++i) {
        const ValueId buffer = m_executable.placements[step.ValueAt(i)].buffer;
        step.tensors[i].data = m_addresses[buffer] + step.offsets[i];
        step.tensors[i].version = m_versions[buffer];
    }
}

}  // namespace CNTK::runtime
