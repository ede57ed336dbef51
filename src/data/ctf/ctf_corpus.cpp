#include "data/ctf/ctf_corpus.h"

#include <mutex>
#include <set>

#include "core/error.h"
#include "core/slow_mutex.h"
#include "data/corpus/options.h"
#include "data/ctf/ctf_parser.h"
#include "data/io/pairing.h"

namespace CNTK::data {
namespace {

using detail::Reject;
using detail::Utf8;

constexpr size_t kDefaultChunkBytes = size_t{32} << 20;

CtfStream ReadStream(const std::wstring& name, const Dictionary& options) {
    const std::wstring& format = TextOption(options, L"format");
    const CtfStream stream{.name = Utf8(options.Contains(L"alias") ? TextOption(options, L"alias") : name),
                           .dimension = CountOption(options, L"dim"),
                           .isSparse = format == L"sparse",
                           .definesLength = FlagOption(options, L"definesMBSize")};
    if (!stream.isSparse && format != L"dense") Reject("the format is 'dense' or 'sparse', not '{}'.", Utf8(format));
    if (stream.dimension == 0 || stream.dimension > kMaxDimension)
        Reject("the dimension must be from 1 to {}, not {}.", kMaxDimension, stream.dimension);
    if (stream.name.empty() || stream.name[0] == '#' || !std::ranges::all_of(stream.name, IsInWord))
        Reject("a file cannot spell the name '{}'. Give the stream an alias without blanks or bars.", stream.name);
    return stream;
}

/// Remembers only where its chunks lie, so that a larger file takes no more memory.
class CtfCorpus final : public Corpus, public RowPositions {
public:
    CtfCorpus(const Deserializer& options, const MinibatchSourceConfig& source)
        : m_file(Utf8(TextOption(options, L"file"))),
          m_diagnostics(m_file.Path(), CountOption(options, L"maxErrors", source.maxErrors), source.traceLevel) {
        path = m_file.Path();
        DeclareStreams(NestedOptions(options, L"input"));
        m_grouping.ignoresIds = LacksIds(m_file) || FlagOption(options, L"skipSequenceIds");
        FindChunks(CountOption(options, L"chunkSizeInBytes", kDefaultChunkBytes));
        m_wasParsed.resize(m_sizes.size());
    }

    bool HasIds() const override { return !m_grouping.ignoresIds; }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        std::vector<SequenceEntry> entries;
        const std::uint64_t offset = m_grouping.ignoresIds ? m_firstKeys[chunk] : 0;
        ScanCtf(m_file, m_extents[chunk], m_grouping,
                [&](const SequenceEntry& entry, auto&&...) { entries.push_back({offset + entry.key, entry.length}); });
        CheckUnchanged(chunk, SizeOf(entries));
        return entries;
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t) override {
        // A tolerated error counts once. One that is not leaves the count as it was, and so comes up again.
        const std::lock_guard lock(m_parsing);
        Diagnostics diagnostics = m_wasParsed[chunk] ? m_diagnostics.Muted() : m_diagnostics;
        auto parsed = ParseCtf(m_file, m_extents[chunk], m_grouping, m_declared, diagnostics);
        CheckUnchanged(chunk, parsed->Size());
        const detail::ForkDelay delay;
        if (!m_wasParsed[chunk]) m_diagnostics = diagnostics;
        m_wasParsed[chunk] = true;
        return parsed;
    }

    std::string Locate(Place place) const override {
        std::vector<size_t> lines;
        ScanCtf(
            m_file, m_extents[place.chunk], m_grouping,
            [&](const SequenceEntry&, const TextExtent& extent, std::string_view) { lines.push_back(extent.line); });
        return LocateLine(m_file.Path(), lines.at(place.sequence));
    }

private:
    void DeclareStreams(const Dictionary& inputs) {
        const std::unordered_set<std::wstring> names = inputs.Keys();
        if (names.empty()) Reject("no stream is declared for '{}'.", m_file.Path());
        for (const std::wstring& name : std::set(names.begin(), names.end()))
            detail::WithContext([&] { DeclareStream(name, ReadStream(name, NestedOptions(inputs, name))); },
                                [&] { return fmt::format("stream '{}'", Utf8(name)); });
    }

    void DeclareStream(const std::wstring& name, const CtfStream& stream) {
        if (std::ranges::count(m_declared, stream.name, &CtfStream::name) > 0)
            Reject("another stream is also called '{}' in the file.", stream.name);
        if (stream.definesLength) m_grouping.countedStream = stream.name;
        m_declared.push_back(stream);
        AddStream({.m_name = name,
                   .m_storageFormat = stream.isSparse ? StorageFormat::SparseCSC : StorageFormat::Dense,
                   .m_elementType = DataType::Float,
                   .m_sampleLayout = {stream.dimension},
                   .m_definesMbSize = stream.definesLength});
    }

    /// A chunk is larger than `chunkBytes` only if it is a single sequence.
    void FindChunks(size_t chunkBytes) {
        const auto add = [&](const SequenceEntry& entry, const TextExtent& extent, std::string_view) {
            if (m_extents.empty() || extent.end - m_extents.back().begin > chunkBytes) {
                m_extents.push_back(extent);
                m_firstKeys.push_back(entry.key);
                m_sizes.emplace_back();
            }
            if (m_grouping.ignoresIds) NoteRow(entry.key, extent.line);
            m_extents.back().end = extent.end;
            m_sizes.back().Add(entry.length);
        };
        ScanCtf(m_file, WholeText(m_file), m_grouping, add);
        if (m_sizes.empty())
            detail::Fail("'{}' has no sample of the stream '{}'.", m_file.Path(), m_grouping.countedStream);
    }

    void CheckUnchanged(size_t chunk, ChunkSize found) const {
        if (found != m_sizes[chunk]) detail::Fail("'{}' has changed since it was opened.", m_file.Path());
    }

    DataFile m_file;
    std::vector<CtfStream> m_declared;
    CtfGrouping m_grouping;
    std::vector<TextExtent> m_extents;
    std::vector<std::uint64_t> m_firstKeys;  ///< By chunk.

    detail::SlowMutex m_parsing;  ///< Guards the next two.
    Diagnostics m_diagnostics;
    std::vector<bool> m_wasParsed;
};

}  // namespace

std::unique_ptr<Corpus> OpenCtf(const Deserializer& options, const MinibatchSourceConfig& source) {
    return std::make_unique<CtfCorpus>(options, source);
}

}  // namespace CNTK::data
