#include "data/ctf_corpus.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <limits>
#include <set>

#include "core/error.h"
#include "data/ctf_parser.h"
#include "data/options.h"

namespace CNTK {
namespace data {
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
    if (stream.name.empty() || stream.name[0] == '#' ||
        std::ranges::any_of(stream.name, [](char c) { return IsBlank(c) || c == '|'; }))
        Reject("a file cannot spell the name '{}'. Give the stream an alias without blanks or bars.", stream.name);
    return stream;
}

std::ifstream OpenFile(const std::string& path) {
    // Chunks are read again at their offsets, which rules out pipes; and opening one could wait for ever.
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error))
        detail::Fail("'{}' cannot be read: {}.", path, error ? error.message() : "it is not a regular file");
    std::ifstream file(path, std::ios::binary);
    if (!file) detail::Fail("'{}' cannot be read: {}.", path, std::generic_category().message(errno));
    return file;
}

class CtfCorpus final : public Corpus {
public:
    CtfCorpus(const Deserializer& options, const MinibatchSourceConfig& source)
        : m_layout{.chunkBytes = CountOption(options, L"chunkSizeInBytes", kDefaultChunkBytes),
                   .ignoresIds = FlagOption(options, L"skipSequenceIds")},
          m_diagnostics(Utf8(TextOption(options, L"file")), CountOption(options, L"maxErrors", source.maxErrors),
                        source.traceLevel) {
        DeclareStreams(NestedOptions(options, L"input"));
        m_file = OpenFile(m_diagnostics.Path());
        m_index = IndexCtf(m_file, m_layout, m_diagnostics);
        m_wasParsed.resize(m_index.entries.size());
    }

    const std::vector<StreamInformation>& Streams() const override { return m_streams; }
    const CorpusIndex& Index() const override { return m_index.entries; }

    std::shared_ptr<const Chunk> Load(size_t chunk) override {
        const std::vector<TextExtent>& extents = m_index.extents[chunk];
        Diagnostics muted = m_diagnostics.Muted();
        auto parsed = ParseCtf(ReadText(extents.front().begin, extents.back().end), extents, m_layout.streams,
                               m_wasParsed[chunk] ? muted : m_diagnostics);
        m_wasParsed[chunk] = true;
        return parsed;
    }

    std::string Locate(Place place) const override {
        return m_diagnostics.Locate(m_index.extents[place.chunk][place.sequence].line);
    }

private:
    void DeclareStreams(const Dictionary& inputs) {
        const std::unordered_set<std::wstring> names = inputs.Keys();
        if (names.empty()) Reject("no stream is declared for '{}'.", m_diagnostics.Path());
        for (const std::wstring& name : std::set(names.begin(), names.end()))
            detail::WithContext([&] { DeclareStream(name, ReadStream(name, NestedOptions(inputs, name))); },
                                [&] { return fmt::format("stream '{}'", Utf8(name)); });
    }

    void DeclareStream(const std::wstring& name, const CtfStream& stream) {
        if (std::ranges::count(m_layout.streams, stream.name, &CtfStream::name) > 0)
            Reject("another stream is also called '{}' in the file.", stream.name);
        m_layout.streams.push_back(stream);
        m_streams.push_back({.m_name = name,
                             .m_id = m_streams.size(),
                             .m_storageFormat = stream.isSparse ? StorageFormat::SparseCSC : StorageFormat::Dense,
                             .m_elementType = DataType::Float,
                             .m_sampleLayout = {stream.dimension},
                             .m_definesMbSize = stream.definesLength});
    }

    std::string ReadText(size_t begin, size_t end) {
        std::string text(end - begin, '\0');
        m_file.clear();
        m_file.seekg(static_cast<std::streamoff>(begin));
        if (!m_file.read(text.data(), std::ssize(text)))
            detail::Fail("'{}' cannot be read up to byte {}, as it could when it was opened.", m_diagnostics.Path(),
                         end);
        return text;
    }

    CtfLayout m_layout;
    Diagnostics m_diagnostics;
    std::vector<StreamInformation> m_streams;
    std::ifstream m_file;
    CtfIndex m_index;
    std::vector<bool> m_wasParsed;
};

}  // namespace

std::unique_ptr<Corpus> OpenCtf(const Deserializer& options, const MinibatchSourceConfig& source) {
    return std::make_unique<CtfCorpus>(options, source);
}

}  // namespace data

}  // namespace CNTK
