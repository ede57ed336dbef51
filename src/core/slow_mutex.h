// A lock for work that is too slow for a `fork` to wait for, such as parsing a file.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/mutex.h"

namespace CNTK::detail {

/// A forked child finds it free, and the work of its holder undone. So the holder works on copies, and changes what the
/// lock guards only within a ForkDelay. Never take one while holding a Mutex.
class SlowMutex {
public:
    // NOLINTBEGIN(readability-identifier-naming): the names that std::scoped_lock calls.
    void lock();
    void unlock();
    // NOLINTEND(readability-identifier-naming)

private:
    std::atomic<std::uint32_t> m_holdersGeneration = 0;
};

/// While it lives, any `fork` waits. A child then has all of the changes made meanwhile, or none.
class ForkDelay {
public:
    ForkDelay() { DelayFork(); }
    ForkDelay(const ForkDelay&) = delete;
    ForkDelay& operator=(const ForkDelay&) = delete;
    ~ForkDelay() { AllowFork(); }
};

}  // namespace CNTK::detail
