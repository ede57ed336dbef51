#include "data/cbf/cbf_corpus.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/error.h"
#include "data/corpus/column_chunk.h"
#include "data/corpus/options.h"
#include "data/io/data_file.h"

namespace CNTK::data {
namespace {

using detail::Fail;
using detail::Utf8;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr uint64_t kMagic = 0x636e746b5f62696e;
constexpr size_t kPrefixBytes = 12, kSuffixBytes = 8;
constexpr size_t kMaxHeaderBytes = size_t{1} << 28;
constexpr size_t kMaxChunkBytes = size_t{1} << 32;
constexpr size_t kMaxStreams = 4096;

/// Takes fields from the front of part of a file. No count is believed before the bytes for it are seen to be there.
class Fields {
public:
    Fields(const DataFile& file, size_t begin, size_t end) : m_bytes(end - begin) { file.ReadInto(m_bytes, begin); }

    bool AtEnd() const { return m_next == m_bytes.size(); }

    const char* TakeBytes(size_t count, size_t width) {
        if (count > (m_bytes.size() - m_next) / width)
            Fail("{} items of {} bytes are announced, but only {} bytes are left.", count, width,
                 m_bytes.size() - m_next);
        return m_bytes.data() + std::exchange(m_next, m_next + count * width);
    }

    template <typename T>
    T Take() {
        T field;
        std::memcpy(&field, TakeBytes(1, sizeof(T)), sizeof(T));
        return field;
    }

    template <typename T>
    std::vector<T> Take(size_t count) {
        const char* bytes = TakeBytes(count, sizeof(T));
        std::vector<T> fields(count);
        std::copy_n(bytes, count * sizeof(T), reinterpret_cast<char*>(fields.data()));
        return fields;
    }

private:
    std::vector<char> m_bytes;
    size_t m_next = 0;
};

/// As the header stores it.
struct ChunkEntry {
    uint64_t offset;
    uint32_t sequences, samples;
};

StreamInformation TakeStream(Fields& header, size_t id) {
    const auto form = header.Take<uint8_t>();
    const auto nameLength = header.Take<uint32_t>();
    const std::string_view name(header.TakeBytes(nameLength, 1), nameLength);
    const auto type = header.Take<uint8_t>();
    const auto dimension = header.Take<uint32_t>();
    if (form > 1 || type > 1 || dimension == 0 || dimension > kMaxDimension)
        Fail("stream {} has the form {}, the element type {} and the dimension {}.", id, form, type, dimension);
    return {.m_name = detail::Wide(name),
            .m_id = id,
            .m_storageFormat = form == 0 ? StorageFormat::Dense : StorageFormat::SparseCSC,
            .m_elementType = type == 0 ? DataType::Float : DataType::Double,
            .m_sampleLayout = {size_t{dimension}}};
}

void TakeSequence(Fields& fields, const StreamInformation& stream, Column& column) {
    const size_t samples = fields.Take<uint32_t>();
    const size_t dimension = stream.m_sampleLayout[0], width = DataTypeSize(stream.m_elementType);
    if (stream.m_storageFormat == StorageFormat::Dense) {
        column.AddDenseSamples(samples, dimension, fields.TakeBytes(samples, dimension * width));
    } else {
        const size_t entries = fields.Take<uint32_t>();
        const char* values = fields.TakeBytes(entries, width);
        const std::vector rows = fields.Take<SparseIndexType>(entries);
        column.AddSparseSamples(fields.Take<SparseIndexType>(samples), rows, dimension, values);
    }
    column.CloseSequence();
}

class CbfCorpus final : public Corpus {
public:
    explicit CbfCorpus(const Deserializer& options) : m_file(Utf8(TextOption(options, L"file"))) {
        detail::WithContext([&] { ReadHeader(); },
                            [&] { return fmt::format("'{}' is not a valid CBF file", m_file.Path()); });
        if (options.Contains(L"input")) Rename(NestedOptions(options, L"input"));
    }

    bool HasIds() const override { return false; }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        std::vector<SequenceEntry> entries;
        for (const size_t length : ReadLengths(chunk))
            entries.push_back({m_extents[chunk].firstKey + entries.size(), length});
        return entries;
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, uint64_t) override {
        std::vector<size_t> lengths = ReadLengths(chunk);
        Fields fields(m_file, EndOfLengths(chunk), m_extents[chunk].end);
        std::vector<Column> columns = ColumnsFor(m_streams);
        for (const StreamInformation& stream : m_streams)
            for (size_t sequence = 0; sequence < lengths.size(); ++sequence)
                detail::WithContext(
                    [&] { TakeSequence(fields, stream, columns[stream.m_id]); },
                    [&] { return fmt::format("{}, stream '{}'", Locate({chunk, sequence}), Utf8(stream.m_name)); });
        if (!fields.AtEnd())
            Fail("{}: the chunk goes on after this, its last sequence.", Locate({chunk, lengths.size() - 1}));
        return MakeChunk(std::move(columns), std::move(lengths));
    }

