// libjpeg and libpng report an error through a callback that must not return.
#pragma once

#include <array>
#include <csetjmp>
#include <string_view>

#include "data/image/decoders/decoders.h"

namespace CNTK::data {

/// Turns that callback into an exception, without unwinding through the library's C.
class ErrorJump {
public:
    /// Runs `calls`, and throws if they end in `Leave`. They must make no object that has a destructor.
    template <typename Calls>
    void Guard(const Calls& calls) {
        if (setjmp(m_place) != 0) ranOut ? FailAsCutShort() : FailAsDamaged(m_cause.data());
        calls();
    }

    [[noreturn]] void Leave(std::string_view cause) {
        cause.copy(m_cause.data(), m_cause.size() - 1);
        std::longjmp(m_place, 1);
    }

    bool ranOut = false;  ///< The library has asked for more than the file has.

private:
    std::jmp_buf m_place;
    std::array<char, 256> m_cause{};
};

}  // namespace CNTK::data
