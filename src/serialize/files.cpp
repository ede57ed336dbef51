#include "serialize/files.h"

#include <filesystem>
#include <fstream>
#include <random>

#include "core/error.h"

namespace CNTK::detail {
namespace {

namespace fs = std::filesystem;

std::string SystemPath(const std::wstring& path) {
    if (path.empty() || path.find(L'\0') != std::wstring::npos)
        Reject("The path '{}' is empty or holds a null character.", Utf8(path.c_str()));
    return Utf8(path);
}

void RequireSuccess(std::error_code error) {
    if (error) Fail("{}.", error.message());
}

// Some file systems cannot do this for a folder, and the file is whole either way.
void SynchronizeFolderOf(const fs::path& file) { platform::Synchronize(file.parent_path()); }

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

std::string TemporaryNames::New() const {
    std::random_device random;
    return fs::path(folder) / fmt::format("{}{:08x}{:08x}{}", prefix, random(), random(), suffix);
}

void TemporaryNames::RemoveAbandoned() const {
    constexpr size_t kDigits = 16;
    std::error_code error;  // Tidying up is no reason for a save to fail.
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (name.size() == prefix.size() + kDigits + suffix.size() && name.starts_with(prefix) &&
            name.ends_with(suffix) &&
            name.find_first_not_of("0123456789abcdef", prefix.size()) >= prefix.size() + kDigits)
            platform::RemoveUnlessLocked(entry->path());
    }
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
    m_target = target;

    const TemporaryNames names = {target.parent_path(), ".cntk-", ".tmp"};
    names.RemoveAbandoned();
    // Until it is locked, another save may take the file for an abandoned one.
    do {
        m_file.Close();
        RequireSuccess(m_file.Create(m_temporary = names.New()));
    } while (!m_file.Lock() || !fs::exists(m_temporary));
    if (fs::exists(old)) fs::permissions(m_temporary, old.permissions() | fs::perms::owner_read);

    std::ostream stream(&m_file);
    write(stream);
    RequireSuccess(m_file.Synchronize());
    if (!stream) Fail("its contents could not be written.");
}

void StagedFile::Commit() {
    std::error_code error;
    fs::rename(m_temporary, m_target, error);
    if (error) Fail("{}: {}.", Context(), error.message());
    m_temporary.clear();
    SynchronizeFolderOf(m_target);
}

bool StagedFile::Link(const std::string& path) const {
    std::error_code error;
    fs::create_hard_link(m_temporary, path, error);
    SynchronizeFolderOf(path);
    return !error;
}

std::string StagedFile::Context() const { return "Cannot save '" + m_given + "'"; }

}  // namespace CNTK::detail
