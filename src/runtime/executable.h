// A program that has been through all the passes.
#pragma once

#include <memory>
#include <vector>

#include "backend/gpu.h"
#include "cntk/device.h"
#include "compiler/buffers.h"
#include "compiler/folds.h"
#include "compiler/placement.h"
#include "core/mutex.h"
#include "ir/program.h"

namespace CNTK::runtime {

class Execution;

/// It never changes once compiled, so any number of threads may run it at once, each in an Execution of its own.
class Executable : public std::enable_shared_from_this<Executable> {
public:
    /// What depends only on the `constants`, which are inputs, is folded: it is kept while their versions stay the
    /// same.
    Executable(ir::Program lowered, const DeviceDescriptor& wanted, const std::vector<ir::ValueId>& constants = {});
    ~Executable();

    /// A run's memory and kernels. They are kept when the pointer is dropped, so a warm call allocates neither.
    std::shared_ptr<Execution> Begin();

    /// Whether the backward phase reads that input, which must then stay as it is until it has run.
    bool BackwardReads(size_t input) const { return plan.buffers[program.inputs[input]].readByBackward; }
    /// Whether an output may be given an input's memory.
    bool CanWriteOver(size_t output, size_t input) const;

    ir::Program program;
    compiler::Placements placements;
    std::vector<compiler::Fold> folds;
    compiler::BufferPlan plan;
    /// Where it runs. The reference back end has only the CPU.
    DeviceDescriptor device = DeviceDescriptor::CPUDevice();
    backend::Gpu* gpu = nullptr;
    const backend::Backend* backEnd = nullptr;
    std::vector<size_t> outputInstructions;
    detail::Edges dependencies;
    detail::Edges requirementsOfSymbol;
    detail::Edges symbolsOfRequirement;

private:
    void Recycle(std::unique_ptr<Execution> finished);

    detail::Mutex m_idleMutex;
    std::vector<std::unique_ptr<Execution>> m_idle;
};

}  // namespace CNTK::runtime
