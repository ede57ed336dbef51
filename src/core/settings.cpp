#include "cntk/settings.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>

#include "cntk/switches.h"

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

size_t FromEnvironment(const char* name, size_t fallback) {
    const char* text = std::getenv(name);
    return text == nullptr ? fallback : std::strtoul(text, nullptr, 10);
}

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

bool MaxNumCPUThreadsSet() { return g_threadLimit != 0; }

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

size_t GenerateRandomSeed(bool perWorker) {
    if (g_seedIsFixed) return g_nextSeed;
    // Graphs are often built before MPI is opened, so the worker's place comes from what mpirun tells its processes.
    static const size_t workers = FromEnvironment("OMPI_COMM_WORLD_SIZE", 1);
    static const size_t rank = FromEnvironment("OMPI_COMM_WORLD_RANK", 0);
    return perWorker ? g_nextSeed++ * workers + rank : g_nextSeed++;
}

size_t NewUniqueId() { return g_nextId++; }

}  // namespace Internal
}  // namespace CNTK
