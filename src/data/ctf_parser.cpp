#include "data/ctf_parser.h"

#include <charconv>
#include <optional>

#include "core/text.h"

namespace CNTK::data {
namespace {

/// One stream's samples in a chunk, end to end.
struct Column {
    std::vector<size_t> sequenceStarts = {0};  ///< In samples.
    std::vector<size_t> sampleStarts = {0};    ///< In entries.
    std::vector<float> values;
    std::vector<SparseIndexType> rows;

    size_t OpenEntries() const { return values.size() - sampleStarts.back(); }
    size_t OpenSamples() const { return sampleStarts.size() - 1 - sequenceStarts.back(); }
    void CloseSample() { sampleStarts.push_back(values.size()); }
    void CloseSequence() { sequenceStarts.push_back(sampleStarts.size() - 1); }
    void DropSample() {
        values.resize(sampleStarts.back());
        rows.resize(std::min(rows.size(), values.size()));
    }
};

class ParsedChunk final : public Chunk, public std::enable_shared_from_this<ParsedChunk> {
public:
    explicit ParsedChunk(std::vector<Column> columns) : m_columns(std::move(columns)) {}

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        streams.reserve(m_columns.size());
        for (const Column& column : m_columns) {
            const size_t first = column.sequenceStarts[sequence], count = column.sequenceStarts[sequence + 1] - first;
            streams.push_back({std::span(column.sampleStarts).subspan(first, count + 1),
                               std::as_bytes(std::span(column.values)).data(), column.rows.data(), shared_from_this()});
        }
        return streams;
    }

private:
    std::vector<Column> m_columns;
};

/// The first word of `text`, fit for a message.
std::string Quote(std::string_view text) {
    constexpr size_t kLongest = 32;
    TakeWhile(text, IsBlank);
    const std::string_view word = TakeWord(text);
    std::string shown(word.substr(0, kLongest));
    std::ranges::replace_if(shown, [](unsigned char c) { return c > '~'; }, '?');
    return fmt::format("'{}{}'", shown, word.size() > kLongest ? "..." : "");
}

template <typename Number>
std::optional<Number> ParseWhole(std::string_view word) {
    Number number{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

std::optional<float> ParseNumber(std::string_view word) {
    const bool isNegative = word.starts_with('-');
    if (isNegative || word.starts_with('+')) word.remove_prefix(1);
    // The format is narrower than from_chars: it has no "inf", ".5" or "5.e3".
    std::string_view tail = word;
    if (TakeWhile(tail, IsDigit).empty() || tail.starts_with(".e") || tail.starts_with(".E")) return std::nullopt;
    // Through double, so that a number beyond a float's range becomes zero or infinity, as in CNTK.
    const std::optional<double> magnitude = ParseWhole<double>(word);
    if (!magnitude) return std::nullopt;
    return static_cast<float>(isNegative ? -*magnitude : *magnitude);
}

/// What is wrong, if anything.
using Fault = std::optional<std::string>;

Fault AddValue(std::string_view word, Column& column) {
    const std::optional<float> value = ParseNumber(word);
    if (!value) return Quote(word) + " is not a number that the format allows";
    column.values.push_back(*value);
    return std::nullopt;
}

Fault AddDenseEntry(std::string_view word, size_t dimension, Column& column) {
    if (column.OpenEntries() == dimension)
        return fmt::format("there are more values than its dimension, {}", dimension);
    return AddValue(word, column);
}

Fault AddSparseEntry(std::string_view word, size_t dimension, Column& column) {
    const size_t colon = word.find(':');
    const std::optional<size_t> index = ParseWhole<size_t>(word.substr(0, colon));
    if (colon == std::string_view::npos || !index) return Quote(word) + " is not of the form index:value";
    if (*index >= dimension) return fmt::format("the index {} is not below its dimension, {}", *index, dimension);
    column.rows.push_back(static_cast<SparseIndexType>(*index));
    return AddValue(word.substr(colon + 1), column);
}

class Parser {
public:
    Parser(std::span<const CtfStream> streams, Diagnostics& diagnostics)
        : m_streams(streams), m_diagnostics(diagnostics), m_columns(streams.size()) {}

    void AddSequence(std::string_view text, size_t firstLine) {
        m_countedRows = 0;
        for (m_line = firstLine; !text.empty(); ++m_line) {
            const std::string_view row = TakeThrough(text, '\n');
            if (!IsBlankText(row)) AddRow(row);
        }
        CheckLengths(firstLine);
        for (Column& column : m_columns) column.CloseSequence();
    }

    std::shared_ptr<const Chunk> Finish() {
        for (Column& column : m_columns) {
            column.values.shrink_to_fit();
            column.rows.shrink_to_fit();
        }
        return std::make_shared<ParsedChunk>(std::move(m_columns));
    }

private:
    void AddRow(std::string_view row) {
        TakeId(row);
        ExpectBlank(row.substr(0, row.find('|')));
        bool hasSample = false, counts = !m_oneStreamCounts;
        ForEachField(row, [&](std::string_view name, std::string_view values) {
            if (name.empty()) m_diagnostics.Error(m_line, "a bar must be followed directly by a stream's name.");
            const auto stream = std::ranges::find(m_streams, name, &CtfStream::name);
            if (stream == m_streams.end()) return;
            counts |= stream->definesLength;
            hasSample |= AddSample(values, *stream, m_columns[stream - m_streams.begin()]);
        });
        if (!hasSample) m_diagnostics.Error(m_line, fmt::format("the row has no sample of {}.", StreamNames()));
        m_countedRows += counts ? 1 : 0;
    }

    bool AddSample(std::string_view values, const CtfStream& stream, Column& column) {
        for (TakeWhile(values, IsSeparator); !values.empty() && !IsBlank(values[0]); TakeWhile(values, IsSeparator)) {
            const std::string_view word = TakeWord(values);
            const Fault fault = stream.isSparse ? AddSparseEntry(word, stream.dimension, column)
                                                : AddDenseEntry(word, stream.dimension, column);
            if (!fault) continue;
            column.DropSample();
            m_diagnostics.Error(m_line, fmt::format("in the stream '{}', {}.", stream.name, *fault));
            return false;
        }
        if (!stream.isSparse && column.OpenEntries() < stream.dimension)
            m_diagnostics.Remark(m_line,
                                 fmt::format("the stream '{}' has {} of its {} values. Short samples are padded "
                                             "with zeros.",
                                             stream.name, column.OpenEntries(), stream.dimension));
        column.CloseSample();
        ExpectBlank(values);
        return true;
    }

    void ExpectBlank(std::string_view text) {
        if (!IsBlankText(text)) m_diagnostics.Error(m_line, fmt::format("{} stands where a bar should.", Quote(text)));
    }

    void CheckLengths(size_t firstLine) {
        size_t longest = 0;
        for (size_t i = 0; i < m_streams.size(); ++i) {
            const size_t samples = m_columns[i].OpenSamples();
            if (samples == 0)
                m_diagnostics.Fatal(firstLine, fmt::format("the sequence has no sample of '{}'.", m_streams[i].name));
            if (!m_oneStreamCounts || m_streams[i].definesLength) longest = std::max(longest, samples);
        }
        if (longest != m_countedRows)
            m_diagnostics.Error(firstLine, fmt::format("the sequence has {} rows, so its longest stream must have as "
                                                       "many samples, not {}.",
                                                       m_countedRows, longest));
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
    size_t m_line = 0;
    size_t m_countedRows = 0;
};

}  // namespace

std::shared_ptr<const Chunk> ParseCtf(std::string_view text, std::span<const TextExtent> extents,
                                      std::span<const CtfStream> streams, Diagnostics& diagnostics) {
    Parser parser(streams, diagnostics);
    for (const TextExtent& extent : extents)
        parser.AddSequence(text.substr(extent.begin - extents.front().begin, extent.end - extent.begin), extent.line);
    return parser.Finish();
}

}  // namespace CNTK::data
