// A file that is read at offsets, by any number of threads and forked children.
#pragma once

#include <span>
#include <string>

#include "core/platform/files.h"

namespace CNTK::data {

/// Every member throws `std::runtime_error`, with the path and the cause, if the file cannot be read.
class DataFile {
public:
    explicit DataFile(std::string path);

    const std::string& Path() const { return m_path; }
    /// As it was when the file was opened.
    size_t Size() const { return m_size; }

    void ReadInto(std::span<char> bytes, size_t offset) const;
    std::string Read(size_t begin, size_t end) const;

private:
    [[noreturn]] void Fail(std::string_view cause) const;

    std::string m_path;
    size_t m_size = 0;
    platform::ReadOnlyFile m_file;
};

}  // namespace CNTK::data
