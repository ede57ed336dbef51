// What the system offers for files, beyond the standard library.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <system_error>

namespace CNTK::platform {

/// A file that is read at offsets. It has no position, so threads and forked children may share it.
class ReadOnlyFile {
public:
    ReadOnlyFile() = default;
    ReadOnlyFile(const ReadOnlyFile&) = delete;
    ReadOnlyFile& operator=(const ReadOnlyFile&) = delete;
    ~ReadOnlyFile();

    /// Call it once.
    std::error_code Open(const std::string& path);
    /// Returns how many of the bytes it has filled: all, unless the file ends or `error` is set.
    size_t ReadAt(std::span<char> bytes, size_t offset, std::error_code& error) const;

private:
    int m_descriptor = -1;
};

/// A name that one process of the machine holds at a time. The hold ends with the object, or with the process.
class MachineLock {
public:
    /// Tries to take it, and does not wait.
    explicit MachineLock(const std::string& name);
    MachineLock(const MachineLock&) = delete;
    MachineLock& operator=(const MachineLock&) = delete;
    ~MachineLock();

    bool IsHeld() const { return m_isHeld; }
    /// Whether another has it. Where there is no place for such locks, it is neither held nor taken.
    bool IsTaken() const { return m_descriptor >= 0 && !m_isHeld; }

private:
    int m_descriptor;
    bool m_isHeld;
};

/// Waits until a file's contents, or a folder's entries, are on the disk.
std::error_code Synchronize(const std::string& path);

/// Why this thread's last system call failed. File streams tell only that it did.
std::error_code LastError();

}  // namespace CNTK::platform
