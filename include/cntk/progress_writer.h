// ProgressWriter.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "cntk/common.h"

namespace CNTK {

/// Hears how training and testing go. A subclass overrides the `On...` members that it cares about.
///
/// Counts and sums run from the last summary. Each pair holds their values at the start and the end of the interval
/// that is being reported.
class CNTK_API ProgressWriter {
public:
    /// For each of the three activities, reports every `...Every`-th update and each of the `...First` updates.
    /// A period of 0 doubles the interval each time: it reports updates 1, 3, 7, 15 and so on.
    ProgressWriter(size_t trainingEvery, size_t trainingFirst, size_t testEvery, size_t testFirst, size_t syncEvery,
                   size_t syncFirst);
    ProgressWriter(const ProgressWriter&) = delete;
    ProgressWriter& operator=(const ProgressWriter&) = delete;
    virtual ~ProgressWriter();

    // ---- For subclasses ----

    /// Reports an interval of training, of testing, or of synchronisations between workers.
    virtual void OnWriteTrainingUpdate(const std::pair<size_t, size_t>& /*samples*/,
                                       const std::pair<size_t, size_t>& /*updates*/,
                                       const std::pair<double, double>& /*loss*/,
                                       const std::pair<double, double>& /*metric*/) {}
    virtual void OnWriteTestUpdate(const std::pair<size_t, size_t>& /*samples*/,
                                   const std::pair<size_t, size_t>& /*updates*/,
                                   const std::pair<double, double>& /*metric*/) {}
    virtual void OnWriteDistributedSyncUpdate(const std::pair<size_t, size_t>& /*samples*/,
                                              const std::pair<size_t, size_t>& /*updates*/,
                                              const std::pair<double, double>& /*metric*/) {}
    /// Follows every training update, reported or not.
    virtual void OnTrainingUpdateEnd() {}
    /// Reports everything since the last summary. `summaries` counts this one too.
    virtual void OnWriteTrainingSummary(size_t /*samples*/, size_t /*updates*/, size_t /*summaries*/, double /*loss*/,
                                        double /*metric*/, size_t /*milliseconds*/) {}
    virtual void OnWriteTestSummary(size_t /*samples*/, size_t /*updates*/, size_t /*summaries*/, double /*metric*/,
                                    size_t /*milliseconds*/) {}
    /// Reports a named number. Learners announce their rate this way, and momentum SGD its momentum, on each change.
    virtual void Write(const std::wstring& /*key*/, double /*value*/) {}

    /// The number of updates ever counted, across summaries.
    size_t TotalTrainingUpdates() const;
    size_t TotalTestUpdates() const;

    // ---- For trainers and evaluators ----

    /// Counts one update, unless it has no samples. The Values are the sums so far, and may be null.
    void UpdateTraining(size_t samples, const ValuePtr& loss, const ValuePtr& metric);
    void UpdateTest(size_t samples, const ValuePtr& metric);
    void UpdateDistributedSync(size_t samples, const ValuePtr& metric);
    /// Reports a summary, and starts counting afresh.
    void WriteTrainingSummary(const ValuePtr& loss, const ValuePtr& metric);
    void WriteTestSummary(const ValuePtr& metric);

private:
    class Tally;

    std::unique_ptr<Tally> m_training, m_test, m_sync;
};

}  // namespace CNTK
