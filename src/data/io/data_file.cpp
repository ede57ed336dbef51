#include "data/io/data_file.h"

#include <filesystem>

#include "core/error.h"

namespace CNTK::data {

DataFile::DataFile(std::string path) : m_path(std::move(path)) {
    // Reading at offsets rules out pipes; and opening one could wait for ever.
    std::error_code error;
    if (!std::filesystem::is_regular_file(m_path, error)) Fail(error ? error.message() : "it is not a regular file");
    m_size = std::filesystem::file_size(m_path);
    error = m_file.Open(m_path);
    if (error) Fail(error.message());
}

void DataFile::ReadInto(std::span<char> bytes, size_t offset) const {
    std::error_code error;
    if (m_file.ReadAt(bytes, offset, error) == bytes.size()) return;
    if (error) Fail(error.message());
    detail::Fail("'{}' cannot be read up to byte {}, as it could when it was opened.", m_path, offset + bytes.size());
}

std::string DataFile::Read(size_t begin, size_t end) const {
    std::string bytes(end - begin, '\0');
    ReadInto(bytes, begin);
    return bytes;
}

void DataFile::Fail(std::string_view cause) const { detail::Fail("'{}' cannot be read: {}.", m_path, cause); }

}  // namespace CNTK::data
