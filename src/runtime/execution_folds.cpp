// Brings the folded constants up to date before a run. Nearly always they are, and this only finds their addresses.
#include <algorithm>

#include "backend/parallel.h"
#include "runtime/execution.h"

namespace CNTK::runtime {

using namespace ir;

Execution::FoldState Execution::MakeFoldState(const compiler::Fold& fold) const {
    // What Backward reads must stay as this run's Forward saw it, even if the weights change and another run follows.
    const char* backEnd = m_executable.backEnd == &backend::ReferenceBackend() ? "reference\n" : "";
    FoldState state{backend::DerivedWeights(fold.isReadByBackward ? "" : backEnd + fold.recipe, m_executable.gpu)};

    constexpr Index kAlignment = 256;  // As a GPU's libraries want.
    for (const ValueId result : fold.results) {
        const Type& type = m_program.TypeOf(result);
        const Index bytes = (Product(type.shape) * SizeOf(type.element)).Constant();
        state.offsets.push_back(state.offsets.back() + backend::DivideUp(bytes, kAlignment) * kAlignment);
    }
    return state;
}

void Execution::RunFold(const compiler::Fold& fold, FoldState& state) {
    state.sources.clear();
    for (const ValueId source : fold.sources) state.sources.push_back({m_addresses[source], m_versions[source]});
    state.results.Select(state.sources, {});

    const auto place = [&](std::byte* memory, detail::Version version) {
        for (size_t i = 0; i < fold.results.size(); ++i) {
            m_addresses[fold.results[i]] = memory + state.offsets[i];
            m_versions[fold.results[i]] = version;
        }
    };
    std::byte* memory = state.results.Get(state.offsets.back(), [&](std::byte* fresh) {
        place(fresh, detail::kVolatile);
        for (const size_t index : fold.instructions)
            RunTogether({&*std::ranges::lower_bound(m_tasks, index, {}, &Task::index), 1});
    });
    place(memory, state.results.Version());
}

}  // namespace CNTK::runtime
