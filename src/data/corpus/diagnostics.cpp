#include "data/corpus/diagnostics.h"

#include <cstdint>
#include <cstdio>

#include "core/error.h"
#include "data/io/row_reader.h"

namespace CNTK::data {

void Warn(TraceLevel level, std::string_view message) {
    // std::cerr may not exist yet before `main`, and its buffer may be the user's code.
    if (level >= TraceLevel::Warning) std::fputs(fmt::format("Warning: {}\n", message).c_str(), stderr);
}

void Diagnostics::Fatal(size_t line, std::string_view cause) const {
    detail::Fail("{}: {}", LocateLine(m_path, line), cause);
}

void Diagnostics::Error(size_t line, std::string_view cause) { ErrorAt(LocateLine(m_path, line), cause); }

void Diagnostics::ErrorAt(std::string_view place, std::string_view cause) {
    if (m_maxErrors == 0) detail::Fail("{}: {}", place, cause);
    if (m_errors == m_maxErrors) detail::Fail("{}: {} That is more errors than maxErrors, {}.", place, cause, m_errors);
    ++m_errors;
    Warn(m_level, fmt::format("{}: {}", place, cause));
}

void Diagnostics::Remark(size_t line, std::string_view cause) {
    m_hasRemarked = true;
    Warn(m_level, fmt::format("{}: {}", LocateLine(m_path, line), cause));
}

Diagnostics Diagnostics::Muted() const { return {m_path, SIZE_MAX, TraceLevel::Error}; }

}  // namespace CNTK::data
