// The floating-point mode belongs to the host: it may trap on NaN, round upward, or read the flags afterwards.
#pragma once

#include <cfenv>

namespace CNTK::platform {

/// While it lives, this thread computes in another mode. Then the mode and the flags are as they were.
class FloatingPointMode {
public:
    enum class Kind {
        /// Rounds to nearest, and traps on nothing.
        Standard,
        /// As Standard, but on x86 it takes denormal numbers as zero. Decaying averages fill up with them, and some
        /// processors are a hundred times slower on them.
        Kernels,
        /// What the thread had before the library changed it, for calling the user's code.
        Host,
    };

    explicit FloatingPointMode(Kind kind);
    FloatingPointMode(const FloatingPointMode&) = delete;
    FloatingPointMode& operator=(const FloatingPointMode&) = delete;
    ~FloatingPointMode();

private:
    std::fenv_t m_previous{};
    const std::fenv_t* m_previousHosts;
};

}  // namespace CNTK::platform
