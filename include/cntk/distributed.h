// Training on many processes: communicators, and learners that use them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cntk/learner.h"

namespace CNTK {

/// One process of a job.
struct DistributedWorkerDescriptor {
    size_t m_globalRank;    ///< From 0.
    std::wstring m_hostId;  ///< The machine that it runs on.

    /// Whether this is the worker that writes checkpoints.
    bool IsMain() const { return m_globalRank == 0; }
};

/// Compares ranks.
inline bool operator==(const DistributedWorkerDescriptor& left, const DistributedWorkerDescriptor& right) {
    return left.m_globalRank == right.m_globalRank;
}

}  // namespace CNTK

namespace std {

template <>
struct hash<CNTK::DistributedWorkerDescriptor> {
    size_t operator()(const CNTK::DistributedWorkerDescriptor& worker) const noexcept { return worker.m_globalRank; }
};

}  // namespace std

namespace CNTK {

class DistributedCommunicator;
class DistributedLearner;
class QuantizedDistributedCommunicator;

using DistributedCommunicatorPtr = std::shared_ptr<DistributedCommunicator>;
using DistributedLearnerPtr = std::shared_ptr<DistributedLearner>;
using QuantizedDistributedCommunicatorPtr = std::shared_ptr<QuantizedDistributedCommunicator>;

/// Exchanges data between workers. All of them must make the same calls in the same order; `to` names those that
/// receive the result.
class CNTK_API DistributedCommunicator {
public:
    using WorkerSet = std::unordered_set<DistributedWorkerDescriptor>;

    DistributedCommunicator(const DistributedCommunicator&) = delete;
    DistributedCommunicator& operator=(const DistributedCommunicator&) = delete;
    virtual ~DistributedCommunicator();

    /// Everyone, and this process.
    virtual const WorkerSet& Workers() const = 0;
    virtual const DistributedWorkerDescriptor& CurrentWorker() const = 0;
    /// A communicator among some of the workers.
    virtual DistributedCommunicatorPtr SubGroup(const WorkerSet& workers) const = 0;

    /// Joins each value with its counterparts, in the order of rank.
    virtual void Concatenate(const std::vector<ValuePtr>& values, std::vector<ValuePtr>& joined,
                             const WorkerSet& to) = 0;
    virtual void Concatenate(const std::vector<NDArrayViewPtr>& values, std::vector<NDArrayViewPtr>& joined,
                             const WorkerSet& to) = 0;
    /// Collects a dictionary from each worker, in the order of rank.
    virtual void Gather(const Dictionary& mine, std::vector<DictionaryPtr>& all, const WorkerSet& to) = 0;

    /// Sums each array with its counterparts.
    virtual void Aggregate(const std::vector<NDArrayViewPtr>& values, std::vector<NDArrayViewPtr>& sums,
                           const WorkerSet& to) = 0;
    virtual void AggregateInPlace(const std::vector<NDArrayViewPtr>& values, const WorkerSet& to) = 0;
    /// The same for SparseBlockCol arrays. The base class throws `std::logic_error`.
    virtual void AllReduceSparseBlockColumn(std::vector<NDArrayViewPtr>& values);

    /// Waits for everyone to arrive.
    virtual void Barrier() = 0;
    /// Ends this process's part in the job. Call it before exiting.
    static void Finalize();

protected:
    DistributedCommunicator() = default;
};

/// A communicator that can also sum with a few bits per element.
class CNTK_API QuantizedDistributedCommunicator : public DistributedCommunicator {
public:
    /// Sums approximately. What rounding loses is kept in the residues, and added to the next call's values.
    virtual void QuantizedAggregate(const std::vector<NDArrayViewPtr>& values,
                                    const std::vector<NDArrayViewPtr>& residues,
                                    const std::vector<NDArrayViewPtr>& stripeResidues,
                                    std::vector<NDArrayViewPtr>& sums, std::vector<NDArrayViewPtr>& newResidues,
                                    std::vector<NDArrayViewPtr>& newStripeResidues, const WorkerSet& to) = 0;
    virtual void QuantizedAggregateInPlace(std::vector<NDArrayViewPtr>& values, std::vector<NDArrayViewPtr>& residues,
                                           std::vector<NDArrayViewPtr>& stripeResidues, const WorkerSet& to) = 0;

protected:
    QuantizedDistributedCommunicator() = default;
};

/// A minibatch as one worker saw it. A learner that sums over the workers replaces the figures with the totals.
struct MinibatchInfo {
    bool atEndOfData;        ///< This worker's data has run out.
    bool atEndOfSweep;       ///< The minibatch completes a pass over the data.
    size_t numberOfSamples;  ///< What the gradients, the loss and the metric are sums over.
    /// A Trainer gives Double scalars on the CPU, which are zero if there is no data or no metric. Others may give
    /// null.
    NDArrayViewPtr trainingLossValue, evalCriterionValue;

    bool IsEmpty() const { return numberOfSamples == 0; }
};

/// Wraps a learner, and keeps its parameters in step with those of other workers.
class CNTK_API DistributedLearner : public Learner {
public:
    DistributedLearner(const DistributedLearner&) = delete;
    DistributedLearner& operator=(const DistributedLearner&) = delete;
    ~DistributedLearner() override;

