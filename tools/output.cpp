#include "output.h"

#include <filesystem>
#include <fstream>
#include <iostream>

#include "core/platform/files.h"
#include "text.h"

namespace tool {

namespace fs = std::filesystem;

void WriteResult(const std::string& path, const CNTK::detail::Writing& write) {
    if (path.empty()) return write(std::cout);
    if (!fs::is_other(path)) return CNTK::detail::StagedFile(Wide(path), write).Commit();
    std::ofstream deviceOrPipe(path);
    write(deviceOrPipe);
}

void Write(std::ostream& stream, std::string_view text) {
    if (!(stream << text << std::flush)) Fail("Cannot write the result: {}.", CNTK::platform::LastError().message());
}

void RequireDistinct(const std::string& resultPath, const std::string& sourcePath) {
    if (std::error_code missing; fs::equivalent(resultPath, sourcePath, missing))
        Fail("The result would replace '{}', which it is made from. Give it another name.", sourcePath);
}

void Progress::Show(size_t count, const char* unit, double fraction) {
    if (fraction >= 1) return console.ClearStatus();
    const double seconds = CNTK::detail::SecondsSince(started);
    if (seconds < 1 || !console.WantsStatus()) return;
    const std::string bar = fraction > 0 ? CNTK::detail::ProgressBar(fraction, seconds) + "  " : "";
    console.ShowStatus(fmt::format("{}{} {}  {:.0f}/s", bar, count, unit, static_cast<double>(count) / seconds));
}

}  // namespace tool
