// A file that lists images and their classes, and the image files that its rows stand for.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/slow_mutex.h"
#include "data/io/row_reader.h"
#include "data/io/zip_archive.h"

namespace CNTK::data {

/// Rows are `[key] path class`, or `[key] class base64`, with tabs between. Threads may share one.
class ImageMap {
public:
    struct Entry {
        std::uint64_t key;
        size_t label;
        TextExtent image;  ///< Of the path, or of the base64.
    };

    ImageMap(const std::string& path, size_t classes, bool isBase64);

    /// There is at least one.
    const std::vector<Entry>& Entries() const { return m_entries; }
    /// The line, and the image's path.
    std::string Locate(const Entry& entry) const;
    /// The bytes of the image file.
    std::string Fetch(const Entry& entry);

private:
    Entry Parse(const Row& row, size_t classes) const;
    std::string PathOf(const Entry& entry) const;
    ZipArchive& Archive(const std::string& path);

    DataFile m_file;
    bool m_isBase64;
    std::vector<Entry> m_entries;
    detail::SlowMutex m_opening;  ///< Guards the archives.
    std::map<std::string, std::unique_ptr<ZipArchive>> m_archives;
};

}  // namespace CNTK::data
