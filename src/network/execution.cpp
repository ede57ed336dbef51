#include "network/execution.h"

#include <algorithm>
#include <cstring>

#include "cntk/settings.h"
#include "core/error.h"

namespace CNTK::network {

using namespace ir;

namespace {

void WriteLiteral(std::byte* to, Element element, double value) {
    const auto write = [&](auto number) { std::memcpy(to, &number, sizeof number); };
    if (element == Element::Float) return write(static_cast<float>(value));
    if (element == Element::Double) return write(value);
    // Only zero occurs in the narrow types.
    write(static_cast<Index>(value));
}

std::vector<backend::DeviceMemory> EmptyMemories(size_t count, backend::Gpu* gpu) {
    std::vector<backend::DeviceMemory> memories;
    memories.reserve(count);
    while (memories.size() < count) memories.emplace_back(gpu);
    return memories;
}

}  // namespace

ValueId Execution::Step::ValueAt(size_t tensor) const {
    const size_t operands = instruction->operands.size();
    return tensor < operands ? instruction->operands[tensor] : instruction->results[tensor - operands];
}

backend::Launch Execution::Step::LaunchOn(std::span<const Tensor> given, int threads, Index turn) const {
    const size_t operands = instruction->operands.size();
    return {given.first(operands), given.subspan(operands), sizes, threads, turn};
}

Execution::Execution(const Executable& executable)
    : m_executable(executable),
      m_program(executable.program),
      m_symbols(m_program.SymbolCount()),
      m_isBound(m_program.SymbolCount()),
      m_addresses(m_program.ValueCount()),
      m_versions(m_program.ValueCount(), detail::kVolatile),
      m_slots(EmptyMemories(executable.plan.slotCount, executable.gpu)),
      m_ownInputs(EmptyMemories(m_program.inputs.size(), executable.gpu)),
      m_literals(executable.gpu),
      m_outputMemory(m_program.outputCount) {
    if (executable.gpu != nullptr) m_hostCopies.emplace(*executable.gpu, m_program.ValueCount());
    PlaceLiterals();
    for (size_t index = 0; index < m_program.instructions.size(); ++index) {
        const Instruction& instruction = m_program.instructions[index];
        if (!instruction.IsKernel()) continue;
        const size_t count = instruction.operands.size() + instruction.results.size();
        m_steps.push_back({index, &instruction,
                           instruction.Is<HostOp>() ? nullptr : executable.backEnd->Compile(m_program, instruction),
                           std::vector<Tensor>(count), std::vector<Index>(count),
                           std::vector<Index>(instruction.sizes.size())});
    }
    m_canShareLoops = CanShareLoops();
}

void Execution::Start() { m_threads = static_cast<int>(GetMaxNumCPUThreads()); }

void Execution::PlaceLiterals() {
    std::vector<std::byte> bytes(sizeof(double) *
                                 std::ranges::count_if(m_program.instructions, &Instruction::Is<LiteralOp>));
    m_literals.Reserve(bytes.size());
    size_t offset = 0;
    for (const Instruction& instruction : m_program.instructions) {
        const auto* literal = std::get_if<LiteralOp>(&instruction.op);
        if (literal == nullptr) continue;
        WriteLiteral(&bytes[offset], m_program.TypeOf(instruction.results[0]).element, literal->value);
        m_addresses[instruction.results[0]] = m_literals.Data() + offset;
        offset += sizeof(double);
    }
    backend::CopyBytes(m_literals.At(), bytes.data(), bytes.size());
}

void Execution::Reset() {
    m_draftedInputs.clear();
    m_isBound.assign(m_isBound.size(), false);
    ResetOutputs();
    m_kept.clear();
}

bool Execution::IsBound(const Dim& dim) const {
    const std::optional<size_t> symbol = dim.AsSymbol();
    return !symbol || m_isBound[*symbol];
}

void Execution::Bind(const Dim& symbol, Index size) {
    const std::optional<size_t> number = symbol.AsSymbol();
    if (!number) return;
    if (std::exchange(m_symbols[*number], size) != size) ++m_binding;
    m_isBound[*number] = true;
    for (const size_t index : m_executable.requirementsOfSymbol[*number]) {
        if (!std::ranges::all_of(m_executable.symbolsOfRequirement[index],
                                 [&](size_t other) -> bool { return m_isBound[other]; }))
            continue;
        const Requirement& requirement = m_program.requirements[index];
        const Index actual = Size(requirement.actual), wanted = Size(requirement.wanted);
        if (!requirement.Holds(actual, wanted))
            detail::Reject("{}: {}", m_program.labels[requirement.label], requirement.Complaint(actual, wanted));
    }
}

void Execution::SetInput(size_t input, backend::Address data, detail::Version version) {
    if (data.gpu != m_executable.gpu) return CopyInput(input, data);
    m_addresses[m_program.inputs[input]] = data.data;
    m_versions[m_program.inputs[input]] = version;
}

void Execution::CopyInput(size_t input, backend::Address data) {
    const Tensor own = OwnInput(input);
    backend::CopyBytes(AddressOf(own), data, own.Bytes());
}

Tensor Execution::DraftInput(size_t input) {
    if (!m_hostCopies) return OwnInput(input);
    m_draftedInputs.push_back(input);
    return m_hostCopies->Draft(m_program.inputs[input], OwnInput(input));
}

Tensor Execution::OwnInput(size_t input) {
    Tensor tensor;
    Describe(m_program.inputs[input], tensor);
    m_ownInputs[input].Reserve(tensor.Bytes());
    tensor.data = m_ownInputs[input].Data();
    SetInput(input, AddressOf(tensor));
    return tensor;
}

const SequenceLayout& Execution::SetLayout(ValueId value, std::vector<size_t> lengths, std::vector<bool> starts) {
    const Index bands = BandsFor(std::ssize(lengths));
    const SequenceLayout& layout = m_layouts[value] = {std::move(lengths), std::move(starts), bands};
    const Shape& shape = m_program.TypeOf(value).shape;
    if (!IsBound(shape[2])) Bind(shape[2], layout.Sequences());
    Bind(shape[0], layout.Rows());
    Bind(shape[1], layout.Steps());
    return layout;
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

Tensor Execution::Output(size_t output) const {
    const ValueId value = m_program.instructions[m_executable.outputInstructions[output]].operands[0];
    Tensor tensor;
    Describe(value, tensor);
    tensor.data = m_addresses[m_executable.placements[value].buffer];
    return tensor;
}

Tensor Execution::OutputOnHost(size_t output) {
    if (!m_hostCopies) return Output(output);
    const ValueId value = m_program.instructions[m_executable.outputInstructions[output]].operands[0];
    const ValueId buffer = m_executable.placements[value].buffer;
    return m_hostCopies->Fetch(value, Output(output), buffer, m_addresses[buffer]);
}

void Execution::RunSteps(Phase phase, bool skipSteady) {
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
    const Buffer& buffer = m_executable.plan.buffers[id];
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

}  // namespace CNTK::network
