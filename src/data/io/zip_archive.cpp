#include "data/io/zip_archive.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "data/io/data_file.h"

namespace CNTK::data {

using detail::Fail;

namespace {

/// What minizip reads through. With its own `FILE`, a forked child and its parent would move each other's position.
class ArchiveCursor {
public:
    explicit ArchiveCursor(const std::string& path) : m_file(path) {}

    size_t Position() const { return m_position; }

    void Seek(size_t offset, int origin) {
        if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += m_position;
        m_position = origin == ZLIB_FILEFUNC_SEEK_END ? m_file.Size() + offset : offset;
    }

    /// A failure gives no bytes, since no exception may pass through C.
    size_t Read(char* bytes, size_t count) try {
        constexpr size_t kWindowBytes = 4096;  // Headers are read a byte at a time.
        const size_t left = m_file.Size() - std::min(m_position, m_file.Size());
        count = std::min(count, left);
        if (count == 0) return 0;
        if (m_position < m_windowBegin || m_position + count > m_windowBegin + m_window.size()) {
            m_window = m_file.Read(m_position, m_position + std::min(left, std::max(count, kWindowBytes)));
            m_windowBegin = m_position;
        }
        m_position += m_window.copy(bytes, count, m_position - m_windowBegin);
        return count;
    } catch (const std::exception&) {
        return 0;
    }

private:
    DataFile m_file;
    size_t m_position = 0, m_windowBegin = 0;
    std::string m_window;
};

ArchiveCursor* CursorOf(void* stream) { return static_cast<ArchiveCursor*>(stream); }

/// Null if it is not an archive. Minizip closes the cursor either way.
unzFile OpenArchive(const std::string& path) {
    zlib_filefunc64_def calls{
        .zopen64_file = [](void* cursor, const void*, int) { return cursor; },
        .zread_file = [](void*, void* stream, void* bytes, uLong count) -> uLong {
            return CursorOf(stream)->Read(static_cast<char*>(bytes), count);
        },
        .ztell64_file = [](void*, void* stream) -> ZPOS64_T { return CursorOf(stream)->Position(); },
        .zseek64_file =
            [](void*, void* stream, ZPOS64_T offset, int origin) {
                CursorOf(stream)->Seek(offset, origin);
                return 0L;
            },
        .zclose_file =
            [](void*, void* stream) {
                delete CursorOf(stream);
                return 0;
            },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = new ArchiveCursor(path)};
    return unzOpen2_64(path.c_str(), &calls);
}

}  // namespace

ZipArchive::ZipArchive(const std::string& path) : m_archive(OpenArchive(path), unzClose) {
    if (!m_archive) Fail("'{}' is not a zip archive.", path);
    std::string name(UINT16_MAX, '\0');
    for (int status = unzGoToFirstFile(m_archive.get()); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(m_archive.get())) {
        unz_file_info64 info;
        unz64_file_pos position;
        if (status != UNZ_OK || unzGetFilePos64(m_archive.get(), &position) != UNZ_OK ||
            unzGetCurrentFileInfo64(m_archive.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK)
            Fail("the directory of '{}' is damaged.", path);
        const std::string member = name.substr(0, info.size_filename);
        if (m_members.insert_or_assign(member, Position{position.pos_in_zip_directory, position.num_of_file}).second)
            m_names.Add(member);
    }
}

std::string ZipArchive::Read(const std::string& name, size_t maxBytes) {
    const auto member = m_members.find(m_names.Find(name));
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
