#include "data/io/zip_archive.h"

#include <minizip/unzip.h>

#include <array>

#include "core/error.h"
#include "data/io/data_file.h"

namespace CNTK::data {

using detail::Fail;

ZipArchive::ZipArchive(const std::string& path) : m_archive(unzOpen64(DataFile(path).Path().c_str()), unzClose) {
    if (!m_archive) Fail("'{}' is not a zip archive.", path);
    std::string name(UINT16_MAX, '\0');
    for (int status = unzGoToFirstFile(m_archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(m_archive.get())) {
        unz_file_info64 info;
        unz64_file_pos position;
        if (status != UNZ_OK || unzGetFilePos64(m_archive.get(), &position) != UNZ_OK ||
            unzGetCurrentFileInfo64(m_archive.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK)
            Fail("the directory of '{}' is damaged.", path);
        m_members[name.substr(0, info.size_filename)] = {position.pos_in_zip_directory, position.num_of_file};
    }
}

std::string ZipArchive::Read(const std::string& name, size_t maxBytes) {
    const auto member = m_members.find(name);
    if (member == m_members.end()) Fail("the archive has no member '{}'.", name);
    const std::lock_guard lock(m_reading);
    const unz64_file_pos position{member->second.offset, member->second.number};
    unz_file_info64 info;
    if (unzGoToFilePos64(m_archive.get(), &position) != UNZ_OK ||
        unzGetCurrentFileInfo64(m_archive.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
        unzOpenCurrentFile(m_archive.get()) != UNZ_OK)
        Fail("the member is damaged, or is compressed by a method other than deflate.");
    if (info.uncompressed_size > maxBytes)
        Fail("the member has {} bytes, but the limit is {}.", info.uncompressed_size, maxBytes);

    std::string bytes;
    std::array<char, size_t{1} << 14> block;
    for (int count = 0; (count = unzReadCurrentFile(m_archive.get(), block.data(), block.size())) > 0;)
        bytes.append(block.data(), count);
    if (unzCloseCurrentFile(m_archive.get()) != UNZ_OK || bytes.size() != info.uncompressed_size)
        Fail("the member is damaged or encrypted.");
    return bytes;
}

}  // namespace CNTK::data
