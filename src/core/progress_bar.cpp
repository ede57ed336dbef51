#include "core/progress_bar.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "core/platform/terminal.h"

namespace CNTK::detail {

double SecondsSince(std::chrono::steady_clock::time_point then) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - then).count();
}

std::string DurationText(double seconds) {
    if (seconds < 60) return fmt::format("{:.1f} s", seconds);
    const long whole = std::lround(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string ProgressBar(double fraction, double seconds) {
    constexpr int kWidth = 12;
    return fmt::format("[{:<{}}] {:2.0f}%  {} left", std::string(std::lround(fraction * kWidth), '='), kWidth,
                       100 * fraction, DurationText(seconds * (1 - fraction) / fraction));
}

Console::Console(std::FILE* stream) : m_stream(stream), m_isTerminal(platform::IsTerminal(stream)) {}

bool Console::WantsStatus() const {
    return m_isTerminal ? !m_showsStatus || SecondsSince(m_lastWrite) > 0.1 : SecondsSince(m_lastWrite) > 10;
}

void Console::ShowStatus(const std::string& status) {
    if (!m_isTerminal) return PrintLine(status);
    // A line that wrapped could not be overwritten.
    const size_t width = platform::TerminalWidth(m_stream);
    Replace(width > 0 ? status.substr(0, width - 1) : status);
    m_showsStatus = true;
}

void Console::ClearStatus() {
    if (m_showsStatus) Replace("");
}

void Console::Replace(const std::string& text) {
    if (std::exchange(m_showsStatus, false)) std::fputs("\r\033[K", m_stream);
    std::fputs(text.c_str(), m_stream);
    std::fflush(m_stream);
    m_lastWrite = std::chrono::steady_clock::now();
}

}  // namespace CNTK::detail
