// Shows on standard error how far a job is.
#pragma once

#include <chrono>

namespace tool {

/// It stays silent for the first second. A terminal then gets a bar, and a log a line every ten seconds.
class Progress {
public:
    /// `unit` names what is counted. A bar would garble results that go to the same terminal.
    Progress(const char* unit, bool resultsGoToStandardOutput);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// `fraction` is that of the job done, or 0 if it is not known.
    void Show(size_t count, double fraction);

private:
    using Clock = std::chrono::steady_clock;

    const char* m_unit;
    bool m_onTerminal, m_isMuted, m_hasBar = false;
    Clock::time_point m_started = Clock::now(), m_shown = m_started;
};

}  // namespace tool
