// How a reader tells of faults in a file.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "cntk/settings.h"

namespace CNTK::data {

/// Writes a line to standard error, if `level` asks for warnings.
void Warn(TraceLevel level, std::string_view message);

/// Counts the errors in one text file. Lines count from 1.
class Diagnostics {
public:
    Diagnostics(std::string path, size_t maxErrors, TraceLevel level)
        : m_path(std::move(path)), m_maxErrors(maxErrors), m_level(level) {}

    /// Throws `std::runtime_error`.
    [[noreturn]] void Fatal(size_t line, std::string_view cause) const;
    /// Warns while errors are tolerated, and is fatal after that.
    void Error(size_t line, std::string_view cause);
    /// The same, for a place that is spelled out.
    void ErrorAt(std::string_view place, std::string_view cause);
    /// Warns of something harmless. Once is enough.
    void Remark(size_t line, std::string_view cause);
    bool HasRemarked() const { return m_hasRemarked; }

    /// For text that has been read before: its errors are not counted or told twice.
    Diagnostics Muted() const;

private:
    std::string m_path;
    size_t m_maxErrors;
    TraceLevel m_level;
    size_t m_errors = 0;
    bool m_hasRemarked = false;
};

}  // namespace CNTK::data
