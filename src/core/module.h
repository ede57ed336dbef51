// Parts of the library that are loaded at first use, so that only their users need what they depend on.
#pragma once

#include <string>

namespace CNTK::detail {

/// Loads `libcntkcore-NAME.so` from this library's folder, for good, and returns its `extern "C"` function `entry`.
/// Throws `std::runtime_error` with the loader's reason.
void* LoadModule(const std::string& name, const char* entry);

}  // namespace CNTK::detail
