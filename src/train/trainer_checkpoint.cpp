// The members of Trainer that save and restore, in CNTK's layout.
#include <algorithm>

#include "cntk/ops/reductions.h"
#include "cntk/ops/structure.h"
#include "cntk/trainer.h"
#include "serialize/records.h"
#include "train/carried_steps.h"
#include "train/checkpoint_files.h"
#include "train/learner_group.h"
#include "train/rule_learner.h"
#include "train/worker_state.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

constexpr const wchar_t* kVersion = L"Version";
constexpr const wchar_t* kLearners = L"Learners";
constexpr const wchar_t* kExternal = L"ExternalState";
constexpr const wchar_t* kWorkers = L"DistributedState";

// What CNTK lists after a criterion: its sum or, if it has no dynamic axes, the variable that counts its samples.
Variable Companion(const Criterion& criterion, const wchar_t* sumName) {
    if (criterion.Output().DynamicAxes().empty()) return criterion.Counted();
    return ReduceSum(criterion.Output(), Axis::AllAxes(), sumName);
}

// The other workers wait for the main one, and throw if it does rather than go on without it.
void OnMainWorker(DistributedCommunicator& communicator, const std::wstring& path, const std::function<void()>& save) {
    std::exception_ptr failure;
    try {
        if (communicator.CurrentWorker().IsMain()) save();
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    const NDArrayViewPtr failures = ScalarArray(failure ? 1 : 0);
    communicator.AggregateInPlace({failures}, communicator.Workers());
    if (failure) std::rethrow_exception(failure);
    if (failures->AsScalar<double>() > 0) Fail("Cannot save '{}': it failed on the main worker.", Utf8(path));
}

void RequireRestorable(const std::vector<LearnerPtr>& learners, const std::vector<DictionaryValue>& checkpoints) {
    if (checkpoints.size() != learners.size())
        Fail("it is of {} learners, but the trainer has {}.", checkpoints.size(), learners.size());
    for (size_t i = 0; i < learners.size(); ++i)
        if (const auto* builtIn = dynamic_cast<const RuleLearner*>(learners[i].get()))
            builtIn->RequireRestorable(checkpoints[i].Value<Dictionary>());
}

// A worker that the saving job lacked takes the main worker's state.
Dictionary RestoreWorker(const Record& state, size_t rank, const Function& graph) {
    const std::wstring key = std::to_wstring(rank);
    if (!state.Has(kVersion)) {
        const Record byRank = state.Inner(kExternal);
        return byRank.Get<Dictionary>(byRank.Has(key) ? key : L"0");
    }
    const Record byRank = state.Inner(kWorkers);
    if (rank == 0 || !byRank.Has(key)) return state.Get<Dictionary>(kExternal);
    return RestoreWorkerState(byRank.Get<Dictionary>(key), graph);
}

}  // namespace

// Restoring compares outputs, so these are exactly CNTK's, whatever training itself computes.
FunctionPtr Trainer::StoredGraph() const {
    std::vector<Variable> roots = m_model ? m_model->Outputs() : std::vector<Variable>();
    roots.push_back(m_loss->Output());
    const Variable lossCompanion = Companion(*m_loss, L"aggregateLoss");
    if (std::ranges::find(roots, lossCompanion) == roots.end()) roots.push_back(lossCompanion);
    if (m_metric) roots.insert(roots.end(), {m_metric->Output(), Companion(*m_metric, L"aggregateEvalMetric")});
    return Combine(roots);
}

void Trainer::SaveCheckpoint(const std::wstring& path, Dictionary externalState) {
    // The learners come first, since a distributed one may synchronise the parameters.
    std::vector<DictionaryValue> learners;
    for (const LearnerPtr& learner : ParameterLearners()) learners.emplace_back(learner->CreateCheckpoint());
    const DistributedCommunicatorPtr communicator = m_learners->Communicator();

    Dictionary state;
    state[kVersion] = size_t{1};
    state[kLearners] = std::move(learners);
    state[kWorkers] = communicator ? GatherWorkerStates(*communicator, *m_trainingGraph, externalState) : Dictionary();
    state[kExternal] = std::move(externalState);
    SaveCarriedSteps(*m_trainingGraph, state);
    const auto save = [&] { WriteCheckpoint(path, StoredGraph()->Serialize(), std::move(state)); };
    communicator ? OnMainWorker(*communicator, path, save) : save();
}

Dictionary Trainer::RestoreFromCheckpoint(const std::wstring& path) {
    const Dictionary stored = ReadCheckpointState(path);
    const Record state(stored);
    const auto context = [&] { return fmt::format("Cannot restore '{}.ckp'", Utf8(path)); };
    const std::vector<LearnerPtr>& learners = ParameterLearners();
    const auto checkpoints = [&]() -> const auto& { return state.Get<std::vector<DictionaryValue>>(kLearners); };

    // Checking first means that a checkpoint of another trainer leaves this one as it was.
    const auto check = [&] {
        RequireRestorable(learners, checkpoints());
        state.Inner(kExternal);
    };
    WithContext(check, context);
    StoredGraph()->Restore(path);

    const auto restore = [&] {
        for (size_t i = 0; i < learners.size(); ++i)
            learners[i]->RestoreFromCheckpoint(checkpoints()[i].Value<Dictionary>());
        RestoreCarriedSteps(*m_trainingGraph, stored);
        const DistributedCommunicatorPtr communicator = m_learners->Communicator();
        if (!communicator) return state.Get<Dictionary>(kExternal);
        return RestoreWorker(state, communicator->CurrentWorker().m_globalRank, *m_trainingGraph);
    };
    return WithContext(restore, context);
}

}  // namespace CNTK
