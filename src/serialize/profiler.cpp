// CNTK's profiler, on the clocks of the kernels.
#include <mutex>
#include <optional>
#include <ostream>
#include <utility>

#include "cntk/bindings.h"
#include "cntk/timing.h"
#include "serialize/files.h"

namespace CNTK::Internal {
namespace {

std::mutex g_mutex;
std::optional<std::wstring> g_reportPath;

}  // namespace

void StartProfiler(const std::wstring& folder, bool /*syncGpu*/, size_t /*bufferBytes*/) {
    const std::scoped_lock lock(g_mutex);
    g_reportPath = (folder.empty() ? L"." : folder) + L"/kernels.txt";
    TakeKernelTimes();
}

void EnableProfiler() {
    const std::scoped_lock lock(g_mutex);
    if (g_reportPath) EnableNodeTiming();
}

void DisableProfiler() {
    const std::scoped_lock lock(g_mutex);
    if (g_reportPath) DisableNodeTimeing();
}

void StopProfiler() {
    const std::scoped_lock lock(g_mutex);
    if (!g_reportPath) return;
    DisableNodeTimeing();
    const std::wstring path = *std::exchange(g_reportPath, std::nullopt);
    detail::StagedFile(path, [](std::ostream& file) { file << TakeKernelTimes(); }).Commit();
}

}  // namespace CNTK::Internal
