#include "core/platform/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace CNTK::platform {

ReadOnlyFile::~ReadOnlyFile() {
    if (m_descriptor >= 0) close(m_descriptor);
}

std::error_code ReadOnlyFile::Open(const std::string& path) {
    m_descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    return m_descriptor < 0 ? LastError() : std::error_code();
}

size_t ReadOnlyFile::ReadAt(std::span<char> bytes, size_t offset, std::error_code& error) const {
    error.clear();
    size_t done = 0;
    while (done < bytes.size() && !error) {
        const ssize_t count = pread(m_descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count == 0) break;
        if (count > 0) done += count;
        if (count < 0 && errno != EINTR) error = LastError();
    }
    return done;
}

MachineLock::MachineLock(const std::string& name)
    : m_descriptor(open(("/var/lock/" + name).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0444)),
      m_isHeld(m_descriptor >= 0 && flock(m_descriptor, LOCK_EX | LOCK_NB) == 0) {}

MachineLock::~MachineLock() {
    if (m_descriptor >= 0) close(m_descriptor);
}

std::error_code Synchronize(const std::string& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return LastError();
    const std::error_code error = fsync(descriptor) == 0 ? std::error_code() : LastError();
    return close(descriptor) == 0 ? error : LastError();
}

std::error_code LastError() { return {errno, std::generic_category()}; }

}  // namespace CNTK::platform
