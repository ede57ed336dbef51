// Shows how far a job is, on a terminal or in a log.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>

namespace CNTK::detail {

double SecondsSince(std::chrono::steady_clock::time_point then);

/// As in `12.5 s` or `1:02:03`.
std::string DurationText(double seconds);

/// As in `[===         ] 25%  30.0 s left`, for a job that has done `fraction` of its work in so many seconds.
std::string ProgressBar(double fraction, double seconds);

/// Lines that stay, and beneath them a status that each new one replaces. Off a terminal, statuses are rare plain
/// lines.
class Console {
public:
    explicit Console(std::FILE* stream);
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console() { ClearStatus(); }

    /// Whether it is time for another.
    bool WantsStatus() const;
    void ShowStatus(const std::string& status);
    void ClearStatus();
    void PrintLine(const std::string& line) { Replace(line + "\n"); }

private:
    void Replace(const std::string& text);

    std::FILE* m_stream;
    bool m_isTerminal, m_showsStatus = false;
    std::chrono::steady_clock::time_point m_lastWrite = std::chrono::steady_clock::now();
};

}  // namespace CNTK::detail
