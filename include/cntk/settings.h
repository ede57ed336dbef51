// Process-wide settings. All of them may be read and set from any thread.
#pragma once

#include <climits>

#include "cntk/common.h"

namespace CNTK {

enum class TraceLevel : unsigned { Error = 0, Warning = 1, Info = 2 };

/// How much the library says on standard error. It starts as Warning.
CNTK_API void SetTraceLevel(TraceLevel level);
CNTK_API TraceLevel GetTraceLevel();

/// Whether the compiler verifies its program after every pass. It starts off. Inputs are checked either way.
CNTK_API void SetCheckedMode(bool enabled);
CNTK_API bool GetCheckedMode();

/// The most threads that one operation uses. It starts as `OMP_NUM_THREADS` or, without that, as the processors that
/// the process's affinity mask and its container's quota allow. 0 restores that.
CNTK_API void SetMaxNumCPUThreads(size_t count);
CNTK_API size_t GetMaxNumCPUThreads();

/// What computes matrix products on the CPU.
enum class ProductProvider {
    Automatic,  ///< On x86, the built-in kernels. Elsewhere large products go to the BLAS, if its module is there.
    BuiltIn,
    Blas,  ///< The BLAS that the library was built with, for all products whose strides it can follow.
};

/// It starts as the environment's `CNTK_PRODUCT_PROVIDER` says (`automatic`, `builtin` or `blas`), or as Automatic.
/// Choosing Blas throws `std::runtime_error` if its module cannot be loaded.
CNTK_API void SetProductProvider(ProductProvider provider);
CNTK_API ProductProvider GetProductProvider();

/// Whether momentum learners scale the gradient by one minus the momentum, unless told. It starts true.
CNTK_API void SetDefaultUnitGainValue(bool value);
CNTK_API bool DefaultUnitGainValue();

/// As a seed, asks for the next automatic one.
constexpr unsigned long SentinelValueForAutoSelectRandomSeed = ULONG_MAX - 2;

/// How graphs are compiled. Results agree under every setting, up to rounding; only speed and memory differ.
struct CompilerOptions {
    bool referenceBackEnd = false;  ///< Run plain loops, and Eigen's products, in double. Slow: for checking results.
    bool mergeDuplicates = true;    ///< Compute equal subexpressions once.
    bool fuseAddends = true;        ///< Let a product add a bias or another product, and apply a map, as it goes.
    bool fuseMaps = true;           ///< Run chains of elementwise operations, and their sums, in one pass.
    bool keepChannelsLast = true;   ///< Leave images in the order that convolutions want between them.
    bool shareBuffers = true;       ///< Reuse memory once its value is no longer needed.
    bool printPrograms = false;     ///< Write each compiled program to standard error.
};

/// Applies to what is compiled from now on. A Function compiles when it is first asked for a set of outputs.
CNTK_API void SetCompilerOptions(const CompilerOptions& options);
CNTK_API CompilerOptions GetCompilerOptions();

/// How many kernel programs this process has compiled. It stops growing once a workload is warm.
CNTK_API size_t CompiledProgramCount();

namespace Internal {

/// Restarts the automatic seeds at `seed`, and ends the effect of SetFixedRandomSeed.
CNTK_API void ResetRandomSeed(unsigned long seed = 0);
/// Makes every automatic seed `seed`.
CNTK_API void SetFixedRandomSeed(unsigned long seed);
CNTK_API bool IsRandomSeedFixed();
/// The automatic seed that comes next.
CNTK_API unsigned long GetRandomSeed();
/// Takes the next automatic seed. With `perWorker`, it differs between workers once they have a communicator.
CNTK_API size_t GenerateRandomSeed(bool perWorker = false);
/// A number that no earlier call returned.
CNTK_API size_t NewUniqueId();

}  // namespace Internal
}  // namespace CNTK
