#include "data/ctf/ctf_parser.h"

#include "core/text.h"
#include "data/ctf/ctf_values.h"

namespace CNTK::data {
namespace {

class Parser {
public:
    Parser(std::span<const CtfStream> streams, Diagnostics& diagnostics)
        : m_streams(streams), m_diagnostics(diagnostics) {
        while (m_columns.size() < streams.size()) m_columns.emplace_back(DataType::Float);
    }

    void AddSequence(std::string_view text, size_t length, size_t firstLine) {
        m_end = text.end();
        for (m_next = text.begin(), m_line = firstLine; m_next < m_end; ++m_next, ++m_line) {
            TakeId(m_next);
            if (HasOnlyComments(m_next))
                m_next = std::find(m_next, m_end, '\n');
            else
                AddRow();
        }
        CheckLengths(length, firstLine);
        for (Column& column : m_columns) column.CloseSequence();
        m_lengths.push_back(length);
    }

    std::shared_ptr<const Chunk> Finish() { return MakeChunk(std::move(m_columns), std::move(m_lengths)); }

private:
    void AddRow() {
        bool hasSample = false;
        while (TakeBar()) {
            if (!IsInWord(*m_next) && !IsEmptyField(m_next))
                m_diagnostics.Error(m_line, "a bar must be followed directly by a stream's name.");
            size_t stream = 0;
            while (stream < m_streams.size() && !BeginsWithWord(m_next, m_streams[stream].name)) ++stream;
            if (stream < m_streams.size() && AddSample(m_streams[stream], m_columns[stream]))
                hasSample = true;
            else
                Skip<IsInField>(m_next);
        }
        if (!hasSample) m_diagnostics.Error(m_line, fmt::format("the row has no sample of {}.", StreamNames()));
    }

    /// Returns false at the end of the row.
    bool TakeBar() {
        Skip<IsPadding>(m_next);
        if (IsInField(*m_next)) SkipStrayText();
        if (*m_next == '\n') return false;
        ++m_next;
        return true;
    }

    void SkipStrayText() {
        m_diagnostics.Error(m_line, fmt::format("{} stands where a bar should.", QuoteWord(m_next)));
        Skip<IsInField>(m_next);
    }

    bool AddSample(const CtfStream& stream, Column& column) {
        m_next += stream.name.size();
        if (const std::optional<std::string> fault = ParseSample(m_next, m_end, stream, column)) {
            m_diagnostics.Error(m_line, fmt::format("in the stream '{}', {}.", stream.name, *fault));
            return false;
        }
        if (!stream.isSparse && column.LastSampleEntries() < stream.dimension && !m_diagnostics.HasRemarked())
            m_diagnostics.Remark(m_line,
                                 fmt::format("the stream '{}' has {} of its {} values. Short samples are padded "
                                             "with zeros.",
                                             stream.name, column.LastSampleEntries(), stream.dimension));
        return true;
    }

    void CheckLengths(size_t rows, size_t firstLine) {
        size_t longest = 0;
        for (size_t i = 0; i < m_streams.size(); ++i) {
            const size_t samples = m_columns[i].OpenSamples();
            if (samples == 0)
                m_diagnostics.Fatal(firstLine, fmt::format("the sequence has no sample of '{}'.", m_streams[i].name));
            if (!m_oneStreamCounts || m_streams[i].definesLength) longest = std::max(longest, samples);
        }
        if (longest != rows)
            m_diagnostics.Error(firstLine, fmt::format("the sequence has {} rows, so its longest stream must have as "
                                                       "many samples, not {}.",
                                                       rows, longest));
    }

    std::string StreamNames() const {
        std::string names;
        for (const CtfStream& stream : m_streams)
            names += fmt::format("{}'{}'", names.empty() ? "" : " or ", stream.name);
        return names;
    }

    std::span<const CtfStream> m_streams;
    Diagnostics& m_diagnostics;
    bool m_oneStreamCounts = std::ranges::any_of(m_streams, &CtfStream::definesLength);
    std::vector<Column> m_columns;
    std::vector<size_t> m_lengths;
    const char *m_next = nullptr, *m_end = nullptr;
    size_t m_line = 0;
};

}  // namespace

std::shared_ptr<const Chunk> ParseCtf(const DataFile& file, const TextExtent& extent, const CtfGrouping& grouping,
                                      std::span<const CtfStream> streams, Diagnostics& diagnostics) {
    Parser parser(streams, diagnostics);
    ScanCtf(file, extent, grouping, [&](const SequenceEntry& entry, const TextExtent& place, std::string_view text) {
        parser.AddSequence(text, entry.length, place.line);
    });
    return parser.Finish();
}

}  // namespace CNTK::data
