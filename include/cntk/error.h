// The printf-style error functions that user code shares with CNTK.
#pragma once

#include <stdexcept>

#include "cntk/common.h"

namespace CNTK {

/// Throws `E` with a printf-style message; `%S` and `%ls` print wide strings as UTF-8.
/// `E` is `std::runtime_error`, `std::logic_error` or `std::invalid_argument`.
template <typename E>
[[noreturn]] CNTK_API void ThrowFormatted(const char* format, ...);

/// Throws `std::runtime_error`.
template <typename... Arguments>
[[noreturn]] void RuntimeError(const char* format, Arguments... arguments) {
    ThrowFormatted<std::runtime_error>(format, arguments...);
}

/// Throws `std::logic_error`.
template <typename... Arguments>
[[noreturn]] void LogicError(const char* format, Arguments... arguments) {
    ThrowFormatted<std::logic_error>(format, arguments...);
}

/// Throws `std::invalid_argument`.
template <typename... Arguments>
[[noreturn]] void InvalidArgument(const char* format, Arguments... arguments) {
    ThrowFormatted<std::invalid_argument>(format, arguments...);
}

}  // namespace CNTK

#ifndef NOT_IMPLEMENTED
/// A statement that throws `std::logic_error`, naming its place in the source.
#define NOT_IMPLEMENTED                                                                                                \
    {                                                                                                                  \
        ::CNTK::ThrowFormatted<std::logic_error>("%s, line %d: %s is not implemented.", __FILE__, __LINE__, __func__); \
    }
#endif

#ifndef UNUSED
/// Silences the warning about an unused variable.
#define UNUSED(x) (void)(x)
#endif
