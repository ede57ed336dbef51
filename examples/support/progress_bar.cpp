#include "support/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace examples {
namespace {

std::string MinutesAndSeconds(double seconds) {
    const long whole = std::lround(seconds);
    return fmt::format("{}:{:02}", whole / 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::string title, size_t total, std::string unit)
    : m_title(std::move(title)), m_unit(std::move(unit)), m_total(total), m_onTerminal(isatty(STDOUT_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
    if (m_onTerminal) std::putchar('\n');
}

void ProgressBar::Advance(size_t count, double loss) {
    using namespace std::chrono_literals;
    m_done += count;
    m_lossSum += loss * static_cast<double>(count);
    if (IsDone() || Clock::now() - m_drawn >= (m_onTerminal ? 100ms : 10000ms)) Draw();
}

void ProgressBar::Draw() {
    constexpr size_t kWidth = 14;  // Keeps the line within 80 columns.
    m_drawn = Clock::now();
    const size_t percent = 100 * std::min(m_done, m_total) / m_total;
    const auto done = static_cast<double>(m_done);
    const double seconds = std::chrono::duration<double>(m_drawn - m_started).count(), rate = done / seconds;
    const std::string time = IsDone() ? "took " + MinutesAndSeconds(seconds)
                                      : MinutesAndSeconds(static_cast<double>(m_total - m_done) / rate) + " left";
    const std::string figures =
        fmt::format("{:3}%  loss {:.4f}  {:.0f} {}/s  {}", percent, m_lossSum / done, rate, m_unit, time);
    if (m_onTerminal)
        fmt::print("\r{} [{:<{}}] {}\033[K", m_title, std::string(percent * kWidth / 100, '='), kWidth, figures);
    else
        fmt::print("{} {}\n", m_title, figures);
    std::fflush(stdout);
}

}  // namespace examples
