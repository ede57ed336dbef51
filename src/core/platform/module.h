// Parts of the library that are loaded at first use, so that only their users need what they depend on.
#pragma once

#include <string>

namespace CNTK::detail {

/// Loads `libcntkcore-NAME.so` for good, and returns its `extern "C"` function `entry`. The file is beside this library
/// or, for a statically linked program, on the loader's path. Throws `std::runtime_error` with the loader's reason.
void* LoadModule(const std::string& name, const char* entry);

}  // namespace CNTK::detail
