// Where a command's results and progress go.
#pragma once

#include "core/progress_bar.h"
#include "serialize/files.h"

namespace tool {

/// To a file, which is replaced whole or not at all, or to standard output if the path is empty.
void WriteResult(const std::string& path, const CNTK::detail::Writing& write);
/// Throws unless all of the text is written.
void Write(std::ostream& stream, std::string_view text);

/// Throws if a result would replace the file that it is made from.
void RequireDistinct(const std::string& resultPath, const std::string& sourcePath);

/// Shows on standard error how far a job is, after its first second.
struct Progress {
    /// `fraction` is that of the job done, or 0 if it is not known.
    void Show(size_t count, const char* unit, double fraction);

    CNTK::detail::Console console{stderr};
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

}  // namespace tool
