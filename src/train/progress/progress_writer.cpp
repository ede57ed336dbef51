#include "cntk/progress_writer.h"

#include <bit>
#include <chrono>
#include <optional>

#include "cntk/value.h"

namespace CNTK {
namespace {

using Clock = std::chrono::steady_clock;

struct Interval {
    std::pair<size_t, size_t> samples, updates;
    std::pair<double, double> loss, metric;
};

struct Summary {
    size_t samples, updates, number;
    double loss, metric;
    size_t milliseconds;
};

double SumOrZero(const ValuePtr& sum) { return sum ? sum->AsScalar<double>() : 0; }

// Extends the interval to the present, and returns it. The next one starts where it ends.
Interval Close(Interval& open, const ValuePtr& loss, const ValuePtr& metric) {
    open.loss.second = SumOrZero(loss);
    open.metric.second = SumOrZero(metric);
    const auto atEnd = [](const auto& span) { return std::pair(span.second, span.second); };
    return std::exchange(open, {atEnd(open.samples), atEnd(open.updates), atEnd(open.loss), atEnd(open.metric)});
}

}  // namespace

// The counts of one activity.
class ProgressWriter::Tally {
public:
    Tally(size_t every, size_t first) : m_every(every), m_first(first) {}

    size_t TotalUpdates() const { return m_totalUpdates; }

    // Returns the interval that this update ends, if it is one to report.
    std::optional<Interval> Count(size_t samples, const ValuePtr& loss, const ValuePtr& metric) {
        if (samples == 0) return std::nullopt;
        ++m_totalUpdates;
        m_open.samples.second += samples;
        const size_t update = ++m_open.updates.second;
        const bool isDue = m_every == 0 ? std::has_single_bit(update + 1) : update % m_every == 0 || update <= m_first;
        return isDue ? std::optional(Close(m_open, loss, metric)) : std::nullopt;
    }

    Summary Summarize(const ValuePtr& loss, const ValuePtr& metric) {
        const Interval last = std::exchange(m_open, {});
        const Clock::time_point start = std::exchange(m_start, Clock::now());
        return {.samples = last.samples.second,
                .updates = last.updates.second,
                .number = ++m_summaries,
                .loss = SumOrZero(loss),
                .metric = SumOrZero(metric),
                .milliseconds = static_cast<size_t>((m_start - start) / std::chrono::milliseconds(1))};
    }

private:
    size_t m_every, m_first;
    size_t m_totalUpdates = 0, m_summaries = 0;
    Interval m_open{};
    Clock::time_point m_start = Clock::now();
};

ProgressWriter::ProgressWriter(size_t trainingEvery, size_t trainingFirst, size_t testEvery, size_t testFirst,
                               size_t syncEvery, size_t syncFirst)
    : m_training(std::make_unique<Tally>(trainingEvery, trainingFirst)),
      m_test(std::make_unique<Tally>(testEvery, testFirst)),
      m_sync(std::make_unique<Tally>(syncEvery, syncFirst)) {}

ProgressWriter::~ProgressWriter() = default;

size_t ProgressWriter::TotalTrainingUpdates() const { return m_training->TotalUpdates(); }
size_t ProgressWriter::TotalTestUpdates() const { return m_test->TotalUpdates(); }

void ProgressWriter::UpdateTraining(size_t samples, const ValuePtr& loss, const ValuePtr& metric) {
    if (const auto due = m_training->Count(samples, loss, metric))
        OnWriteTrainingUpdate(due->samples, due->updates, due->loss, due->metric);
    OnTrainingUpdateEnd();
}

void ProgressWriter::UpdateTest(size_t samples, const ValuePtr& metric) {
    if (const auto due = m_test->Count(samples, nullptr, metric))
        OnWriteTestUpdate(due->samples, due->updates, due->metric);
}

void ProgressWriter::UpdateDistributedSync(size_t samples, const ValuePtr& metric) {
    if (const auto due = m_sync->Count(samples, nullptr, metric))
        OnWriteDistributedSyncUpdate(due->samples, due->updates, due->metric);
}

void ProgressWriter::WriteTrainingSummary(const ValuePtr& loss, const ValuePtr& metric) {
    // Synchronisations are part of training, so their counts restart with it.
    m_sync->Summarize(nullptr, nullptr);
    const Summary all = m_training->Summarize(loss, metric);
    OnWriteTrainingSummary(all.samples, all.updates, all.number, all.loss, all.metric, all.milliseconds);
}

void ProgressWriter::WriteTestSummary(const ValuePtr& metric) {
    const Summary all = m_test->Summarize(nullptr, metric);
    OnWriteTestSummary(all.samples, all.updates, all.number, all.metric, all.milliseconds);
}

}  // namespace CNTK
