// The learners that sum gradients at every step, exactly or quantized.
#include <atomic>

#include "core/error.h"
#include "distributed/numbers.h"
#include "distributed/tally.h"
#include "graph/variable_fields.h"
#include "train/learners/built_in.h"

namespace CNTK {

using namespace detail;
using namespace distributed;

namespace {

using Arrays = std::vector<NDArrayViewPtr>;
using Gradients = std::unordered_map<Parameter, NDArrayViewPtr>;

std::atomic<bool> sparseAggregation = true;

/// A gradient in the format in which it is summed. A worker without data has none, and adds zeros.
NDArrayViewPtr TermFor(const Parameter& parameter, const NDArrayViewPtr& gradient, StorageFormat format) {
    if (gradient && gradient->GetStorageFormat() == format && !gradient->IsReadOnly()) return gradient;
    const auto term =
        std::make_shared<NDArrayView>(parameter.GetDataType(), format, parameter.Shape(), parameter.Value()->Device());
    if (gradient) term->CopyFrom(*gradient);
    return term;
}

class DataParallelLearner : public DistributedLearner, public train::BuiltInLearner {
public:
    DataParallelLearner(DistributedCommunicatorPtr communicator, LearnerPtr learner, size_t distributeAfterSamples,
                        bool asynchronous)
        : DistributedLearner(std::move(communicator), std::move(learner), distributeAfterSamples) {
        if (asynchronous) Throw<std::logic_error>("DistributedLearner: asynchronous updates are not supported.");
    }

    bool Update(Gradients& gradients, MinibatchInfo& minibatch) override {
        AlignWorkers();
        Gradients sums;
        for (const Parameter& parameter : m_parameters) {
            const auto found = gradients.find(parameter);
            if (!minibatch.IsEmpty() && (found == gradients.end() || !found->second))
                Reject("DistributedLearner: there is no gradient for {}.", Describe(parameter));
            sums[parameter] = minibatch.IsEmpty() ? nullptr : found->second;
        }
        if (m_sampleCount >= m_distributeAfterSamples) {
            const std::vector<bool> anyDense = SumFigures(minibatch, sums);
            if (!minibatch.IsEmpty()) SumGradients(sums, anyDense);
        }
        if (minibatch.IsEmpty()) return false;

        const bool updated = m_learner->Update(sums, minibatch.numberOfSamples, minibatch.atEndOfSweep);
        m_sampleCount += minibatch.numberOfSamples;
        m_sweepCount += minibatch.atEndOfSweep ? 1 : 0;
        ++m_minibatchCount;
        return updated;
    }

private:
    /// Turns the minibatch's figures into totals, and says for each parameter whether any worker's gradient is dense.
    std::vector<bool> SumFigures(MinibatchInfo& minibatch, const Gradients& gradients) {
        enum { kSamples, kSweepEnds, kLoss, kMetric, kFirstParameter };
        std::vector<double> totals = {static_cast<double>(minibatch.numberOfSamples), minibatch.atEndOfSweep ? 1.0 : 0,
                                      FigureOf(minibatch.trainingLossValue), FigureOf(minibatch.evalCriterionValue)};
        for (const Parameter& parameter : m_parameters) {
            const NDArrayViewPtr& gradient = gradients.at(parameter);
            totals.push_back(!sparseAggregation || (gradient && !gradient->IsSparse()) ? 1 : 0);
        }
        Tally(*m_communicator, totals);

        minibatch.numberOfSamples = static_cast<size_t>(totals[kSamples]);
        minibatch.atEndOfSweep = totals[kSweepEnds] > 0;
        SetFigure(minibatch.trainingLossValue, totals[kLoss]);
        SetFigure(minibatch.evalCriterionValue, totals[kMetric]);
        return {totals.begin() + kFirstParameter, totals.end()};
    }

    virtual void SumGradients(Gradients& gradients, const std::vector<bool>& anyDense) {
        Arrays dense, sparse;
        for (size_t i = 0; i < m_parameters.size(); ++i) {
            NDArrayViewPtr& gradient = gradients.at(m_parameters[i]);
            gradient =
                TermFor(m_parameters[i], gradient, anyDense[i] ? StorageFormat::Dense : StorageFormat::SparseBlockCol);
            (anyDense[i] ? dense : sparse).push_back(gradient);
        }
        if (!dense.empty()) m_communicator->AggregateInPlace(dense, m_communicator->Workers());
        if (!sparse.empty()) m_communicator->AllReduceSparseBlockColumn(sparse);
    }
};

class QuantizedLearner final : public DataParallelLearner {
public:
    using DataParallelLearner::DataParallelLearner;

    // Residues are not saved. Dropping them here makes a run that goes on equal to one that is restored.
    Dictionary CreateCheckpoint() override {
        m_residues = m_stripeResidues = {};
        return DataParallelLearner::CreateCheckpoint();
    }

    void RestoreFromCheckpoint(const Dictionary& checkpoint) override {
        DataParallelLearner::RestoreFromCheckpoint(checkpoint);
        m_residues = m_stripeResidues = {};
    }

private:
    void SumGradients(Gradients& gradients, const std::vector<bool>& /*anyDense*/) override {
        const auto as = [](DataType type, const NDArrayViewPtr& array) {
            return array->GetDataType() == type ? array : ConvertedArray(*array, type);
        };
        Arrays terms;
        for (const Parameter& parameter : m_parameters)
            terms.push_back(as(SummedAs(parameter.GetDataType()),
                               TermFor(parameter, gradients.at(parameter), StorageFormat::Dense)));
        static_cast<QuantizedDistributedCommunicator&>(*m_communicator)
            .QuantizedAggregateInPlace(terms, m_residues, m_stripeResidues, m_communicator->Workers());
        for (size_t i = 0; i < terms.size(); ++i)
            gradients.at(m_parameters[i]) = as(m_parameters[i].GetDataType(), terms[i]);
    }

    Arrays m_residues, m_stripeResidues;
};

}  // namespace

void Internal::UseSparseGradientAggregationInDataParallelSGD(bool enabled) { sparseAggregation = enabled; }

bool Internal::ShouldUseSparseGradientAggregationInDataParallelSGD() { return sparseAggregation; }

DistributedLearnerPtr CreateDataParallelDistributedLearner(DistributedCommunicatorPtr communicator, LearnerPtr learner,
                                                           size_t distributeAfterSamples,
                                                           bool useAsyncBufferedParameterUpdate) {
    return std::make_shared<DataParallelLearner>(std::move(communicator), std::move(learner), distributeAfterSamples,
                                                 useAsyncBufferedParameterUpdate);
}

DistributedLearnerPtr CreateQuantizedDataParallelDistributedLearner(QuantizedDistributedCommunicatorPtr communicator,
                                                                    LearnerPtr learner, size_t distributeAfterSamples,
                                                                    bool useAsyncBufferedParameterUpdate) {
    return std::make_shared<QuantizedLearner>(std::move(communicator), std::move(learner), distributeAfterSamples,
                                              useAsyncBufferedParameterUpdate);
}

}  // namespace CNTK
