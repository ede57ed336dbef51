// Shows how far an epoch is.
#pragma once

#include <chrono>
#include <string>

namespace examples {

/// On a terminal, one line is redrawn. Otherwise a plain line is written every ten seconds, and at the end.
class ProgressBar {
public:
    /// `unit` names what is counted, in the plural.
    ProgressBar(std::string title, size_t total, std::string unit);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    /// Counts a minibatch of `count` units, with its mean loss.
    void Advance(size_t count, double loss);
    bool IsDone() const { return m_done >= m_total; }

private:
    using Clock = std::chrono::steady_clock;

    void Draw();

    std::string m_title, m_unit;
    size_t m_total, m_done = 0;
    double m_lossSum = 0;
    bool m_onTerminal;
    Clock::time_point m_started = Clock::now(), m_drawn = m_started;
};

}  // namespace examples
