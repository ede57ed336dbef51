#include "core/thread_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "core/parallelism.h"
#include "core/patience.h"
#include "core/platform/floating_point.h"
#include "core/platform/threads.h"

namespace CNTK::detail {
namespace {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;

// Two cache lines, since processors fetch them in pairs.
constexpr size_t kApart = 128;

// The unclaimed pieces of one thread's share. Each thread gets the same share from job to job, and so finds the data
// that it last wrote in its own cache.
class alignas(kApart) Share {
public:
    void Offer(int64_t begin, int64_t end) { m_range.store(begin | end << 32, std::memory_order_release); }

    std::optional<int64_t> Claim() {
        for (uint64_t range = m_range.load(); static_cast<uint32_t>(range) < range >> 32;)
            if (m_range.compare_exchange_weak(range, range + 1)) return static_cast<uint32_t>(range);
        return std::nullopt;
    }

private:
    std::atomic<uint64_t> m_range = 0;
};

// Where one job at a time is posted. It belongs to the pool, so a worker that comes too late reads no dead memory.
// Having claimed a piece, a worker may read the job, which cannot end without that piece.
class Slot {
public:
    void Post(const ParallelJob& job) {
        const int shares = std::min(job.threads, kMaxShares);
        m_job = job;
        m_unfinished.store(job.pieces, std::memory_order_relaxed);
        m_shareCount.store(shares, std::memory_order_relaxed);
        const auto start = [&](int share) { return (job.pieces * share + shares - 1) / shares; };
        for (int share = shares; share-- > 0;) m_shares[share].Offer(start(share), start(share + 1));
    }

    // Each of these lines is in the caller's cache. Asked for together, they come in the time of one.
    void Prefetch(int thread) const {
        __builtin_prefetch(&m_job);
        __builtin_prefetch(&m_shares[thread % kMaxShares], 1);
    }

    // Runs the pieces of one share, and then those that are left of the others. False if there were none.
    bool Work(int thread) {
        const int shares = m_shareCount.load(std::memory_order_relaxed);
        bool worked = false;
        for (int turn = 0; turn < shares; ++turn) {
            uint32_t finished = 0;
            for (; const std::optional<int64_t> piece = m_shares[(thread + turn) % shares].Claim(); ++finished)
                Run(*piece);
            if (finished == 0) continue;
            worked = true;
            const uint32_t left = m_unfinished -= finished;
            if (left == kCallerSleeps) platform::Wake(m_unfinished, 1);
            if ((left & ~kCallerSleeps) == 0) break;
        }
        return worked;
    }

    // A caller that sleeps frees its core for a worker that has lost its own in mid-piece.
    std::exception_ptr AwaitEnd() {
        if (!m_patience.SpinUntil([&] { return m_unfinished == 0; })) {
            for (uint32_t left = m_unfinished |= kCallerSleeps; left != kCallerSleeps; left = m_unfinished)
                platform::SleepWhile(m_unfinished, left);
            m_patience.WakeUp();
        }
        if (!m_hasFailed) return nullptr;
        m_hasFailed = false;
        return std::exchange(m_failure, nullptr);
    }

private:
    static constexpr int kMaxShares = 128;
    static constexpr uint32_t kCallerSleeps = 1U << 31;

    void Run(int64_t piece) try { m_job.run(m_job.work, piece); } catch (...) {
        if (!m_hasFailed.exchange(true)) m_failure = std::current_exception();
    }

    ParallelJob m_job{};
    std::atomic<int> m_shareCount = 0;
    std::atomic<bool> m_hasFailed = false;
    std::exception_ptr m_failure;
    alignas(kApart) std::atomic<uint32_t> m_unfinished = 0;
    std::array<Share, kMaxShares> m_shares;
    Patience m_patience;  // The caller's.
};

class ThreadPool {
public:
    void Run(const ParallelJob& job) {
        const std::optional<int> number = TakeSlot();
        if (!number) {
            for (int64_t piece = 0; piece < job.pieces; ++piece) job.run(job.work, piece);
            return;
        }
        Slot& slot = m_slots[*number];
        slot.Post(job);
        Summon(job.threads - 1);
        slot.Work(0);
        const std::exception_ptr failure = slot.AwaitEnd();
        m_takenSlots &= ~(1U << *number);
        if (failure) std::rethrow_exception(failure);
    }

private:
    // With more callers than this, the cores are busy enough for the rest to work alone.
    static constexpr int kSlots = 16;
    static constexpr int kMaxWorkers = 1023;

    std::optional<int> TakeSlot() {
        for (uint32_t taken = m_takenSlots; std::countr_one(taken) < kSlots;) {
            const int free = std::countr_one(taken);
            if (!m_takenSlots.compare_exchange_weak(taken, taken | 1U << free)) continue;
            for (int used = m_usedSlots; used <= free && !m_usedSlots.compare_exchange_weak(used, free + 1);) continue;
            return free;
        }
        return std::nullopt;
    }

    // Calls on the first `count` workers. The others sleep on, so a lower limit on threads holds at once.
    void Summon(int count) {
        for (int number = 0; number < std::min(count, kMaxWorkers); ++number) {
            const uint32_t before = m_workers[number].state.exchange(kSummoned);
            if (before == kAsleep) platform::Wake(m_workers[number].state, 1);
            // If the system has no thread to give, the worker stays summoned for good, and others do its share.
            if (before == kUnborn) platform::StartDaemon("cntk-worker", [this, number] { Serve(number); });
        }
    }

    [[noreturn]] void Serve(int number) {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Kernels);
        std::atomic<uint32_t>& state = m_workers[number].state;
        for (Patience patience;;) {
            m_slots[0].Prefetch(number + 1);
            // The summons is cleared first, so that one for a job that this round misses is not lost.
            state = kAwake;
            for (int slot = 0; slot < m_usedSlots; ++slot) m_slots[slot].Work(number + 1);
            if (patience.SpinUntil([&] { return state == kSummoned; })) continue;
            if (uint32_t awake = kAwake; state.compare_exchange_strong(awake, kAsleep))
                while (state == kAsleep) platform::SleepWhile(state, kAsleep);
            patience.WakeUp();
        }
    }

    enum : uint32_t { kUnborn, kAwake, kSummoned, kAsleep };
    struct alignas(kApart) Worker {
        std::atomic<uint32_t> state = kUnborn;
    };

    alignas(kApart) std::atomic<uint32_t> m_takenSlots = 0;
    alignas(kApart) std::atomic<int> m_usedSlots = 0;  // How many have ever been taken at once.
    std::array<Slot, kSlots> m_slots;
    std::array<Worker, kMaxWorkers> m_workers;
};

// It is never destroyed, since workers and other callers may be running while the process exits.
std::atomic<ThreadPool*> g_pool = nullptr;

// A child has none of the workers, and starts a pool of its own when it needs one.
[[gnu::constructor(101)]] void ForgetPoolAtFork() {
    platform::AtFork(nullptr, nullptr, [] { delete g_pool.exchange(nullptr); });
}

ThreadPool& Pool() {
    ThreadPool* pool = g_pool;
    if (pool != nullptr) return *pool;
    auto fresh = std::make_unique<ThreadPool>();
    return g_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

}  // namespace

void RunInPool(const ParallelJob& job) {
    if (!RunMeasured(job)) Pool().Run(job);
}

}  // namespace CNTK::detail
