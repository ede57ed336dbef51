#include "core/platform/process.h"

#include <unistd.h>

#include "core/platform/threads.h"

namespace CNTK::platform {
namespace {

// It changes only while the process has a single thread.
std::uint32_t g_forkGeneration = 1;

[[gnu::constructor(101)]] void CountForks() {
    AtFork(nullptr, nullptr, [] { ++g_forkGeneration; });
}

}  // namespace

long ProcessId() { return getpid(); }

std::uint32_t ForkGeneration() { return g_forkGeneration; }

}  // namespace CNTK::platform
