// The base classes of distributed training.
#include "cntk/distributed.h"

#include <algorithm>

#include "core/error.h"
#include "train/learners/broadcast.h"
#include "train/learners/built_in.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

constexpr const wchar_t* kLocalLearner = L"localLearners";
constexpr const wchar_t* kTotalSamples = L"totalNumberOfSamplesSeen";
constexpr const wchar_t* kTotalMinibatches = L"minibatches";
constexpr const wchar_t* kTotalSweeps = L"sweeps";

const Learner& Wrapped(const LearnerPtr& learner) {
    if (!learner) Reject("DistributedLearner: the learner to wrap is null.");
    return *learner;
}

}  // namespace

DistributedCommunicator::~DistributedCommunicator() = default;

void DistributedCommunicator::AllReduceSparseBlockColumn(std::vector<NDArrayViewPtr>& /*values*/) {
    Throw<std::logic_error>("DistributedCommunicator: this one cannot sum sparse arrays.");
}

DistributedLearner::DistributedLearner(DistributedCommunicatorPtr communicator, LearnerPtr learner,
                                       size_t distributeAfterSamples)
    : Learner(Wrapped(learner).Parameters(), Wrapped(learner).GetLearningRateSchedule()),
      m_learner(std::move(learner)),
      m_communicator(std::move(communicator)),
      m_distributeAfterSamples(distributeAfterSamples) {
    if (!m_communicator) Reject("DistributedLearner: the communicator is null.");
}

DistributedLearner::~DistributedLearner() = default;

bool DistributedLearner::Update(std::unordered_map<Parameter, NDArrayViewPtr>& gradients, size_t samples,
                                bool sweepEnd) {
    MinibatchInfo minibatch = {.atEndOfData = false, .atEndOfSweep = sweepEnd, .numberOfSamples = samples};
    return Update(gradients, minibatch);
}

// The warm-up parts the workers again, since each has dropout masks of its own. Their momenta then differ too, and
// would move equal weights apart.
bool DistributedLearner::AlignWorkers() {
    if (m_alignedIn == CurrentStage() || m_communicator->Workers().size() == 1) return false;
    // The first minibatch may still have to settle a shape.
    if (std::ranges::any_of(m_parameters, [](const Parameter& each) { return each.Shape().HasUnboundDimension(); }))
        return false;

    BroadcastValues(*m_communicator, {m_parameters.begin(), m_parameters.end()});
    const Dictionary sent = BroadcastDictionary(*m_communicator, [&] {
        Dictionary state;
        state.Add(kTotalSamples, m_sampleCount, kTotalMinibatches, m_minibatchCount, kTotalSweeps, m_sweepCount);
        if (IsBuiltIn(*m_learner)) state[kLocalLearner] = m_learner->CreateCheckpoint();
        return state;
    });
    if (!IsSender(*m_communicator) && sent.Contains(kLocalLearner)) {
        const LearningRateSchedule ownRate = m_learner->GetLearningRateSchedule();
        m_learner->RestoreFromCheckpoint(sent[kLocalLearner].Value<Dictionary>());
        m_learner->SetLearningRateSchedule(ownRate);
    }
    m_sampleCount = sent[kTotalSamples].Value<size_t>();
    m_minibatchCount = sent[kTotalMinibatches].Value<size_t>();
    m_sweepCount = sent[kTotalSweeps].Value<size_t>();
    m_alignedIn = CurrentStage();
    return true;
}

void DistributedLearner::AddProgressWriters(const std::vector<ProgressWriterPtr>& writers) {
    Learner::AddProgressWriters(writers);
    m_learner->AddProgressWriters(writers);
}

Dictionary DistributedLearner::CreateCheckpoint() {
    Dictionary checkpoint;
    checkpoint[kLocalLearner] = m_learner->CreateCheckpoint();
    checkpoint[kTotalSamples] = m_sampleCount;
    return checkpoint;
}

void DistributedLearner::RestoreFromCheckpoint(const Dictionary& checkpoint) {
    const size_t samples = checkpoint[kTotalSamples].Value<size_t>();
    RestoreLearner(*m_learner, checkpoint[kLocalLearner].Value<Dictionary>());
    m_alignedIn = Stage::None;
    m_sampleCount = samples;
    m_minibatchCount = m_learner->TotalNumberOfMinibatchesSeen();
    m_sweepCount = m_learner->TotalNumberOfSweepsSeen();
}

}  // namespace CNTK
