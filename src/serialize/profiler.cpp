// CNTK's profiler, on the clocks of the kernels.
#include <mutex>
#include <optional>
#include <ostream>
#include <utility>

#include "cntk/bindings.h"
#include "cntk/timing.h"
#include "core/immortal.h"
#include "core/mutex.h"
#include "serialize/files.h"

namespace CNTK::Internal {
namespace {

detail::Mutex g_mutex;

// Set while the profiler runs.
std::optional<std::wstring>& ReportPath() {
    return detail::Immortal([] { return std::optional<std::wstring>(); });
}

}  // namespace

void StartProfiler(const std::wstring& folder, bool /*syncGpu*/, size_t /*bufferBytes*/) {
    const std::scoped_lock lock(g_mutex);
    ReportPath() = (folder.empty() ? L"." : folder) + L"/kernels.txt";
    TakeKernelTimes();
}

void EnableProfiler() {
    const std::scoped_lock lock(g_mutex);
    if (ReportPath()) EnableNodeTiming();
}

void DisableProfiler() {
    const std::scoped_lock lock(g_mutex);
    if (ReportPath()) DisableNodeTimeing();
}

void StopProfiler() {
    std::unique_lock lock(g_mutex);
    if (!ReportPath()) return;
    DisableNodeTimeing();
    const std::wstring path = *std::exchange(ReportPath(), std::nullopt);
    const auto times = TakeKernelTimes();
    lock.unlock();
    detail::StagedFile(path, [&](std::ostream& file) { file << times; }).Commit();
}

}  // namespace CNTK::Internal
