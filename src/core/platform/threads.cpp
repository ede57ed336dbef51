#include "core/platform/threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include "core/immortal.h"

namespace CNTK::platform {
namespace {

constexpr long kNoQuota = std::numeric_limits<int>::max();

long ProcessorsInAffinityMask() {
    cpu_set_t masks[8];  // For 8,192 processors, the most that Linux supports.
    if (sched_getaffinity(getpid(), sizeof masks, masks) != 0) return std::thread::hardware_concurrency();
    return CPU_COUNT_S(sizeof masks, masks);
}

// Version 2 of control groups has one file for both numbers, and version 1 has two. Without a quota they say "max" and
// -1.
long QuotaOfGroup(const std::filesystem::path& folder) {
    long quota = 0, period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? (quota + period - 1) / period : kNoQuota;
}

// The least quota of the process's group and of those above it. A container sees its own group as the root.
long ProcessorsInQuota() {
    long least = kNoQuota;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string number, controllers, path;
         getline(groups, number, ':') && getline(groups, controllers, ':') && getline(groups, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
        std::filesystem::path folder = "/sys/fs/cgroup/" + controllers;
        for (const std::filesystem::path& name : std::filesystem::path(path))
            least = std::min(least, QuotaOfGroup(folder /= name.relative_path()));
    }
    return least;
}

struct ExitHandler {
    void (*destroy)(void*);
    void* object;
    ExitHandler* next;
};

void RunExitHandlers(void* first) {
    for (auto* next = static_cast<ExitHandler*>(first); next != nullptr;) {
        const std::unique_ptr<ExitHandler> handler(next);
        next = handler->next;
        handler->destroy(handler->object);
    }
}

}  // namespace

int UsableProcessors() {
    return static_cast<int>(std::max(1L, std::min(ProcessorsInAffinityMask(), ProcessorsInQuota())));
}

bool StartDaemon(const char* name, std::function<void()> body) {
    // A thread inherits its starter's masks, of signals and of processors. The second should be the process's: the
    // starter may be a thread that the host has pinned.
    cpu_set_t masks[8];
    const bool hasMask = sched_getaffinity(getpid(), sizeof masks, masks) == 0;
    sigset_t all, before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = true;
    try {
        std::thread([=, body = std::move(body)] {
            pthread_setname_np(pthread_self(), name);
            if (hasMask) sched_setaffinity(0, sizeof masks, masks);
            body();
        }).detach();
    } catch (const std::exception&) {
        started = false;
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return started;
}

void SleepWhile(const std::atomic<std::uint32_t>& word, std::uint32_t expected) {
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void Wake(const std::atomic<std::uint32_t>& word, int sleepers) {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, sleepers, nullptr, nullptr, 0);
}

void AtThreadExit(void (*destroy)(void*), void* object) {
    const pthread_key_t handlers = detail::Immortal([] {
        pthread_key_t key{};
        if (const int error = pthread_key_create(&key, RunExitHandlers))
            throw std::system_error(error, std::generic_category(), "pthread_key_create");
        return key;
    });
    pthread_setspecific(handlers,
                        new ExitHandler{destroy, object, static_cast<ExitHandler*>(pthread_getspecific(handlers))});
}

void AtFork(void (*before)(), void (*inParent)(), void (*inChild)()) { pthread_atfork(before, inParent, inChild); }

}  // namespace CNTK::platform
