#include "runtime/executable.h"

#include <atomic>
#include <cstdio>

#include "cntk/settings.h"
#include "compiler/passes/passes.h"
#include "runtime/execution.h"

namespace CNTK {
namespace {

std::atomic<size_t> g_compiledPrograms = 0;

compiler::Placements Optimize(ir::Program& program, const CompilerOptions& options) {
    using namespace compiler;
    const auto verify = [&] {
        if (GetCheckedMode()) ir::Verify(program);
    };
    verify();
    Simplify(program, options.mergeDuplicates);
    RemoveDeadCode(program);
    verify();
    FindLoops(program);
    if (options.fuseAddends) FuseAddends(program);
    if (options.fuseMaps) SinkIntoLoops(program);
    verify();
    compiler::Placements placements = AssignStrides(program, options.keepChannelsLast);
    Schedule(program);
    verify();
    if (options.fuseMaps) {
        FuseMaps(program, placements);
        Schedule(program);
        verify();
    }
    return placements;
}

}  // namespace

size_t CompiledProgramCount() { return g_compiledPrograms; }

namespace runtime {

Executable::Executable(ir::Program lowered, const DeviceDescriptor& wanted, std::vector<ir::ValueId> steadyInputs)
    : program(std::move(lowered)) {
    const CompilerOptions options = GetCompilerOptions();
    placements = Optimize(program, options);
    steady = compiler::FindSteadyPart(program, placements, std::move(steadyInputs));
    plan = compiler::PlanBuffers(program, placements, steady.results, options.shareBuffers);
    if (!options.referenceBackEnd) device = wanted;
    backEnd = gpu = backend::GpuOf(device);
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
    if (const std::scoped_lock lock(m_poolMutex); !m_pool.empty()) {
        execution = std::move(m_pool.back());
        m_pool.pop_back();
    }
    if (!execution) execution = std::make_unique<Execution>(*this);
    execution->Start();
    return {execution.release(), [self = shared_from_this()](Execution* finished) {
                finished->Reset();
                const std::scoped_lock lock(self->m_poolMutex);
                self->m_pool.emplace_back(finished);
            }};
}

bool Executable::CanWriteOver(size_t output, size_t input) const {
    return compiler::CanOverwrite(program, placements, plan,
                                  program.instructions[outputInstructions[output]].operands[0], program.inputs[input]);
}

}  // namespace runtime
}  // namespace CNTK
