#include "result_file.h"

#include <unistd.h>

#include <filesystem>

#include "text.h"

namespace tool {

namespace fs = std::filesystem;

ResultFile::ResultFile(const std::string& path) : m_path(path) {
    if (path.empty()) return;
    // Renaming would replace a device or a pipe instead of writing to it.
    if (!fs::exists(path) || fs::is_regular_file(path)) {
        m_path = fs::weakly_canonical(path);
        m_temporary = fmt::format("{}.{}.part", m_path, getpid());
    }
    m_file = m_temporary.empty() ? std::fopen(path.c_str(), "w") : std::fopen(m_temporary.c_str(), "wx");
    if (m_file == nullptr) FailToWrite();
}

ResultFile::~ResultFile() {
    if (m_file != stdout) std::fclose(m_file);
    if (!m_temporary.empty()) std::remove(m_temporary.c_str());
}

void ResultFile::Write(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), m_file) != text.size()) FailToWrite();
}

void ResultFile::Commit() {
    if (std::fflush(m_file) != 0) FailToWrite();
    if (m_temporary.empty()) return;
    if (fs::exists(m_path)) fs::permissions(m_temporary, fs::status(m_path).permissions());
    if (fsync(fileno(m_file)) != 0 || std::rename(m_temporary.c_str(), m_path.c_str()) != 0) FailToWrite();
    m_temporary.clear();
}

void ResultFile::FailToWrite() const {
    const std::string cause = std::generic_category().message(errno);
    Fail("Cannot write {}: {}.", m_path.empty() ? "to standard output" : "'" + m_path + "'", cause);
}

void RequireDistinct(const std::string& resultPath, const std::string& sourcePath) {
    if (std::error_code missing; fs::equivalent(resultPath, sourcePath, missing))
        Fail("The result would replace '{}', which it is made from. Give it another name.", sourcePath);
}

}  // namespace tool