    /// Takes one step, and advances this learner's own counts. A worker without data calls it too, with null
    /// gradients. False means that learning has ended for everyone.
    virtual bool Update(std::unordered_map<Parameter, NDArrayViewPtr>& gradients, MinibatchInfo& minibatch) = 0;
    /// The same, with no loss or metric.
    bool Update(std::unordered_map<Parameter, NDArrayViewPtr>& gradients, size_t samples, bool sweepEnd) override;

    /// Before the first step, the first after the warm-up and the first after a restore, gives every worker the main
    /// one's parameters and counts, and the wrapped learner's state if that is a built-in one. Says whether it did.
    /// All workers call it at every step: a Trainer does so before it computes the gradients.
    bool AlignWorkers();

    /// These go to the wrapped learner.
    double LearningRate() const override { return m_learner->LearningRate(); }
    void ResetLearningRate(const LearningRateSchedule& schedule) override { m_learner->ResetLearningRate(schedule); }
    void ResetSmoothedGradients() override { m_learner->ResetSmoothedGradients(); }
    void SetNeedToUpdateMasterParameter() override { m_learner->SetNeedToUpdateMasterParameter(); }
    void AddProgressWriters(const std::vector<ProgressWriterPtr>& writers) override;

    /// The wrapped learner's state, and this one's counts. Every worker must call them.
    Dictionary CreateCheckpoint() override;
    void RestoreFromCheckpoint(const Dictionary& checkpoint) override;

    /// What it exchanges data through.
    virtual DistributedCommunicatorPtr GetCommunicator() const { return m_communicator; }
    /// How many samples each worker trains on alone, and on the same data, before they share the work.
    virtual size_t ParallelizationAfter() { return m_distributeAfterSamples; }
    /// What a TrainingSession multiplies its minibatch size by, after that.
    virtual size_t MinibatchSizeScaleFactor() { return 1; }

    /// Before a summary, turns sums of the loss and the metric into means over the workers, if they are local.
    virtual void DoAggregateMetricsIfNeeded(NDArrayViewPtr& /*loss*/, NDArrayViewPtr& /*metric*/) {}
    /// Of several learners in one Trainer, marks the one whose loss, metric and sample count are reported.
    void SetAsMetricAggregator() { m_metricAggregator = true; }
    bool IsMetricAggregator() const { return m_metricAggregator; }

protected:
    /// Neither pointer may be null.
    DistributedLearner(DistributedCommunicatorPtr communicator, LearnerPtr learner, size_t distributeAfterSamples);

    const LearnerPtr m_learner;
    const DistributedCommunicatorPtr m_communicator;
    const size_t m_distributeAfterSamples;
    bool m_metricAggregator = false;

private:
    enum class Stage : unsigned char { None, WarmUp, Distributed };

    Stage CurrentStage() const { return m_sampleCount < m_distributeAfterSamples ? Stage::WarmUp : Stage::Distributed; }

    Stage m_alignedIn = Stage::None;
};

namespace Internal {

/// The default for MPICommunicator's `packThresholdBytes`. It starts as 32 MiB.
CNTK_API void SetMPIPackThreshold(size_t bytes);
CNTK_API size_t GetMPIPackThreshold();
/// Whether data-parallel learners exchange sparse gradients as they are, or make them dense. It starts true.
CNTK_API void UseSparseGradientAggregationInDataParallelSGD(bool enabled);
CNTK_API bool ShouldUseSparseGradientAggregationInDataParallelSGD();

}  // namespace Internal

/// A communicator among the processes that `mpirun` started. Arrays below the threshold travel together.
CNTK_API DistributedCommunicatorPtr MPICommunicator(size_t packThresholdBytes = Internal::GetMPIPackThreshold(),
                                                    bool useFloat16AllReduce = false);
/// One that can also sum with `bits` bits per element.
CNTK_API QuantizedDistributedCommunicatorPtr QuantizedMPICommunicator(bool zeroThresholdFor1Bit,
                                                                      bool useQuantizationForSelfStripe, size_t bits);

/// Sums the workers' gradients at each step, so that they train as one worker would on the joined minibatch.
CNTK_API DistributedLearnerPtr CreateDataParallelDistributedLearner(DistributedCommunicatorPtr communicator,
                                                                    LearnerPtr learner, size_t distributeAfterSamples,
                                                                    bool useAsyncBufferedParameterUpdate = false);
/// The same, with quantized gradients.
CNTK_API DistributedLearnerPtr CreateQuantizedDataParallelDistributedLearner(
    QuantizedDistributedCommunicatorPtr communicator, LearnerPtr learner, size_t distributeAfterSamples,
    bool useAsyncBufferedParameterUpdate = false);

/// Lets each worker train alone on its share of `blockSize` samples, and then merges their progress with momentum.
CNTK_API DistributedLearnerPtr CreateBlockMomentumDistributedLearner(
    DistributedCommunicatorPtr communicator, LearnerPtr learner, size_t distributeAfterSamples, size_t blockSize,
    double blockMomentumAsTimeConstant, bool useNesterovMomentum = true, bool resetSGDMomentumAfterAggregation = true,
    double blockLearningRate = 1);
/// The same, with a momentum of 1 - 1 / workers per block.
CNTK_API DistributedLearnerPtr CreateBlockMomentumDistributedLearner(DistributedCommunicatorPtr communicator,
                                                                     LearnerPtr learner, size_t distributeAfterSamples,
                                                                     size_t blockSize, bool useNesterovMomentum = true,
                                                                     bool resetSGDMomentumAfterAggregation = true,
                                                                     double blockLearningRate = 1);

}  // namespace CNTK
