// Reading and replacing files. Paths reach the system as UTF-8, whatever the locale.
#pragma once

#include <functional>
#include <iosfwd>
#include <stdexcept>
#include <string>

#include "core/platform/files.h"

namespace CNTK::detail {

using Reading = std::function<void(std::istream&)>;
using Writing = std::function<void(std::ostream&)>;

/// An input that is sound, but that the library has no use for.
struct UnsupportedInput : std::invalid_argument {
    using invalid_argument::invalid_argument;
};

/// Runs `read`. Any other error of the library or the stream is damage, so it becomes a `std::runtime_error` that
/// names the input. The user's own exceptions pass untouched.
void ReadStream(std::istream& stream, const std::string& description, const Reading& read);
void ReadFile(const std::wstring& path, const Reading& read);

/// Names for files that last only as long as a save: a random number between a prefix and a suffix.
struct TemporaryNames {
    std::string folder, prefix, suffix;

    /// A path that no other save has.
    std::string New() const;
    /// Removes the files so named that killed saves have left. A StagedFile's is safe while the object lives.
    void RemoveAbandoned() const;
};

/// New contents for a file, safely on the disk under another name. They are discarded unless committed, so files that
/// belong together can all be staged before any is replaced.
class StagedFile {
public:
    /// Makes any missing folders, and removes what killed saves have left there. A link is followed, and an existing
    /// file's permissions are kept.
    StagedFile(const std::wstring& path, const Writing& write);
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    ~StagedFile();

    /// Replaces the file in one step.
    void Commit();
    /// Before that, gives the new contents a second name. False if the file system cannot.
    bool Link(const std::string& path) const;

private:
    StagedFile() = default;
    void Stage(const Writing& write);
    std::string Context() const;

    std::string m_given, m_target, m_temporary;
    platform::OutputFile m_file;  // Its lock tells other saves that this one is running.
};

}  // namespace CNTK::detail
