// The members of Trainer that save and restore, in CNTK's layout.
#include <algorithm>

#include "cntk/ops/reductions.h"
#include "cntk/ops/structure.h"
#include "cntk/trainer.h"
#include "graph/user_code.h"
#include "graph/variable_fields.h"
#include "graph/walk.h"
#include "serialize/model/records.h"
#include "train/checkpoint/carried_steps.h"
#include "train/checkpoint/checkpoint_files.h"
#include "train/checkpoint/random_streams.h"
#include "train/checkpoint/worker_state.h"
#include "train/learners/built_in.h"
#include "train/learners/learner_group.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

// What CNTK lists after a criterion: its sum or, if it has no dynamic axes, the variable that counts its samples.
Variable Companion(const Criterion& criterion, const wchar_t* sumName) {
    if (criterion.Output().DynamicAxes().empty()) return criterion.Counted();
    return ReduceSum(criterion.Output(), Axis::AllAxes(), sumName);
}

// The other workers wait for the main one, and throw if it does rather than go on without it.
void OnMainWorker(DistributedCommunicator& communicator, const std::wstring& path, const std::function<void()>& save) {
    const auto anyFailed = [&](bool thisFailed) {
        const NDArrayViewPtr failures = ScalarArray(thisFailed ? 1 : 0);
        communicator.AggregateInPlace({failures}, communicator.Workers());
        return failures->AsScalar<double>() > 0;
    };
    try {
        if (communicator.CurrentWorker().IsMain()) save();
    } catch (...) {
        anyFailed(true);
        throw;
    }
    if (anyFailed(false)) Fail("Cannot save '{}': it failed on the main worker.", Utf8(path));
}

std::vector<DictionaryValue> CheckpointsOf(const std::vector<LearnerPtr>& learners) {
    std::vector<DictionaryValue> checkpoints;
    checkpoints.reserve(learners.size());
    for (const LearnerPtr& learner : learners) checkpoints.emplace_back(learner->CreateCheckpoint());
    return checkpoints;
}

// A copy of all that Function::Restore overwrites.
class GraphSnapshot {
public:
    explicit GraphSnapshot(const Function& graph) : m_graph(graph), m_streams(RandomStreamsOf(graph)) {
        for (const Variable& leaf : WalkGraph(graph).leaves)
            if (IsStored(leaf) && !leaf.GetValue()->IsReadOnly())
                m_values.emplace_back(leaf, leaf.GetValue()->DeepClone(DeviceDescriptor::CPUDevice()));
    }

    void PutBack() const {
        for (const auto& [leaf, value] : m_values) {
            leaf.GetValue()->CopyFrom(*value);
            RecordUpdate(leaf);
        }
        RestoreRandomStreams(m_graph, m_streams);
    }

private:
    const Function& m_graph;
    Dictionary m_streams;
    std::vector<std::pair<Variable, NDArrayViewPtr>> m_values;
};

// Restores what the graph holds beyond its file, and returns the caller's state. A worker that the saving job lacked
// takes the main worker's. The carried steps come last, since nothing would put them back.
Dictionary RestoreOwnState(const Dictionary& stored, const DistributedCommunicatorPtr& communicator,
                           const Function& graph) {
    const Record state(stored);
    const std::wstring main = L"0";
    const std::wstring rank = communicator ? std::to_wstring(communicator->CurrentWorker().m_globalRank) : main;
    if (rank != main && state.Has(kVersion) && state.Inner(kWorkers).Has(rank))
        return RestoreWorkerState(state.Inner(kWorkers).Get<Dictionary>(rank), graph);

    const Dictionary* external = &state.Get<Dictionary>(kExternalState);
    // Before there were versions, this entry listed every worker's state.
    if (communicator && !state.Has(kVersion))
        external = &Record(*external).Get<Dictionary>(external->Contains(rank) ? rank : main);
    RestoreCarriedSteps(graph, stored);
    return *external;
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
    std::vector<DictionaryValue> learners = CheckpointsOf(ParameterLearners());
    const DistributedCommunicatorPtr communicator = m_learners->Communicator();

    Dictionary state;
    state[kVersion] = size_t{1};
    state[kLearners] = std::move(learners);
    state[kWorkers] = communicator ? GatherWorkerStates(*communicator, *m_trainingGraph, externalState) : Dictionary();
    state[kExternalState] = std::move(externalState);
    SaveCarriedSteps(*m_trainingGraph, state);
    const auto save = [&] { WriteCheckpoint(path, StoredGraph()->Serialize(), std::move(state)); };
    communicator ? OnMainWorker(*communicator, path, save) : save();
}

Dictionary Trainer::RestoreFromCheckpoint(const std::wstring& path) {
    const Dictionary stored = ReadCheckpointState(path);
    const Record state(stored);
    const std::vector<LearnerPtr>& learners = ParameterLearners();
    const FunctionPtr graph = StoredGraph();

    // Only by trying can a learner tell whether a checkpoint fits it, so we keep a way back.
    const std::vector<DictionaryValue> learnersBefore = CheckpointsOf(learners);
    const GraphSnapshot graphBefore(*graph);
    graph->Restore(path);
    size_t restored = 0;
    const auto restore = [&] {
        // After the graph has been read, in case another process has just replaced it.
        RequireWholePair(path, stored);
        const auto& checkpoints = state.Get<std::vector<DictionaryValue>>(kLearners);
        if (checkpoints.size() != learners.size())
            Fail("it is of {} learners, but the trainer has {}.", checkpoints.size(), learners.size());
        for (; restored < learners.size(); ++restored)
            RestoreLearner(*learners[restored], checkpoints[restored].Value<Dictionary>());
        return RestoreOwnState(stored, m_learners->Communicator(), *m_trainingGraph);
    };
    try {
        return WithContextOnOurErrors(restore, [&] { return fmt::format("Cannot restore '{}.ckp'", Utf8(path)); });
    } catch (...) {
        graphBefore.PutBack();
        for (size_t i = 0; i < restored; ++i) learners[i]->RestoreFromCheckpoint(learnersBefore[i].Value<Dictionary>());
        throw;
    }
}

}  // namespace CNTK
