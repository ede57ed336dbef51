#include "serialize/files.h"

#include <filesystem>
#include <fstream>
#include <random>

#include "core/error.h"
#include "core/platform/files.h"

namespace CNTK::detail {
namespace {

namespace fs = std::filesystem;

std::string SystemPath(const std::wstring& path) {
    if (path.empty() || path.find(L'\0') != std::wstring::npos)
        Reject("The path '{}' is empty or holds a null character.", Utf8(path.c_str()));
    return Utf8(path);
}

[[noreturn]] void FailWithSystemError(std::error_code error = platform::LastError()) { Fail("{}.", error.message()); }

}  // namespace

void ReadStream(std::istream& stream, const std::string& description, const Reading& read) {
    try {
        if (!stream) Fail("it is not open, or has failed already.");
        // Reading to the end sets the fail bit, which the caller's stream may be set to throw on.
        std::istream own(stream.rdbuf());
        own.exceptions(std::ios::badbit);
        read(own);
    } catch (const UnsupportedInput& error) {
        Reject("Cannot load {}: {}", description, error.what());
    } catch (const std::exception& error) {
        if (!IsLibraryError(error) && !dynamic_cast<const std::ios::failure*>(&error)) throw;
        Fail("Cannot load {}: {}", description, error.what());
    }
}

void ReadFile(const std::wstring& path, const Reading& read) {
    const std::string name = SystemPath(path);
    std::ifstream file(name, std::ios::binary);
    if (!file) Fail("Cannot load '{}': {}.", name, platform::LastError().message());
    ReadStream(file, "'" + name + "'", read);
}

// Delegating makes the destructor run if staging throws.
StagedFile::StagedFile(const std::wstring& path, const Writing& write) : StagedFile() {
    m_given = SystemPath(path);
    WithContext([&] { Stage(write); }, [&] { return Context(); });
}

StagedFile::~StagedFile() {
    std::error_code ignored;
    if (!m_temporary.empty()) fs::remove(m_temporary, ignored);
}

void StagedFile::Stage(const Writing& write) {
    const fs::path target = fs::weakly_canonical(fs::absolute(m_given));
    const fs::file_status old = fs::status(target);
    if (!target.has_filename() || (fs::exists(old) && !fs::is_regular_file(old))) Fail("it is not an ordinary file.");
    fs::create_directories(target.parent_path());

    std::random_device random;
    m_target = target;
    m_temporary = target.parent_path() / fmt::format(".cntk-{:08x}{:08x}.tmp", random(), random());
    std::ofstream file(m_temporary, std::ios::binary);
    if (!file) FailWithSystemError();
    if (fs::exists(old)) fs::permissions(m_temporary, old.permissions() | fs::perms::owner_read);
    write(file);
    if (file) file.close();
    if (!file) FailWithSystemError();
    if (const std::error_code error = platform::Synchronize(m_temporary)) FailWithSystemError(error);
}

void StagedFile::Commit() {
    std::error_code error;
    fs::rename(m_temporary, m_target, error);
    if (error) Fail("{}: {}.", Context(), error.message());
    m_temporary.clear();
    // Some file systems cannot do this for a folder, and the file is whole either way.
    platform::Synchronize(fs::path(m_target).parent_path());
}

std::string StagedFile::Context() const { return "Cannot save '" + m_given + "'"; }

}  // namespace CNTK::detail
