// How an example starts and ends.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>

// CLI11 has a class by the name of one of CNTK's macros.
#pragma push_macro("RuntimeError")
#undef RuntimeError
#include <CLI/CLI.hpp>
#pragma pop_macro("RuntimeError")

namespace examples {

/// Checks an option that counts something.
inline const CLI::Range kPositive(1, std::numeric_limits<int>::max(), "POSITIVE");

/// The library takes paths as wide text. `path.wstring()` would refuse names outside ASCII in the C locale.
inline std::wstring Wide(const std::filesystem::path& path) {
    const std::u32string codePoints = path.u32string();
    return {codePoints.begin(), codePoints.end()};
}

/// Parses the command line, does the job, and returns the exit status.
inline int Run(CLI::App& app, int argc, char** argv, const std::function<void()>& job) {
    try {
        app.parse(argc, argv);
        job();
        return 0;
    } catch (const CLI::ParseError& error) {
        return app.exit(error);
    } catch (const std::exception& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return 1;
    }
}

}  // namespace examples
