// How long a thread of the pool spins before it sleeps.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "core/platform/threads.h"

namespace CNTK::detail {

/// Waking a sleeper takes tens of microseconds, so a shorter wait is always spent spinning. A virtual machine's idle
/// core may take milliseconds to come back, so time spent on other things earns a part of itself for longer waits.
class Patience {
public:
    /// Whether `holds()` came true in time. Now and then it yields, in case the thread that it waits for needs this
    /// core.
    template <typename Condition>
    bool SpinUntil(const Condition& holds) {
        constexpr int kTurnsPerYield = 256;
        std::optional<Clock::time_point> end;
        while (true) {
            for (int turn = 0; turn < kTurnsPerYield; ++turn) {
                if (holds()) return true;
                platform::Pause();
            }
            const Clock::time_point now = Clock::now();
            if (!end) {
                m_saved = std::min<Clock::duration>(kMostSaved, m_saved + (now - m_seen) / kTimePerSpin);
                end = now + kFree + m_saved;
            }
            m_seen = now;
            m_saved = std::clamp(*end - now, {}, m_saved);
            if (now > *end) return false;
            std::this_thread::yield();
        }
    }

    /// Sleep earns nothing.
    void WakeUp() { m_seen = Clock::now(); }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::microseconds kFree{80}, kMostSaved{2000};
    static constexpr int kTimePerSpin = 4;

    Clock::duration m_saved{};
    Clock::time_point m_seen = Clock::now();
};

}  // namespace CNTK::detail