    std::string Locate(Place place) const override {
        return fmt::format("'{}', sequence {}", m_file.Path(), m_extents[place.chunk].firstKey + place.sequence);
    }

private:
    struct Extent {
        size_t begin, end;
        uint64_t firstKey;
    };

    size_t FindHeader() const {
        if (m_file.Size() < kPrefixBytes + kSuffixBytes) Fail("it is too short.");
        Fields prefix(m_file, 0, kPrefixBytes);
        if (prefix.Take<uint64_t>() != kMagic) Fail("it does not begin with the format's mark.");
        if (const auto version = prefix.Take<uint32_t>(); version != 1) Fail("its version is {}, not 1.", version);
        const size_t end = m_file.Size() - kSuffixBytes;
        const auto begin = Fields(m_file, end, m_file.Size()).Take<uint64_t>();
        if (begin < kPrefixBytes || begin > end || end - begin > kMaxHeaderBytes ||
            Fields(m_file, begin, begin + sizeof(kMagic)).Take<uint64_t>() != kMagic)
            Fail("its last bytes do not lead to a header. It may have been cut short.");
        return begin;
    }

    void ReadHeader() {
        const size_t begin = FindHeader();
        Fields header(m_file, begin + sizeof(kMagic), m_file.Size());
        const size_t chunks = header.Take<uint32_t>(), streams = header.Take<uint32_t>();
        if (streams == 0 || streams > kMaxStreams) Fail("it has {} streams, not from 1 to {}.", streams, kMaxStreams);
        while (m_streams.size() < streams) m_streams.push_back(TakeStream(header, m_streams.size()));
        const std::vector entries = header.Take<ChunkEntry>(chunks);
        for (size_t i = 0; i < chunks; ++i) AddChunk(entries[i], i + 1 < chunks ? entries[i + 1].offset : begin);
        if (m_sizes.empty()) Fail("it has no sequences.");
    }

    void AddChunk(const ChunkEntry& entry, size_t end) {
        const size_t leastBytes = entry.sequences * (m_streams.size() + 1) * sizeof(uint32_t);
        if (entry.offset > end || end > m_file.Size() || end - entry.offset < leastBytes ||
            entry.samples < entry.sequences || entry.samples > end - entry.offset)
            Fail("bytes {} to {} cannot be a chunk of {} sequences and {} samples.", entry.offset, end, entry.sequences,
                 entry.samples);
        if (end - entry.offset > kMaxChunkBytes)
            Fail("a chunk has {} bytes, but may have {} GiB at most.", end - entry.offset, kMaxChunkBytes >> 30);
        if (entry.sequences == 0) return;
        m_extents.push_back(
            {entry.offset, end, m_sizes.empty() ? 0 : m_extents.back().firstKey + m_sizes.back().sequences});
        m_sizes.push_back({entry.sequences, entry.samples});
    }

    void Rename(const Dictionary& inputs) {
        const std::vector<StreamInformation> stored = m_streams;
        for (const std::wstring& name : inputs.Keys()) {
            const std::wstring& alias = TextOption(NestedOptions(inputs, name), L"alias");
            const auto stream = std::ranges::find(stored, alias, &StreamInformation::m_name);
            if (stream == stored.end()) detail::Reject("'{}' has no stream called '{}'.", m_file.Path(), Utf8(alias));
            if (std::exchange(m_streams[stream->m_id].m_name, name) != alias)
                detail::Reject("the stream '{}' of '{}' is given two names.", Utf8(alias), m_file.Path());
        }
    }

    size_t EndOfLengths(size_t chunk) const {
        return m_extents[chunk].begin + m_sizes[chunk].sequences * sizeof(uint32_t);
    }

    std::vector<size_t> ReadLengths(size_t chunk) const {
        Fields fields(m_file, m_extents[chunk].begin, EndOfLengths(chunk));
        const std::vector stored = fields.Take<uint32_t>(m_sizes[chunk].sequences);
        std::vector<size_t> lengths(stored.begin(), stored.end());
        if (std::ranges::count(lengths, 0) > 0 || std::reduce(lengths.begin(), lengths.end()) != m_sizes[chunk].samples)
            Fail("{}: the lengths in this chunk must be above 0, and add up to {}.", Locate({chunk, 0}),
                 m_sizes[chunk].samples);
        return lengths;
    }

    DataFile m_file;
    std::vector<Extent> m_extents;
};

}  // namespace

std::unique_ptr<Corpus> OpenCbf(const Deserializer& options, const MinibatchSourceConfig&) {
    return std::make_unique<CbfCorpus>(options);
}

}  // namespace CNTK::data
