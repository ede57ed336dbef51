#include "harness.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

namespace CNTK::fuzz {
namespace {

namespace fs = std::filesystem;

// Exceptions change their type as they gain context, so only the message tells where one began.
bool ShowsAMissingCheck(std::string_view message) {
    constexpr std::array kSigns = {
        "A defect in", "Out of memory", "std::", "vector::", "string::", "_view::", "::at", "bad optional"};
    // Not `find`, whose memcmp libFuzzer watches: it would put the signs into inputs, which messages quote.
    return std::ranges::any_of(kSigns,
                               [&](std::string_view sign) { return !std::ranges::search(message, sign).empty(); });
}

struct ScratchFolder {
    ScratchFolder() { fs::create_directories(path); }
    ~ScratchFolder() { fs::remove_all(path); }

    const fs::path path = fs::temp_directory_path() / ("cntk-fuzz-" + std::to_string(getpid()));
};

}  // namespace

bool Attempt(const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        if (!ShowsAMissingCheck(error.what())) return false;
        std::cerr << "ERROR: a check is missing: " << error.what() << '\n';
        std::abort();
    }
}

std::wstring ScratchFile(const std::string& name, std::string_view bytes) {
    static const ScratchFolder kFolder;
    const fs::path path = kFolder.path / name;
    fs::remove(path);  // Some file systems flush a file that is overwritten.
    std::ofstream(path, std::ios::binary) << bytes;
    return path.wstring();
}

std::string BytesOf(const Dictionary& dictionary) {
    std::ostringstream stream;
    stream << dictionary;
    return stream.str();
}

Dictionary DictionaryFrom(const std::string& bytes) {
    std::istringstream stream(bytes);
    Dictionary dictionary;
    stream >> dictionary;
    return dictionary;
}

}  // namespace CNTK::fuzz
