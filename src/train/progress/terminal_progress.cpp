// The progress writer for people.

#include <chrono>
#include <map>
#include <utility>

#include "cntk/progress_output.h"
#include "core/error.h"
#include "core/platform/floating_point.h"
#include "core/progress_bar.h"

namespace CNTK {

using namespace detail;

namespace {

using Clock = std::chrono::steady_clock;
using Counts = std::pair<size_t, size_t>;
using Sums = std::pair<double, double>;

class TerminalWriter final : public ProgressWriter {
public:
    TerminalWriter(size_t epochSamples, std::FILE* stream)
        : ProgressWriter(1, 0, 0, 0, 0, 0),
          m_console(stream),
          m_knowsEpochSize(epochSamples > 0),
          m_epochSamples(epochSamples) {}

    void OnWriteTrainingUpdate(const Counts& samples, const Counts& /*updates*/, const Sums& loss,
                               const Sums& metric) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        m_epochHasBegun = true;
        if (!m_console.WantsStatus()) return;
        const auto done = static_cast<double>(samples.second), all = static_cast<double>(m_epochSamples);
        const double seconds = SecondsSince(m_epochStart);
        const std::string position =
            done <= all ? ProgressBar(done / all, seconds) : fmt::format("{} samples", samples.second);
        m_console.ShowStatus(fmt::format("epoch {}  {}  {:.0f}/s  {}", m_epoch, position, done / seconds,
                                         Means(loss.second, metric.second, samples.second)));
    }

    void OnWriteTrainingSummary(size_t samples, size_t /*updates*/, size_t summaries, double loss, double metric,
                                size_t /*milliseconds*/) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        const double seconds = SecondsSince(std::exchange(m_epochStart, Clock::now()));
        m_epoch = summaries + 1;
        m_epochHasBegun = false;
        if (samples == 0) return;
        if (!m_knowsEpochSize) m_epochSamples = samples;
        for (const auto& [key, value] : std::exchange(m_news, {}))
            m_console.PrintLine(fmt::format("{}: {:g}", Utf8(key), value));
        m_console.PrintLine(fmt::format("epoch {}  {}  {} samples in {} ({:.0f}/s)", summaries,
                                        Means(loss, metric, samples), samples, DurationText(seconds),
                                        static_cast<double>(samples) / seconds));
    }

    void OnWriteTestSummary(size_t samples, size_t /*updates*/, size_t summaries, double metric,
                            size_t /*milliseconds*/) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        // A test between epochs is no part of the next one's time.
        if (!m_epochHasBegun) m_epochStart = Clock::now();
        if (samples == 0) return;
        m_console.PrintLine(fmt::format("test {}  metric {:.5g}  {} samples", summaries,
                                        metric / static_cast<double>(samples), samples));
    }

    // A rate may change at every step, so only its latest value is printed, with the summary.
    void Write(const std::wstring& key, double value) override { m_news[key] = value; }

private:
    // A trainer without a metric reports zeros.
    std::string Means(double loss, double metric, size_t samples) {
        const auto count = static_cast<double>(samples);
        m_hasMetric |= metric != 0;
        return fmt::format("loss {:.5g}", loss / count) +
               (m_hasMetric ? fmt::format("  metric {:.5g}", metric / count) : "");
    }

    Console m_console;
    bool m_knowsEpochSize, m_epochHasBegun = false, m_hasMetric = false;
    size_t m_epochSamples, m_epoch = 1;
    Clock::time_point m_epochStart = Clock::now();
    std::map<std::wstring, double> m_news;
};

}  // namespace

ProgressWriterPtr CreateTerminalProgressWriter(size_t epochSamples, std::FILE* stream) {
    if (stream == nullptr) Reject("CreateTerminalProgressWriter: the stream is null.");
    return std::make_shared<TerminalWriter>(epochSamples, stream);
}

}  // namespace CNTK
