// Runs the tasks of a phase: picks those that are needed, gives them memory, and launches them.
#include <algorithm>

#include "core/platform/floating_point.h"
#include "runtime/execution.h"

namespace CNTK::runtime {

using namespace ir;

ValueId Execution::Task::ValueAt(size_t tensor) const {
    const size_t operands = instruction->operands.size();
    return tensor < operands ? instruction->operands[tensor] : instruction->results[tensor - operands];
}

backend::Launch Execution::Task::LaunchOn(std::span<const Tensor> given, int threads, Index turn) const {
    const size_t operands = instruction->operands.size();
    return {given.first(operands), given.subspan(operands), sizes, threads, turn};
}

void Execution::RunForward() {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
    backend::InOneBatch(Gpu(), [&] {
        for (const size_t input : m_draftedInputs) m_hostCopies->Send(m_program.inputs[input], OwnInput(input), true);
        for (size_t i = 0; i < m_folds.size(); ++i) RunFold(m_executable.folds[i], m_folds[i]);
        RunPhase(Phase::Forward);
    });
}

void Execution::RunBackward(const std::vector<size_t>& outputs, const std::function<void(size_t)>& isFinal) {
    if (outputs != m_wantedOutputs || m_backwardNeeds.empty()) {
        std::vector<size_t> roots;
        roots.reserve(outputs.size());
        for (const size_t output : outputs) roots.push_back(m_executable.outputInstructions[output]);
        m_backwardNeeds = detail::Reachable(m_executable.dependencies, std::move(roots));
        m_lastUses = LastUses(outputs);
        m_wantedOutputs = outputs;
    }
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
    if (!isFinal) return backend::InOneBatch(Gpu(), [&] { RunPhase(Phase::Backward); });

    auto next = m_lastUses.begin();
    const auto hasRun = [&](size_t last) {
        for (; next != m_lastUses.end() && next->first <= last; ++next) isFinal(next->second);
    };
    backend::InOneBatch(Gpu(), [&] {
        RunPhase(Phase::Backward, hasRun);
        hasRun(kNone);
    });
}

std::vector<std::pair<size_t, size_t>> Execution::LastUses(const std::vector<size_t>& outputs) const {
    std::vector<size_t> lastTask(m_program.ValueCount());
    for (const Task& task : m_tasks)
        for (size_t i = 0; i < task.tensors.size(); ++i)
            lastTask[m_executable.placements[task.ValueAt(i)].buffer] = task.index;
    std::vector<std::pair<size_t, size_t>> uses;
    for (const size_t output : outputs) {
        const ValueId value = m_program.instructions[m_executable.outputInstructions[output]].operands[0];
        uses.emplace_back(lastTask[m_executable.placements[value].buffer], output);
    }
    std::ranges::sort(uses);
    return uses;
}

void Execution::RunPhase(Phase phase, const std::function<void(size_t)>& hasRun) {
    const auto isNeeded = [&](const Task& task) -> bool {
        return phase == Phase::Backward ? m_backwardNeeds[task.index] : !task.isFolded;
    };
    for (auto first = m_tasks.begin(); first != m_tasks.end();) {
        const Origin& origin = first->instruction->origin;
        const auto outside = [&](const Task& task) { return task.instruction->origin.loop != origin.loop; };
        const std::span<Task> tasks(first,
                                    origin.loop == kNone ? first + 1 : std::find_if(first, m_tasks.end(), outside));
        first += std::ssize(tasks);
        if (origin.phase == phase && std::ranges::any_of(tasks, isNeeded)) RunTogether(tasks);
        if (hasRun) hasRun(tasks.back().index);
    }
}

// One instruction, or all those of a loop.
void Execution::RunTogether(std::span<Task> tasks) {
    const bool isLoop = tasks[0].instruction->origin.loop != kNone;
    for (const Task& task : tasks)
        if (task.kernel || isLoop)
            for (const ValueId result : task.instruction->results) Allocate(result);
    for (Task& task : tasks) {
        Locate(task);
        if (task.kernel) task.kernel->Prepare(task.LaunchOn(task.tensors, m_threads), isLoop);
    }
    if (isLoop) return RunLoop(tasks);
    Launch(tasks[0], tasks[0].tensors, m_threads);
}

void Execution::Launch(const Task& task, std::span<const Tensor> tensors, int threads, Index turn) {
    const auto run = [&] {
        if (task.kernel) return task.kernel->Run(task.LaunchOn(tensors, threads, turn));
        CallHost(task, tensors);
    };
    if (task.clock == nullptr) return run();
    task.clock->Time(run);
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

void Execution::Measure(Task& task) {
    for (size_t i = 0; i < task.tensors.size(); ++i) {
        Describe(task.ValueAt(i), task.tensors[i]);
        task.offsets[i] =
            Size(m_executable.placements[task.ValueAt(i)].offset) * static_cast<Index>(SizeOf(task.tensors[i].element));
    }
    std::ranges::transform(task.instruction->sizes, task.sizes.begin(), [&](const Dim& size) { return Size(size); });
    task.binding = m_binding;
}

void Execution::Allocate(ValueId result) {
    const ValueId id = m_executable.placements[result].buffer;
    const compiler::Buffer& buffer = m_executable.plan.buffers[id];
    if (buffer.output != kNone && m_outputMemory[buffer.output] != nullptr) {
        m_addresses[id] = m_outputMemory[buffer.output];
        return;
    }
    if (buffer.slot == kNone) return;
    // A product of Dims throws if it overflows, and one of constants allocates nothing.
    m_slots[buffer.slot].Reserve(Size(Dim(Size(buffer.count)) * SizeOf(m_program.TypeOf(id).element)));
    m_addresses[id] = m_slots[buffer.slot].Data();
}

void Execution::Locate(Task& task) {
    if (task.binding != m_binding) Measure(task);
    if (IsTimingKernels() != (task.clock != nullptr))
        task.clock = task.clock == nullptr ? ClockFor(m_program, *task.instruction) : nullptr;
    for (size_t i = 0; i < task.tensors.size(); ++i) {
        const ValueId buffer = m_executable.placements[task.ValueAt(i)].buffer;
        // An empty buffer has no memory, but a view of it may have an offset.
        task.tensors[i].data = m_addresses[buffer] == nullptr ? nullptr : m_addresses[buffer] + task.offsets[i];
        task.tensors[i].version = m_versions[buffer];
    }
}

}  // namespace CNTK::runtime
