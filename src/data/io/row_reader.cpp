#include "data/io/row_reader.h"

#include "core/error.h"

namespace CNTK::data {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

}  // namespace

std::string LocateLine(const std::string& path, size_t line) { return fmt::format("'{}', line {}", path, line); }

TextExtent WholeText(const DataFile& file) {
    const std::string start = file.Read(0, std::min(kUtf8Mark.size(), file.Size()));
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || start.find('\0') < 2)
        detail::Fail("{}: the file is UTF-16, or is not text. Save it as UTF-8.", LocateLine(file.Path(), 1));
    if (start.starts_with("\x1F\x8B")) detail::Fail("'{}' is compressed with gzip. Unpack it first.", file.Path());
    return {start == kUtf8Mark ? kUtf8Mark.size() : 0, file.Size(), 1};
}

void RowReader::Refill() {
    constexpr size_t kBlockBytes = size_t{1} << 17, kMaxRowBytes = size_t{1} << 28;
    const size_t offset = m_bufferBegin + m_buffer.size();
    if (offset == m_end) return m_buffer.push_back('\n');
    if (offset - m_next >= kMaxRowBytes)
        detail::Fail("{}: the row is longer than {} MiB.", LocateLine(m_file.Path(), m_line), kMaxRowBytes >> 20);
    const size_t begin = std::min(m_keptFrom, m_next), kept = offset - begin;
    m_buffer.erase(0, begin - std::exchange(m_bufferBegin, begin));
    // Doubling keeps the work on a long row linear.
    m_buffer.resize(kept + std::min(std::max(kept, kBlockBytes), m_end - offset));
    m_file.ReadInto(std::span(m_buffer).subspan(kept), offset);
    // A mark or a CRLF may lie across two blocks.
    Normalize(kept - std::min(kept, kUtf8Mark.size()));
}

/// Every byte keeps its offset.
void RowReader::Normalize(size_t from) {
    for (size_t at = from; (at = m_buffer.find(kUtf8Mark, at)) != std::string::npos;)
        m_buffer.replace(at, kUtf8Mark.size(), kUtf8Mark.size(), ' ');
    for (size_t at = from; (at = m_buffer.find('\r', at)) < m_buffer.size() - 1; ++at) {
        // Columns that were pasted together from CRLF files have a CR before each separator.
        const char next = m_buffer[at + 1];
        if (next != '\n' && !(IsBlank(next) && HasLineFeeds())) m_buffer[at] = '\n';
    }
}

/// Judged from the start of the file, so that all extents agree. An editor may have added one as the very last byte.
bool RowReader::HasLineFeeds() {
    constexpr size_t kStartBytes = size_t{1} << 20;
    if (!m_hasLineFeeds) {
        const std::string start = m_file.Read(0, std::min(kStartBytes, m_file.Size()));
        m_hasLineFeeds = start.find('\n') < start.size() - 1;
    }
    return *m_hasLineFeeds;
}

}  // namespace CNTK::data
