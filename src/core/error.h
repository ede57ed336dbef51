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

/// Throws the exception being handled again, as the same standard type, with `context` before its message.
[[noreturn]] void RethrowWithContext(const std::string& context);

/// Returns `work()`. If that throws, `context()` says where.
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
