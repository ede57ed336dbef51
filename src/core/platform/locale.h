// Text that does not depend on the host's locale.
#pragma once

#include <cstdarg>
#include <string>

namespace CNTK::platform {

/// As `vsprintf`, with wide strings written as UTF-8. If the arguments cannot be written, it returns `format` itself.
[[gnu::format(printf, 1, 0)]] std::string FormatAsUtf8(const char* format, std::va_list arguments);

}  // namespace CNTK::platform
