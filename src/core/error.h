// How the library throws.
#pragma once

#include <source_location>
#include <stdexcept>
#include <utility>

#include "core/text.h"

namespace CNTK::detail {

template <typename Exception, typename... Arguments>
[[noreturn]] void Throw(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Exception(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The caller passed something that cannot work.
template <typename... Arguments>
[[noreturn]] void Reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    Throw<std::invalid_argument>(format, std::forward<Arguments>(arguments)...);
}

/// A file, or the state of an object, does not allow what was asked.
template <typename... Arguments>
[[noreturn]] void Fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    Throw<std::runtime_error>(format, std::forward<Arguments>(arguments)...);
}

/// Whether its type is exactly one of the standard ones that the library throws. Any other may be the user's.
bool IsLibraryError(const std::exception& error);

/// Throws the exception being handled again. A library error gets `context` before its message, and stays an
/// `invalid_argument`, a `logic_error` or a `runtime_error`. Any other passes untouched.
[[noreturn]] void RethrowWithContext(const std::string& context);

/// Returns `work()`. If that throws, `context()` says where. The user's code has no place in `work`, since it
/// may throw the library's types too.
template <typename Work, typename Context>
decltype(auto) WithContext(const Work& work, const Context& context) {
    try {
        return work();
    } catch (const std::exception&) {
        RethrowWithContext(context());
    }
}

[[noreturn]] void ReportDefect(const std::source_location& where);

/// Guards against our own mistakes. It throws rather than aborts, since the process belongs to the user.
inline void Assert(bool holds, const std::source_location& where = std::source_location::current()) {
    if (!holds) ReportDefect(where);
}

}  // namespace CNTK::detail
