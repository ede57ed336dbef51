// Calls into the user's code. It runs under no lock of ours, in the host's floating-point mode, and whatever it throws
// reaches the caller as it is.
#pragma once

#include <cstddef>
#include <exception>

#include "cntk/value.h"
#include "core/error.h"
#include "core/platform/floating_point.h"

namespace CNTK::detail {

/// Marks the rest of a scope as the user's code.
class UserCode {
public:
    UserCode();
    UserCode(const UserCode&) = delete;
    UserCode& operator=(const UserCode&) = delete;
    ~UserCode();

private:
    platform::FloatingPointMode m_mode{platform::FloatingPointMode::Kind::Host};
    int m_exceptionsInFlight = std::uncaught_exceptions();
    size_t m_throwsBefore;
};

/// Returns `work()`, which is UserCode.
template <typename Work>
decltype(auto) CallUser(const Work& work) {
    const UserCode scope;
    return work();
}

/// Tells a handler whose exception it has caught. The type cannot: the user may throw a `std::runtime_error` too.
class ExceptionOrigin {
public:
    /// Make it before the `try`.
    ExceptionOrigin();

    bool IsUserCode() const;

private:
    size_t m_throwsBefore;
};

/// WithContext, for work that may call UserCode. Only the library's own exceptions get the context.
template <typename Work, typename Context>
decltype(auto) WithContextOnOurErrors(const Work& work, const Context& context) {
    const ExceptionOrigin origin;
    try {
        return work();
    } catch (const std::exception&) {
        if (origin.IsUserCode()) throw;
        RethrowWithContext(context());
    }
}

/// Whether it is of a subclass, whose virtual members are the user's code.
bool IsUserDefined(const Value& value);

/// The Value itself or, for a subclass, one over the same data and mask that runs no user code.
ValuePtr PlainValue(const ValuePtr& value);

}  // namespace CNTK::detail
