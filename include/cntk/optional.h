// Internal::Optional.
#pragma once

#include "cntk/error.h"

namespace CNTK {
namespace Internal {

/// A setting that may be left unset. The API is C++14, which has no `std::optional`.
template <typename T>
class Optional {
public:
    /// Sets the value.
    Optional& operator=(T value) {
        m_value = std::move(value);
        m_isSet = true;
        return *this;
    }
    /// Unsets it.
    void Reset() { m_isSet = false; }
    /// Whether it is set.
    bool IsInitialized() const { return m_isSet; }
    /// The value. Throws `std::runtime_error` if it is unset.
    T Get() const {
        if (!m_isSet) RuntimeError("Optional: there is no value to get.");
        return m_value;
    }

private:
    T m_value{};
    bool m_isSet = false;
};

}  // namespace Internal
}  // namespace CNTK
