// Calls the library before `main`, in every kind of late destructor, and on other threads all through `exit`.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "cntk/settings.h"
#include "guest/programs/work.h"

namespace {

using CNTK::test::kWork;

std::array<std::vector<float>*, kWork.size()> g_expected;
std::array<std::atomic<int>, kWork.size()> g_rounds;
std::atomic<bool> g_stop;
std::array<std::thread*, kWork.size()> g_threads;

void Check(size_t work, const char* when) {
    if (kWork[work].run() == *g_expected[work]) return;
    std::fprintf(stderr, "%s gives other numbers %s.\n", kWork[work].name, when);
    _exit(1);
}

void CheckAll(const char* when) {
    for (size_t work = 0; work < kWork.size(); ++work) Check(work, when);
}

struct CheckWhenDestroyed {
    ~CheckWhenDestroyed() { CheckAll(when); }

    const char* when;
};

// Lets each thread finish the call that it is in and make a whole new one.
void StopThreads() {
    for (const std::atomic<int>& rounds : g_rounds)
        for (const int before = rounds; rounds < before + 2;) usleep(1000);
    g_stop = true;
    for (std::thread* thread : g_threads) thread->join();
}

// These come before the library's first use, so they run after whatever that registers.
const CheckWhenDestroyed kLate{"in a static's destructor"};

[[maybe_unused]] const bool kHasRunBeforeMain = [] {
    alarm(300);
    std::atexit(StopThreads);
    std::atexit([] { CheckAll("in an exit handler"); });
    CNTK::SetMaxNumCPUThreads(2);
    for (size_t work = 0; work < kWork.size(); ++work) g_expected[work] = new std::vector(kWork[work].run());
    return true;
}();

// Streams are flushed last of all, after the libraries' own destructors. Only this can end the program with success.
ssize_t AtLastFlush(void* /*cookie*/, const char* /*bytes*/, size_t /*count*/) {
    CheckAll("after every destructor");
    _exit(0);
}

}  // namespace

int main() {
    thread_local const CheckWhenDestroyed kLastOfMain{"in the destructor of the main thread's thread_local"};
    CheckAll("in main");
    std::thread([] {
        thread_local const CheckWhenDestroyed kLast{"in a thread_local's destructor"};
        CheckAll("on a thread");
    }).join();

    for (size_t work = 0; work < kWork.size(); ++work)
        g_threads[work] = new std::thread([work] {
            for (; !g_stop; ++g_rounds[work]) Check(work, "while another thread exits");
        });
    std::fputc(0, fopencookie(nullptr, "w", {.write = AtLastFlush}));
    return 2;
}
