#include "data/io/row_reader.h"

#include "core/error.h"

namespace CNTK::data {

std::string LocateLine(const std::string& path, size_t line) { return fmt::format("'{}', line {}", path, line); }

TextExtent WholeText(const DataFile& file) {
    constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
    const std::string start = file.Read(0, std::min(kUtf8Mark.size(), file.Size()));
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
        detail::Fail("{}: the file is UTF-16. Convert it to UTF-8.", LocateLine(file.Path(), 1));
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
}

}  // namespace CNTK::data
