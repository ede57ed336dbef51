#include "cntk/settings.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace CNTK {
namespace {

constexpr size_t kMaxThreads = 1024;

std::atomic<TraceLevel> g_traceLevel = TraceLevel::Warning;
std::atomic<bool> g_checkedMode = false;
std::atomic<size_t> g_threadLimit = 0;
std::atomic<bool> g_unitGain = true;
std::atomic<size_t> g_nextId = 0;
std::atomic<unsigned long> g_nextSeed = 0;
std::atomic<bool> g_seedIsFixed = false;

std::mutex g_compilerOptionsMutex;
CompilerOptions g_compilerOptions;

}  // namespace

void SetTraceLevel(TraceLevel level) { g_traceLevel = level; }
TraceLevel GetTraceLevel() { return g_traceLevel; }

void SetCheckedMode(bool enabled) { g_checkedMode = enabled; }
bool GetCheckedMode() { return g_checkedMode; }

void SetMaxNumCPUThreads(size_t count) { g_threadLimit = std::min(count, kMaxThreads); }

size_t GetMaxNumCPUThreads() {
    static const auto kDefault = static_cast<size_t>(omp_get_max_threads());
    const size_t limit = g_threadLimit;
    return limit == 0 ? kDefault : limit;
}

void SetDefaultUnitGainValue(bool value) { g_unitGain = value; }
bool DefaultUnitGainValue() { return g_unitGain; }

void SetCompilerOptions(const CompilerOptions& options) {
    const std::scoped_lock lock(g_compilerOptionsMutex);
    g_compilerOptions = options;
}

CompilerOptions GetCompilerOptions() {
    const std::scoped_lock lock(g_compilerOptionsMutex);
    return g_compilerOptions;
}

namespace Internal {

void ResetRandomSeed(unsigned long seed) {
    g_nextSeed = seed;
    g_seedIsFixed = false;
}

void SetFixedRandomSeed(unsigned long seed) {
    g_nextSeed = seed;
    g_seedIsFixed = true;
}

bool IsRandomSeedFixed() { return g_seedIsFixed; }
unsigned long GetRandomSeed() { return g_nextSeed; }
size_t GenerateRandomSeed(bool /*perWorker*/) { return g_seedIsFixed ? g_nextSeed.load() : g_nextSeed++; }
size_t NewUniqueId() { return g_nextId++; }

}  // namespace Internal
}  // namespace CNTK
