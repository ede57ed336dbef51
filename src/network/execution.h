// One run of an Executable.
#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/memory.h"
#include "ir/sequence_layout.h"
#include "network/executable.h"
#include "network/timing.h"

namespace CNTK::network {

/// Bind the symbols and set the inputs, run the forward phase and perhaps the backward one, then read the outputs.
class Execution {
public:
    explicit Execution(const Executable& executable);

    /// Gives a symbol its value, and checks the requirements that this decides. Anything but a symbol is ignored.
    void Bind(const ir::Dim& symbol, ir::Index size);
    bool IsBound(const ir::Dim& dim) const;
    ir::Index Size(const ir::Dim& dim) const { return dim.Evaluate(m_symbols); }

    /// Lends an input dense memory for the rest of the run.
    void SetInput(size_t input, const void* data, detail::Version version = detail::kVolatile);
    /// Gives an input memory of the run's own, for the caller to fill. Its symbols must be bound.
    ir::Tensor OwnInput(size_t input);
    /// Sets a layout, and binds its symbols.
    void SetLayout(ir::ValueId value, ir::SequenceLayout layout);
    const ir::SequenceLayout& Layout(ir::ValueId value) const { return m_layouts.at(value); }
    const ir::SequenceLayout* LayoutOrNull(ir::ValueId value) const {
        return value == ir::kNone ? nullptr : &Layout(value);
    }
    /// Has an output written straight to `data` or, if that is null, to the run's own memory.
    void SetOutput(size_t output, void* data) { m_outputMemory[output] = static_cast<std::byte*>(data); }
    void ResetOutputs() { std::ranges::fill(m_outputMemory, nullptr); }

    void RunForward();
    /// Runs as much of the backward phase as these outputs need.
    void RunBackward(const std::vector<size_t>& outputs);

    /// Valid until the next Reset.
    ir::Tensor Output(size_t output) const;

    /// Forgets the inputs and symbols, but keeps memory and kernels.
    void Reset();

private:
    // A kernel or host call, with its tensors as of one binding of the symbols.
    struct Step {
        size_t index;
        const ir::Instruction* instruction;
        std::unique_ptr<backend::Kernel> kernel;
        std::vector<ir::Tensor> tensors;  // Operands, then results.
        std::vector<ir::Index> offsets;   // In bytes, from the start of each tensor's buffer.
        std::vector<ir::Index> sizes;
        size_t binding = 0;
        KernelClock* clock = nullptr;  // Null unless kernels are being timed.

        ir::ValueId ValueAt(size_t tensor) const;
        backend::Launch LaunchOn(std::span<const ir::Tensor> given, int threads) const;
    };
    class Call;
    class Lane;

    void RunSteps(ir::Phase phase);
    void RunLoop(std::span<Step> steps, int threads);
    void Launch(const Step& step, std::span<const ir::Tensor> tensors, int threads);

    void Describe(ir::ValueId value, ir::Tensor& tensor) const;
    void Measure(Step& step);
    void Allocate(ir::ValueId result);
    void Locate(Step& step);

    const Executable& m_executable;
    const ir::Program& m_program;
    std::vector<Step> m_steps;

    std::vector<ir::Index> m_symbols;
    std::vector<bool> m_isBound;
    size_t m_binding = 1;  // Changes whenever a symbol does.

    std::vector<std::byte*> m_addresses;  // By buffer, as are the versions.
    std::vector<detail::Version> m_versions;
    std::vector<detail::Memory> m_slots, m_ownInputs;
    detail::Memory m_literals;
    std::vector<std::byte*> m_outputMemory;
    std::unordered_map<ir::ValueId, ir::SequenceLayout> m_layouts;
    std::vector<std::shared_ptr<void>> m_kept;

    std::vector<size_t> m_wantedOutputs;
    std::vector<bool> m_backwardNeeds;  // By instruction, for those outputs.
};

}  // namespace CNTK::network
