#include "runtime/executable.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "cntk/settings.h"
#include "compiler/passes/passes.h"
#include "core/immortal.h"
#include "core/platform/threads.h"
#include "runtime/execution.h"

namespace CNTK {
namespace {

std::atomic<size_t> g_compiledPrograms = 0;

compiler::Placements Optimize(ir::Program& program, const CompilerOptions& options, const backend::Gpu* gpu,
                              const std::vector<ir::ValueId>& constants) {
    using namespace compiler;
    const bool isForCpu = gpu == nullptr && !options.referenceBackEnd;
    const auto verify = [&] {
        if (GetCheckedMode()) ir::Verify(program);
    };
    if (GetCheckedMode() || program.isImported) ir::Verify(program);
    Simplify(program);
    if (isForCpu) KeepWeightsNarrow(program);
    if (options.mergeDuplicates) EliminateCommonSubexpressions(program);
    RemoveDeadCode(program);
    verify();
    FindLoops(program);
    if (options.fuseAddends) FuseAddends(program);
    if (options.fuseMaps) SinkIntoLoops(program);
    verify();
    compiler::Placements placements =
        AssignStrides(program, options.keepChannelsLast, gpu == nullptr || gpu->PrefersChannelsLast(program));
    Schedule(program);
    verify();
    if (options.fuseMaps) {
        FuseMaps(program, placements);
        Schedule(program);
        Rematerialize(program, placements);
        verify();
    }
    if (isForCpu && options.fuseAddends) {
        FuseProducts(program, placements, constants);
        Schedule(program);
        verify();
    }
    return placements;
}

}  // namespace

size_t CompiledProgramCount() { return g_compiledPrograms; }

namespace runtime {

Executable::Executable(ir::Program lowered, const DeviceDescriptor& wanted, const std::vector<ir::ValueId>& constants)
    : program(std::move(lowered)) {
    const CompilerOptions options = GetCompilerOptions();
    if (!options.referenceBackEnd) device = wanted;
    backEnd = gpu = backend::GpuOf(device);
    placements = Optimize(program, options, gpu, constants);
    folds = compiler::FoldConstants(program, placements, constants);
    std::vector<ir::ValueId> folded;
    for (const compiler::Fold& fold : folds) folded.insert(folded.end(), fold.results.begin(), fold.results.end());
    plan = compiler::PlanBuffers(program, placements, folded, options.shareBuffers);
    if (gpu == nullptr) backEnd = options.referenceBackEnd ? &backend::ReferenceBackend() : &backend::CpuBackend();
    dependencies = program.Dependencies(true);

    outputInstructions.resize(program.outputCount);
    for (size_t index = 0; index < program.instructions.size(); ++index)
        if (const auto* output = std::get_if<ir::OutputOp>(&program.instructions[index].op))
            outputInstructions[output->index] = index;

    requirementsOfSymbol.resize(program.SymbolCount());
    for (const ir::Requirement& requirement : program.requirements) {
        std::vector<size_t> symbols;
        requirement.actual.AppendSymbols(symbols);
        requirement.wanted.AppendSymbols(symbols);
        for (const size_t symbol : symbols) requirementsOfSymbol[symbol].push_back(symbolsOfRequirement.size());
        symbolsOfRequirement.push_back(std::move(symbols));
    }

    if (options.printPrograms) std::fputs(ir::Print(program).c_str(), stderr);
    ++g_compiledPrograms;
}

Executable::~Executable() = default;

std::shared_ptr<Execution> Executable::Begin() {
    std::unique_ptr<Execution> execution;
    if (const std::scoped_lock lock(m_idleMutex); !m_idle.empty()) {
        execution = std::move(m_idle.back());
        m_idle.pop_back();
    }
    if (!execution) execution = std::make_unique<Execution>(*this);
    execution->Start();
    return {execution.release(),
            [self = shared_from_this()](Execution* finished) { self->Recycle(std::unique_ptr<Execution>(finished)); }};
}

// A burst of callers, or of states kept for Backward, must not leave all its memory behind.
void Executable::Recycle(std::unique_ptr<Execution> finished) {
    const size_t maxIdle = detail::Immortal([] { return std::max(16, 2 * platform::UsableProcessors()); });
    finished->Reset();
    const std::scoped_lock lock(m_idleMutex);
    if (m_idle.size() < maxIdle) m_idle.push_back(std::move(finished));
}

bool Executable::CanWriteOver(size_t output, size_t input) const {
    return compiler::CanOverwrite(program, placements, plan,
                                  program.instructions[outputInstructions[output]].operands[0], program.inputs[input]);
}

}  // namespace runtime
}  // namespace CNTK
