#include "core/mutex.h"

#include <atomic>
#include <thread>

#include "core/platform/threads.h"

namespace CNTK::detail {
namespace {

constexpr int kForking = -1;

// How many threads hold a lock or wait for one. It is relaxed, with fences beside it, since the thread sanitizer would
// otherwise take it to order all that the threads do, and see no race at all.
std::atomic<int> g_holders = 0;
thread_local int t_depth = 0;

// The forking thread may hold a lock itself, as when MPI starts its daemon.
int OwnHolds() { return t_depth > 0 ? 1 : 0; }

// Holders go first: one may be waiting for a thread that has yet to take its own lock.
void BeforeFork() {
    for (int own = OwnHolds(); !g_holders.compare_exchange_weak(own, kForking); own = OwnHolds())
        std::this_thread::yield();
}

void AfterFork() { g_holders = OwnHolds(); }

[[gnu::constructor(101)]] void WatchForks() { platform::AtFork(BeforeFork, AfterFork, AfterFork); }

}  // namespace

void DelayFork() {
    if (t_depth++ > 0) return;
    for (int holders = 0; !g_holders.compare_exchange_weak(holders, holders + 1, std::memory_order_relaxed);) {
        if (holders != kForking) continue;
        std::this_thread::yield();
        holders = 0;
    }
    std::atomic_thread_fence(std::memory_order_acquire);
}

void AllowFork() {
    if (--t_depth > 0) return;
    std::atomic_thread_fence(std::memory_order_release);
    g_holders.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace CNTK::detail
