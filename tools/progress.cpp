#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace tool {

using namespace std::chrono_literals;

Progress::Progress(const char* unit, bool resultsGoToStandardOutput)
    : m_unit(unit),
      m_onTerminal(isatty(STDERR_FILENO) != 0),
      m_isMuted(resultsGoToStandardOutput && isatty(STDOUT_FILENO) != 0) {}

Progress::~Progress() {
    if (m_hasBar) std::fputs("\r\033[K", stderr);
}

void Progress::Show(size_t count, double fraction) {
    constexpr int kWidth = 24;
    const Clock::time_point now = Clock::now();
    if (m_isMuted || now - m_started < 1s || now - m_shown < (m_onTerminal ? 100ms : 10s)) return;
    m_shown = now;
    const double seconds = std::chrono::duration<double>(now - m_started).count();
    std::string line = fmt::format("{} {}, {:.0f} a second", count, m_unit, static_cast<double>(count) / seconds);
    if (fraction > 0) {
        fraction = std::min(fraction, 1.0);
        const long left = std::lround(seconds * (1 - fraction) / fraction);
        line = fmt::format("[{:<{}}] {:3.0f}%  {}, {}:{:02} left", std::string(std::lround(fraction * kWidth), '='),
                           kWidth, 100 * fraction, line, left / 60, left % 60);
    }
    m_hasBar = m_onTerminal;
    std::fputs((m_onTerminal ? "\r" + line + "\033[K" : line + "\n").c_str(), stderr);
}

}  // namespace tool
