#include "data/io/data_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/error.h"

namespace CNTK::data {

DataFile::DataFile(std::string path) : m_path(std::move(path)) {
    // Reading at offsets rules out pipes; and opening one could wait for ever.
    std::error_code error;
    if (!std::filesystem::is_regular_file(m_path, error)) Fail(error ? error.message() : "it is not a regular file");
    m_size = std::filesystem::file_size(m_path);
    m_descriptor = open(m_path.c_str(), O_RDONLY | O_CLOEXEC);
    if (m_descriptor < 0) Fail(std::generic_category().message(errno));
}

DataFile::~DataFile() { close(m_descriptor); }

void DataFile::ReadInto(std::span<char> bytes, size_t offset) const {
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t count = pread(m_descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count > 0) done += count;
        if (count < 0 && errno != EINTR) Fail(std::generic_category().message(errno));
        if (count == 0)
            detail::Fail("'{}' cannot be read up to byte {}, as it could when it was opened.", m_path,
                         offset + bytes.size());
    }
}

std::string DataFile::Read(size_t begin, size_t end) const {
    std::string bytes(end - begin, '\0');
    ReadInto(bytes, begin);
    return bytes;
}

void DataFile::Fail(std::string_view cause) const { detail::Fail("'{}' cannot be read: {}.", m_path, cause); }

}  // namespace CNTK::data
