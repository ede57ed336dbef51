// The user's shared libraries.
#pragma once

#include <string>

namespace CNTK::platform {

/// Opens a library for good, and returns the address of one of its symbols. The name may lack the system's extension.
/// Throws `std::runtime_error` with the loader's reason.
void* LoadSymbol(const std::string& library, const std::string& symbol);

}  // namespace CNTK::platform
