#include "data_file.h"

#include <sys/stat.h>

#include <system_error>

namespace tool {

DataFile::DataFile(const std::string& path)
    : m_path(path == "-" ? "/dev/stdin" : path),
      m_file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), &std::fclose) {
    if (!m_file) Fail("Cannot read '{}': {}.", m_path, std::generic_category().message(errno));
    if (struct stat status{}; fstat(fileno(m_file.get()), &status) == 0) m_size = status.st_size;
    Refill();
    if (m_buffer.starts_with("\xEF\xBB\xBF")) m_next = 3;
    if (m_buffer.starts_with("\xFF\xFE") || m_buffer.starts_with("\xFE\xFF"))
        Fail("'{}' is UTF-16. Save it as UTF-8.", m_path);
    if (m_buffer.find('\0') != std::string::npos) Fail("'{}' is not text. Save it as CSV, in UTF-8.", m_path);
}

bool DataFile::Refill() {
    m_before += m_buffer.size();
    m_next = 0;
    m_buffer.resize(size_t{1} << 20);
    m_buffer.resize(std::fread(m_buffer.data(), 1, m_buffer.size(), m_file.get()));
    if (std::ferror(m_file.get()) != 0) Fail("Cannot read '{}': {}.", m_path, std::generic_category().message(errno));
    return !m_buffer.empty();
}

}  // namespace tool
