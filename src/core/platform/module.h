// Parts of the library that are loaded at first use, so that only their users need what they depend on.
#pragma once

#include <string>

namespace CNTK::detail {

/// Who sees the symbols of a module, and of the libraries that it brings in.
enum class ModuleScope {
    Global,  ///< The whole process, as the plug-ins that those libraries load may need.
    Local,   ///< Only the module, so that they never take the place of the host's.
};

/// Loads `libcntkcore-NAME.so` for good, and returns its `extern "C"` function `entry`. The file is beside this library
/// or, for a statically linked program, on the loader's path. Throws `std::runtime_error` with the loader's reason.
void* LoadModule(const std::string& name, const char* entry, ModuleScope scope = ModuleScope::Global);

}  // namespace CNTK::detail
