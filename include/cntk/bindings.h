// What CNTK offered to its language bindings.
#pragma once

#include <cstdint>

#include "cntk/function.h"

namespace CNTK {

/// A UDFDeserializeCallback that rebuilds nothing.
inline FunctionPtr NoOp(const std::vector<Variable>& /*operands*/, const std::wstring& /*name*/,
                        const Dictionary& /*state*/) {
    return nullptr;
}

namespace Internal {

/// The prefix, or the kind's name, and a number that no other uid has.
CNTK_API std::wstring GenerateUid(const std::wstring& prefix);
inline std::wstring GenerateUid(VariableKind kind) { return GenerateUid(VariableKindName(kind)); }

/// Rebuilds the user-defined Functions that were written in a binding's language. It gets their whole stored state.
class CNTK_API UDFDeserializeCallbackWrapper {
public:
    virtual ~UDFDeserializeCallbackWrapper() = default;
    virtual FunctionPtr operator()(const std::vector<Variable>& operands, const std::wstring& name,
                                   const Dictionary& state) const = 0;
};
using UDFDeserializeCallbackWrapperPtr = std::shared_ptr<UDFDeserializeCallbackWrapper>;

/// Load turns to it for any such Function that has no callback of its own. Null ends that.
CNTK_API void RegisterUDFDeserializeCallbackWrapper(UDFDeserializeCallbackWrapperPtr wrapper);

/// Whether Function::RegisterNativeUserFunction has been given this name.
CNTK_API bool IsNativeUserFunctionRegistered(const std::wstring& opName);

/// Throws `std::logic_error`: version 1 models can be loaded, but not written.
CNTK_API void SaveAsLegacyModel(const FunctionPtr& model, const std::wstring& path);

constexpr std::uint64_t DefaultProfilerBufferSize = std::uint64_t{32} << 20;

/// Begins a profile, which counts the kernels that run between EnableProfiler and DisableProfiler. It keeps totals, so
/// the last two arguments have no effect.
CNTK_API void StartProfiler(const std::wstring& folder = L"profiler", bool syncGpu = false,
                            size_t bufferBytes = DefaultProfilerBufferSize);
/// Without a profile, these do nothing.
CNTK_API void EnableProfiler();
CNTK_API void DisableProfiler();
/// Ends the profile, and writes the table of TakeKernelTimes to `kernels.txt` in its folder.
CNTK_API void StopProfiler();

}  // namespace Internal
}  // namespace CNTK
