#include "cntk/switches.h"

#include <fmt/core.h>

#include <atomic>

#include "cntk/settings.h"

namespace CNTK::Internal {
namespace {

std::atomic<bool> g_reversesShapes, g_allowsRenaming, g_allowsSettingDevice, g_isDeterministic, g_isSynchronous,
    g_keepsPacked;
std::atomic<int> g_networkTraceLevel;

void SetOption(bool CompilerOptions::* option, bool value) {
    CompilerOptions options = GetCompilerOptions();
    options.*option = value;
    SetCompilerOptions(options);
}

}  // namespace

void EnableReversingTensorShapesInErrorMessages() { g_reversesShapes = true; }
bool IsReversingTensorShapesInErrorMessagesEnabled() { return g_reversesShapes; }

void AllowRenamingFunctions() { g_allowsRenaming = true; }
bool IsRenamingFunctionsAllowed() { return g_allowsRenaming; }

void AlwaysAllowSettingDefaultDevice() { g_allowsSettingDevice = true; }
bool IsSettingDefaultDeviceAlwaysAllowed() { return g_allowsSettingDevice; }

void EnableForwardValuesSharing() { SetOption(&CompilerOptions::shareBuffers, true); }
void DisableForwardValuesSharing() { SetOption(&CompilerOptions::shareBuffers, false); }

void SetComputationNetworkTraceLevel(int level) {
    g_networkTraceLevel = level;
    SetOption(&CompilerOptions::printPrograms, level > 0);
}
int GetComputationNetworkTraceLevel() { return g_networkTraceLevel; }

void PrintBuiltInfo() {
    fmt::print(stderr, "libcntkcore, with the API of CNTK 2.7\nCompiler: {}\nCPU threads: {}\n", __VERSION__,
               GetMaxNumCPUThreads());
}

void ForceDeterministicAlgorithms() { g_isDeterministic = true; }
bool ShouldForceDeterministicAlgorithms() { return g_isDeterministic; }

void EnableSynchronousGPUKernelExecution() { g_isSynchronous = true; }
bool IsSynchronousGPUKernelExecutionEnabled() { return g_isSynchronous; }

void SetAutomaticUnpackingOfPackedValues(bool disable) { g_keepsPacked = disable; }
bool IsAutomaticUnpackingOfPackedValuesDisabled() { return g_keepsPacked; }

}  // namespace CNTK::Internal
