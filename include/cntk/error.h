// The printf-style error functions that user code shares with CNTK.
#pragma once

#include <stdexcept>

#include "cntk/common.h"

namespace CNTK {

/// Throws `E` with a printf-style message; `%S` and `%ls` print wide strings as UTF-8.
/// `E` is `std::runtime_error`, `std::logic_error` or `std::invalid_argument`.
template <typename E>
[[noreturn]] CNTK_API void ThrowFormatted(const char* format, ...);

}  // namespace CNTK

// These are macros so that they work with and without `CNTK::`, inside the namespace or not.
#ifndef RuntimeError
/// Throws `std::runtime_error`.
#define RuntimeError ThrowFormatted<std::runtime_error>
#endif
#ifndef LogicError
/// Throws `std::logic_error`.
#define LogicError ThrowFormatted<std::logic_error>
#endif
#ifndef InvalidArgument
/// Throws `std::invalid_argument`.
#define InvalidArgument ThrowFormatted<std::invalid_argument>
#endif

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
