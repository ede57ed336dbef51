// The library's locks. A `fork` waits until no thread holds one, so the child finds them all free and what they guard
// whole. That is one reason why no user code may run under them; a host's own locks, such as Python's, are another.
#pragma once

#include <mutex>

namespace CNTK::detail {

/// Keeps any `fork` waiting until the matching AllowFork. They nest.
void DelayFork();
void AllowFork();

template <typename Lockable>
class ForkSafe {
public:
    // NOLINTBEGIN(readability-identifier-naming): the names that std::scoped_lock calls.
    void lock() {
        DelayFork();
        m_lockable.lock();
    }
    void unlock() {
        m_lockable.unlock();
        AllowFork();
    }
    // NOLINTEND(readability-identifier-naming)

private:
    Lockable m_lockable;
};

/// Both are constant-initialised, and have no destructor to run, so they serve as globals.
using Mutex = ForkSafe<std::mutex>;
using RecursiveMutex = ForkSafe<std::recursive_mutex>;

}  // namespace CNTK::detail
