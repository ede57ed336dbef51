#include "data/ctf_index.h"

#include <charconv>
#include <optional>

#include "core/error.h"

namespace CNTK::data {
namespace {

class Indexer {
public:
    Indexer(const CtfLayout& layout, const Diagnostics& diagnostics)
        : m_layout(layout), m_diagnostics(diagnostics), m_ignoresIds(layout.ignoresIds) {
        const auto counted = std::ranges::find_if(layout.streams, &CtfStream::definesLength);
        if (counted != layout.streams.end()) m_countedStream = counted->name;
    }

    void AddRow(std::string_view row, const TextExtent& extent) {
        const std::string_view id = TakeId(row);
        if (!m_open && id.empty()) {
            if (!row.starts_with('|')) m_diagnostics.Fatal(extent.line, "a row begins with a sequence id or a bar.");
            m_ignoresIds = true;
        }
        if (m_ignoresIds)
            BeginSequence(extent.line - 1, extent);
        else if (!id.empty())
            BeginSequence(ParseId(id, extent.line), extent);
        m_open->extent.end = extent.end;
        m_open->entry.length += Counts(row) ? 1 : 0;
    }

    CtfIndex Finish() {
        if (!m_open) detail::Fail("'{}' is empty.", m_diagnostics.Path());
        Close(*m_open);
        if (m_index.entries.empty())
            detail::Fail("'{}' has no sample of the stream '{}'.", m_diagnostics.Path(), m_countedStream);
        return std::move(m_index);
    }

private:
    struct OpenSequence {
        SequenceEntry entry;
        TextExtent extent;
    };

    std::uint64_t ParseId(std::string_view digits, size_t line) const {
        std::uint64_t id = 0;
        if (std::from_chars(digits.data(), digits.data() + digits.size(), id).ec != std::errc())
            m_diagnostics.Fatal(line, "the sequence id does not fit in 64 bits.");
        return id;
    }

    bool Counts(std::string_view row) const {
        if (m_countedStream.empty()) return true;
        bool isNamed = false;
        ForEachField(row, [&](std::string_view name, std::string_view) { isNamed |= name == m_countedStream; });
        return isNamed;
    }

    /// The key of the open sequence continues it.
    void BeginSequence(std::uint64_t key, const TextExtent& extent) {
        if (m_open && m_open->entry.key == key) return;
        if (m_open) Close(*m_open);
        m_open = {{key, 0}, extent};
    }

    void Close(const OpenSequence& sequence) {
        if (sequence.entry.length == 0) return;
        if (m_index.extents.empty() ||
            sequence.extent.end - m_index.extents.back().front().begin > m_layout.chunkBytes) {
            m_index.entries.emplace_back();
            m_index.extents.emplace_back();
        }
        m_index.entries.back().push_back(sequence.entry);
        m_index.extents.back().push_back(sequence.extent);
    }

    const CtfLayout& m_layout;
    const Diagnostics& m_diagnostics;
    bool m_ignoresIds;
    std::string m_countedStream;
    std::optional<OpenSequence> m_open;
    CtfIndex m_index;
};

size_t ByteOrderMarkSize(std::string_view firstRow, const Diagnostics& diagnostics) {
    constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
    if (firstRow.starts_with("\xFF\xFE") || firstRow.starts_with("\xFE\xFF"))
        diagnostics.Fatal(1, "the file is UTF-16. Convert it to UTF-8.");
    return firstRow.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0;
}

}  // namespace

CtfIndex IndexCtf(std::istream& file, const CtfLayout& layout, const Diagnostics& diagnostics) {
    Indexer indexer(layout, diagnostics);
    std::string text;
    for (size_t line = 1, offset = 0; std::getline(file, text); ++line) {
        const size_t skipped = line == 1 ? ByteOrderMarkSize(text, diagnostics) : 0;
        const size_t end = offset + text.size() + (file.eof() ? 0 : 1);
        const std::string_view row = std::string_view(text).substr(skipped);
        if (!IsBlankText(row)) indexer.AddRow(row, {offset + skipped, end, line});
        offset = end;
    }
    if (file.bad()) detail::Fail("'{}' cannot be read to its end.", diagnostics.Path());
    return indexer.Finish();
}

}  // namespace CNTK::data
