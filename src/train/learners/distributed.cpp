// The base classes of distributed training.
#include "cntk/distributed.h"

#include "core/error.h"

namespace CNTK {

using namespace detail;

namespace {

constexpr const wchar_t* kLocalLearner = L"localLearners";
constexpr const wchar_t* kTotalSamples = L"totalNumberOfSamplesSeen";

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
    m_learner->RestoreFromCheckpoint(checkpoint[kLocalLearner].Value<Dictionary>());
    m_sampleCount = samples;
    m_minibatchCount = m_learner->TotalNumberOfMinibatchesSeen();
    m_sweepCount = m_learner->TotalNumberOfSweepsSeen();
}

}  // namespace CNTK
