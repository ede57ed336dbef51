// A file that lists images and their classes, and the image files that its rows stand for.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/slow_mutex.h"
#include "data/image/map_row.h"
#include "data/io/path_finder.h"
#include "data/io/row_reader.h"
#include "data/io/zip_archive.h"

namespace CNTK::data {

/// Rows are `[key] path class`, or `[key] class base64`. Threads may share one.
class ImageMap {
public:
    struct Entry {
        std::uint64_t key;  ///< Its position, unless the row has one.
        size_t label;
        TextExtent image;  ///< Of the path, or of the base64.
    };

    ImageMap(const std::string& path, size_t classes, bool isBase64);

    /// There is at least one.
    const std::vector<Entry>& Entries() const { return m_entries; }
    bool HasKeys() const { return m_hasKeys; }
    /// The line, and the image's path.
    std::string Locate(const Entry& entry) const;
    /// The bytes of the image file.
    std::string Fetch(const Entry& entry);

private:
    void AddRow(const Row& row, size_t classes);
    std::string PathOf(const Entry& entry) const;
    ZipArchive& Archive(const std::string& path);

    DataFile m_file;
    bool m_isBase64, m_hasKeys = false;
    std::vector<Entry> m_entries;
    PathFinder m_paths;
    detail::SlowMutex m_opening;  ///< Guards the archives.
    std::map<std::string, std::unique_ptr<ZipArchive>> m_archives;
};

}  // namespace CNTK::data
