// Reads a text file row by row, through a buffer that stays in the processor's cache. A row ends with LF, CRLF or CR.
// Byte order marks, which stay behind where files were joined, are read as blanks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "data/io/data_file.h"
#include "data/io/words.h"

namespace CNTK::data {

/// Where some rows lie in a file.
struct TextExtent {
    size_t begin, end;  ///< In bytes.
    size_t line;        ///< The first one's, from 1.
};

struct Row {
    std::string_view text;  ///< Followed by a newline, even the last. Valid until the next row is read.
    TextExtent extent;      ///< Includes the file's newline.
};

/// Such as "'train.ctf', line 12".
std::string LocateLine(const std::string& path, size_t line);

/// All of the file but a byte order mark. Throws `std::runtime_error` if it is UTF-16 or compressed.
TextExtent WholeText(const DataFile& file);

class RowReader {
public:
    RowReader(const DataFile& file, const TextExtent& extent)
        : m_file(file), m_end(extent.end), m_bufferBegin(extent.begin), m_next(extent.begin), m_line(extent.line) {}

    /// The next row that is not blank.
    std::optional<Row> Next() {
        while (m_next < m_end) {
            size_t newline = Unread().find('\n');
            for (; newline == std::string_view::npos; newline = Unread().find('\n')) Refill();
            const std::string_view text(Unread().data(), newline);
            const TextExtent extent{m_next, std::min(m_next + text.size() + 1, m_end), m_line++};
            m_next = extent.end;
            if (!IsBlankText(text)) return Row{text, extent};
        }
        return std::nullopt;
    }

    /// Keeps the text from this offset on, which must still be at hand, for `Kept`.
    void KeepFrom(size_t offset) { m_keptFrom = offset; }
    std::string_view Kept(const TextExtent& extent) const {
        return {&m_buffer[extent.begin - m_bufferBegin], extent.end - extent.begin};
    }

private:
    std::string_view Unread() const { return {&m_buffer[m_next - m_bufferBegin], m_buffer.data() + m_buffer.size()}; }
    void Refill();
    void Normalize(size_t from);
    bool HasLineFeeds();

    const DataFile& m_file;
    size_t m_end, m_bufferBegin, m_next, m_line;
    size_t m_keptFrom = SIZE_MAX;
    std::string m_buffer;
    std::optional<bool> m_hasLineFeeds;
};

}  // namespace CNTK::data
