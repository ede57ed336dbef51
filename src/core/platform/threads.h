// What the system offers for threads, beyond the standard library.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace CNTK::platform {

/// How many processors this process may keep busy: those of its affinity mask, or fewer under a control group's quota.
int UsableProcessors();

/// Starts a thread that nobody joins, and that takes none of the host's signals. False if the system has none to give.
bool StartDaemon(const char* name, std::function<void()> body);

/// Sleeps while `word` holds `expected`, until a Wake. It may also return for no reason. `std::atomic::wait` would do,
/// but that it spins first, and counts its sleepers in a table that a fork leaves wrong.
void SleepWhile(const std::atomic<std::uint32_t>& word, std::uint32_t expected);
void Wake(const std::atomic<std::uint32_t>& word, int sleepers);

/// Tells the processor that this is a turn of a waiting loop.
inline void Pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
}

/// Calls `destroy(object)` when this thread ends, after the destructors of all `thread_local`s. The main thread never
/// does.
void AtThreadExit(void (*destroy)(void*), void* object);

/// Calls these around every `fork`. Any may be null.
void AtFork(void (*before)(), void (*inParent)(), void (*inChild)());

}  // namespace CNTK::platform
