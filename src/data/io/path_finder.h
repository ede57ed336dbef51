// Finds files by paths that were written on Windows.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>

#include "core/slow_mutex.h"

namespace CNTK::data {

/// In a path that the file `list` gives, a leading `...` stands for that file's folder.
std::string ExpandListFolder(std::string path, const std::string& list);

/// Names that can be found whatever their ASCII letters' case, and whichever way their slashes lean.
class LooseNames {
public:
    void Add(const std::string& name);
    /// `name` itself if it was added or nothing resembles it. Throws `std::runtime_error` if several do.
    std::string Find(const std::string& name) const;

private:
    std::unordered_multimap<std::string, std::string> m_byFolded;
};

/// Threads may share one.
class PathFinder {
public:
    /// `path` if it exists, or else the one file that it would name on Windows. If there is none, it is `path` again.
    /// Throws `std::runtime_error` if there are several.
    std::string Find(const std::string& path);

private:
    const LooseNames& NamesIn(const std::filesystem::path& folder);

    detail::SlowMutex m_listing;                  ///< Guards the folders.
    std::map<std::string, LooseNames> m_folders;  ///< Kept, since one may hold a million images.
};

}  // namespace CNTK::data
