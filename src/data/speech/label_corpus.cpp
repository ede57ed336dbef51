// The utterances of master label files, with a one-hot sample for each frame.
#include "core/error.h"
#include "data/corpus/column_chunk.h"
#include "data/corpus/options.h"
#include "data/formats.h"
#include "data/speech/mlf.h"
#include "data/speech/speech_corpora.h"
#include "data/speech/utterance_corpus.h"

namespace CNTK::data {
namespace {

/// One utterance, whose segments are spelled out as frames only while they are in use.
class LabelChunk final : public Chunk {
public:
    LabelChunk(Alignment alignment, bool marksBoundaries)
        : Chunk({alignment.frames}), m_segments(std::move(alignment.segments)), m_marksBoundaries(marksBoundaries) {}

    Sequence Get(size_t) const override {
        const auto column = std::make_shared<Column>(DataType::Float);
        for (const Alignment::Segment& segment : m_segments) {
            for (size_t frame = 0; frame < segment.frames; ++frame) {
                *column->RoomForValues<float>(1) = frame == 0 && m_marksBoundaries ? 2 : 1;
                *column->RoomForRows(1) = static_cast<SparseIndexType>(segment.label);
                column->KeepSample(1, /*isSparse=*/true);
            }
        }
        column->CloseSequence();
        return {column->Get(0, column)};
    }

private:
    std::vector<Alignment::Segment> m_segments;
    bool m_marksBoundaries;
};

std::unique_ptr<MlfFormat> MlfFormatOf(const Deserializer& options, const SpeechStream& stream) {
    if (TextOption(options, L"type") == kBinaryMlfType) return BinaryMlf(stream.Dimension());
    const bool hasList = stream.options.Contains(L"labelMappingFile");
    return TextMlf(hasList ? detail::Utf8(TextOption(stream.options, L"labelMappingFile")) : "", stream.Dimension());
}

class LabelCorpus final : public UtteranceCorpus {
public:
    LabelCorpus(const Deserializer& options, const SpeechStream& stream, const MinibatchSourceConfig& source)
        : m_format(MlfFormatOf(options, stream)), m_marksBoundaries(FlagOption(stream.options, L"phoneBoundaries")) {
        if (m_marksBoundaries && source.isFrameModeEnabled)
            detail::Reject("phoneBoundaries and isFrameModeEnabled cannot both be set.");
        for (const wchar_t* key : {L"mlfFile", L"mlfFileList"})
            for (const Dictionary& item : stream.Each(key)) m_paths.push_back(detail::Utf8(TextOption(item, key)));
        if (m_paths.empty()) detail::Reject("the stream '{}' has no label file.", detail::Utf8(stream.name));
        for (size_t file = 0; file < m_paths.size(); ++file)
            Index(file, {m_paths[file], CountOption(options, L"maxErrors", source.maxErrors), source.traceLevel});
        if (m_utterances.empty()) detail::Fail("'{}' has no utterance with labels.", m_paths.front());
        AddStream({.m_name = stream.name,
                   .m_storageFormat = StorageFormat::SparseCSC,
                   .m_elementType = DataType::Float,
                   .m_sampleLayout = {stream.Dimension()}});
    }

    void Lead() override { detail::Reject("the labels of an MLF must follow the deserializer of their features."); }

private:
    struct Utterance {
        size_t file;
        TextExtent extent;
    };

    void Index(size_t file, Diagnostics diagnostics) {
        const DataFile mlf(m_paths[file]);
        m_format->Scan(mlf, m_format->Body(mlf), diagnostics, [&](const Alignment& alignment) {
            if (alignment.frames == 0) return;
            AddUtterance(alignment.name, alignment.frames);
            m_utterances.push_back({file, alignment.extent});
        });
    }

    /// Labels never lead, so a chunk is one utterance.
    std::shared_ptr<const Chunk> Read(size_t first, std::vector<size_t> lengths) const override {
        const Utterance& utterance = m_utterances[first];
        const DataFile mlf(m_paths[utterance.file]);
        Diagnostics strict(mlf.Path(), 0, TraceLevel::Error);
        Alignment alignment{};
        m_format->Scan(mlf, utterance.extent, strict, [&](Alignment& found) { alignment = std::move(found); });
        if (alignment.frames != lengths.front()) detail::Fail("'{}' has changed since it was opened.", mlf.Path());
        return std::make_shared<LabelChunk>(std::move(alignment), m_marksBoundaries);
    }

    std::string LocateUtterance(size_t utterance) const override {
        return LocateAlignment(m_paths[m_utterances[utterance].file], m_utterances[utterance].extent);
    }

    std::unique_ptr<MlfFormat> m_format;
    bool m_marksBoundaries;
    std::vector<std::string> m_paths;
    std::vector<Utterance> m_utterances;
};

}  // namespace

std::unique_ptr<Corpus> OpenLabels(const Deserializer& options, const MinibatchSourceConfig& source) {
    return std::make_unique<LabelCorpus>(options, SpeechStream(options), source);
}

}  // namespace CNTK::data
