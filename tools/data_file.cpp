#include "data_file.h"

#include <filesystem>

#include "core/platform/files.h"

namespace tool {

DataFile::DataFile(const std::string& path)
    : m_path(path == "-" ? "/dev/stdin" : path),
      m_file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), &std::fclose) {
    if (!m_file) Fail("Cannot read '{}': {}.", m_path, CNTK::platform::LastError().message());
    if (std::filesystem::is_regular_file(m_path)) m_size = static_cast<double>(std::filesystem::file_size(m_path));
    Refill();
    SkipByteOrderMark();
    if (m_buffer.starts_with("\xFF\xFE") || m_buffer.starts_with("\xFE\xFF"))
        Fail("'{}' is UTF-16. Save it as UTF-8.", m_path);
    if (m_buffer.find('\0') != std::string::npos) Fail("'{}' is not text. Save it as CSV, in UTF-8.", m_path);
}

bool DataFile::Refill() {
    m_before += m_buffer.size();
    m_next = 0;
    m_buffer.resize(size_t{1} << 20);
    m_buffer.resize(std::fread(m_buffer.data(), 1, m_buffer.size(), m_file.get()));
    if (std::ferror(m_file.get()) != 0) Fail("Cannot read '{}': {}.", m_path, CNTK::platform::LastError().message());
    return !m_buffer.empty();
}

}  // namespace tool
