// The progress writer for people.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

#include "cntk/progress_output.h"
#include "core/error.h"
#include "core/platform/floating_point.h"
#include "core/platform/terminal.h"

namespace CNTK {

using namespace detail;

namespace {

using Clock = std::chrono::steady_clock;
using Counts = std::pair<size_t, size_t>;
using Sums = std::pair<double, double>;

double SecondsSince(Clock::time_point then) { return std::chrono::duration<double>(Clock::now() - then).count(); }

std::string Duration(double seconds) {
    if (seconds < 60) return fmt::format("{:.1f} s", seconds);
    const long whole = std::lround(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string Bar(double fraction) {
    constexpr int kWidth = 12;
    return fmt::format("[{:<{}}] {:2.0f}%", std::string(std::lround(fraction * kWidth), '='), kWidth, 100 * fraction);
}

// Lines that stay, and beneath them a status that each new one replaces. Off a terminal, statuses are rare plain lines.
class Console {
public:
    explicit Console(std::FILE* stream) : m_stream(stream), m_isTerminal(platform::IsTerminal(stream)) {}

    bool WantsStatus() const {
        return m_isTerminal ? !m_showsStatus || SecondsSince(m_lastWrite) > 0.1 : SecondsSince(m_lastWrite) > 10;
    }

    void ShowStatus(const std::string& status) {
        if (!m_isTerminal) return PrintLine(status);
        // A line that wrapped could not be overwritten.
        const size_t width = platform::TerminalWidth(m_stream);
        Replace(width > 0 ? status.substr(0, width - 1) : status);
        m_showsStatus = true;
    }

    void PrintLine(const std::string& line) { Replace(line + "\n"); }

    void ClearStatus() {
        if (m_showsStatus) Replace("");
    }

private:
    void Replace(const std::string& text) {
        if (std::exchange(m_showsStatus, false)) std::fputs("\r\033[K", m_stream);
        std::fputs(text.c_str(), m_stream);
        std::fflush(m_stream);
        m_lastWrite = Clock::now();
    }

    std::FILE* m_stream;
    bool m_isTerminal, m_showsStatus = false;
    Clock::time_point m_lastWrite = Clock::now();
};

class TerminalWriter final : public ProgressWriter {
public:
    TerminalWriter(size_t epochSamples, std::FILE* stream)
        : ProgressWriter(1, 0, 0, 0, 0, 0),
          m_console(stream),
          m_knowsEpochSize(epochSamples > 0),
          m_epochSamples(epochSamples) {}
    TerminalWriter(const TerminalWriter&) = delete;
    TerminalWriter& operator=(const TerminalWriter&) = delete;
    ~TerminalWriter() override { m_console.ClearStatus(); }

    void OnWriteTrainingUpdate(const Counts& samples, const Counts& /*updates*/, const Sums& loss,
                               const Sums& metric) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        m_epochHasBegun = true;
        if (!m_console.WantsStatus()) return;
        const auto done = static_cast<double>(samples.second), all = static_cast<double>(m_epochSamples);
        const double rate = done / SecondsSince(m_epochStart);
        const std::string position = done <= all
                                         ? fmt::format("{}  {} left", Bar(done / all), Duration((all - done) / rate))
                                         : fmt::format("{} samples", samples.second);
        m_console.ShowStatus(fmt::format("epoch {}  {}  {:.0f}/s  {}", m_epoch, position, rate,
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
                                        Means(loss, metric, samples), samples, Duration(seconds),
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
