// Reads the members of a zip file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "core/mutex.h"
#include "data/io/path_finder.h"

namespace CNTK::data {

/// Every member throws `std::runtime_error` with the cause. Threads may share one.
class ZipArchive {
public:
    explicit ZipArchive(const std::string& path);

    /// The name is matched as by `LooseNames`. Memory is taken as the data arrives, whatever size the archive claims.
    std::string Read(const std::string& name, size_t maxBytes);

private:
    struct Position {
        std::uint64_t offset, number;
    };

    detail::Mutex m_reading;
    std::unique_ptr<void, int (*)(void*)> m_archive;
    std::unordered_map<std::string, Position> m_members;  ///< The library's own search takes linear time.
    LooseNames m_names;
};

}  // namespace CNTK::data
