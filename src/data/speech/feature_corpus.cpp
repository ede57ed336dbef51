// The utterances that a script file lists, with a window of frames as each sample.
#include <unordered_map>

#include "core/error.h"
#include "data/corpus/diagnostics.h"
#include "data/corpus/options.h"
#include "data/io/row_reader.h"
#include "data/speech/feature_archive.h"
#include "data/speech/fields.h"
#include "data/speech/speech_corpora.h"
#include "data/speech/utterance_corpus.h"

namespace CNTK::data {
namespace {

/// The frames that a sample has before and after its own.
struct ContextWindow {
    size_t left = 0, right = 0;

    size_t Frames() const { return left + 1 + right; }
};

ContextWindow Checked(ContextWindow window) {
    constexpr size_t kMaxContext = 4096;
    if (std::max(window.left, window.right) > kMaxContext)
        detail::Reject("a window has at most {} frames on a side, not {}.", kMaxContext,
                       std::max(window.left, window.right));
    return window;
}

ContextWindow DeclaredWindow(const SpeechStream& stream) {
    const std::vector<Dictionary> sides = stream.Each(L"contextWindow");
    if (sides.size() > 2) detail::Reject("'contextWindow' has a left and a right, not {} items.", sides.size());
    if (sides.empty()) return {};
    return Checked({CountOption(sides.front(), L"contextWindow"), CountOption(sides.back(), L"contextWindow")});
}

/// Windows overlap in memory, so each frame is held once, however wide they are.
class FeatureChunk final : public Chunk, public std::enable_shared_from_this<FeatureChunk> {
public:
    FeatureChunk(const std::vector<size_t>& lengths, size_t frameSize, ContextWindow window)
        : Chunk(lengths), m_frameSize(frameSize), m_window(window), m_starts(std::ranges::max(lengths) + 1) {
        for (size_t frame = 0; frame < m_starts.size(); ++frame) m_starts[frame] = frame * frameSize;
    }

    /// Reads the next utterance, and repeats its first and last frames for the windows that reach beyond it.
    void Add(const FeatureArchive& archive, const DataFile& file, size_t first) {
        const size_t size = Length(m_utterances.size()) * m_frameSize, before = m_window.left * m_frameSize;
        std::vector<float>& numbers = m_utterances.emplace_back(size + Overlap());
        archive.Read(file, first, std::span(numbers).subspan(before, size));
        for (size_t i = before; i-- > 0;) numbers[i] = numbers[i + m_frameSize];
        for (size_t i = before + size; i < numbers.size(); ++i) numbers[i] = numbers[i - m_frameSize];
    }

    Sequence Get(size_t sequence) const override {
        return {{.starts = std::span(m_starts).first(Length(sequence) + 1),
                 .values = reinterpret_cast<const std::byte*>(m_utterances[sequence].data()),
                 .owner = shared_from_this(),
                 .overlap = Overlap()}};
    }

private:
    size_t Overlap() const { return (m_window.Frames() - 1) * m_frameSize; }

    size_t m_frameSize;
    ContextWindow m_window;
    std::vector<size_t> m_starts;
    std::vector<std::vector<float>> m_utterances;
};

class FeatureCorpus final : public UtteranceCorpus {
public:
    FeatureCorpus(const SpeechStream& stream, size_t maxErrors, TraceLevel traceLevel)
        : m_script(detail::Utf8(TextOption(stream.options, L"scpFile"))),
          m_window(DeclaredWindow(stream)),
          m_broadcasts(FlagOption(stream.options, L"expandToUtterance")),
          m_maxFrames(CountOption(stream.options, L"maxSequenceLength", SIZE_MAX)) {
        const size_t sampleSize = stream.Dimension() * m_window.Frames();
        const size_t tooLong = ReadScript(Diagnostics(m_script, maxErrors, traceLevel));
        if (m_utterances.empty())
            detail::Fail("'{}' lists no utterance{}.", m_script, tooLong > 0 ? " within maxSequenceLength" : "");
        if (tooLong > 0)
            Warn(traceLevel, fmt::format("'{}': {} utterances are left out, as they have more than {} frames.",
                                         m_script, tooLong, m_maxFrames));
        FitWindow(stream);
        AddStream({.m_name = stream.name,
                   .m_elementType = DataType::Float,
                   .m_sampleLayout = {sampleSize},
                   .m_definesMbSize = FlagOption(stream.options, L"definesMBSize")});
    }

    bool Broadcasts() const override { return m_broadcasts; }

    void Lead() override {
        if (m_broadcasts) detail::Reject("the first deserializer gives the lengths, so it cannot broadcast.");
        UtteranceCorpus::Lead();
    }

private:
    struct Utterance {
        size_t archive, first, line;
    };
    using ArchivesByPath = std::unordered_map<std::string, size_t>;

    /// Returns how many utterances are too long.
    size_t ReadScript(Diagnostics diagnostics) {
        const DataFile script(m_script);
        ArchivesByPath archives;
        size_t tooLong = 0;
        RowReader rows(script, WholeText(script));
        while (const std::optional<Row> row = rows.Next()) {
            try {
                tooLong += AddRow(Reference(row->text), row->extent.line, archives) ? 0 : 1;
            } catch (const std::runtime_error& error) {
                diagnostics.Error(row->extent.line, error.what());
            }
        }
        return tooLong;
    }

    /// Returns whether the utterance is short enough to be kept.
    bool AddRow(const Reference& row, size_t line, ArchivesByPath& archives) {
        const std::string path = ListedPath(row.path, m_script);
        const size_t archive = FindArchive(path, archives);
        const auto [first, frames] = RangeOf(row, m_archives[archive]);
        if (!m_broadcasts && frames > m_maxFrames) return false;
        const std::string_view fileName = std::string_view(path).substr(path.rfind('/') + 1);
        AddUtterance(WithoutExtension(row.name.value_or(fileName)), m_broadcasts ? 1 : frames);
        m_utterances.push_back({archive, first, line});
        return true;
    }

    size_t FindArchive(const std::string& path, ArchivesByPath& archives) {
        if (const auto found = archives.find(path); found != archives.end()) return found->second;
        FeatureArchive archive((DataFile(path)));
        if (!m_archives.empty() && archive.FrameSize() != FrameSize())
            detail::Fail("a frame of '{}' has {} numbers, but one of '{}' has {}.", path, archive.FrameSize(),
                         m_archives.front().Path(), FrameSize());
        m_archives.push_back(std::move(archive));
        return archives[path] = m_archives.size() - 1;
    }

    /// The first frame, and how many there are.
    static std::pair<size_t, size_t> RangeOf(const Reference& row, const FeatureArchive& archive) {
        if (archive.Frames() == 0) detail::Fail("'{}' has no frames.", archive.Path());
        if (!row.place) return {0, archive.Frames()};
        std::string_view rest = *row.place;
        const std::optional first = NumberIn<size_t>(WithoutOuterBlanks(TakeThrough(rest, ',')));
        const std::optional last = NumberIn<size_t>(WithoutOuterBlanks(rest));
        if (!first || !last || *first > *last)
            detail::Fail("{} is not a first and a last frame, as in name=archive[0,99].", Quote(*row.place));
        if (*last >= archive.Frames())
            detail::Fail("the last frame of '{}' is {}, not {}.", archive.Path(), archive.Frames() - 1, *last);
        return {*first, *last - *first + 1};
    }

    /// Without a declared window, the dimension is a whole sample's, and implies a centred one.
    void FitWindow(const SpeechStream& stream) {
        const size_t dimension = stream.Dimension(), frames = dimension / FrameSize();
        const bool isImplied = m_window.Frames() == 1;
        if (dimension % FrameSize() != 0 || (isImplied ? frames % 2 == 0 : frames != 1))
            detail::Reject("the frames of '{}' have {} numbers, so the dimension of '{}' must be {}, not {}.", m_script,
                           FrameSize(), detail::Utf8(stream.name), isImplied ? "an odd multiple of that" : "the same",
                           dimension);
        if (isImplied) m_window = Checked({frames / 2, frames / 2});
    }

    size_t FrameSize() const { return m_archives.front().FrameSize(); }

    std::shared_ptr<const Chunk> Read(size_t first, std::vector<size_t> lengths) const override {
        auto chunk = std::make_shared<FeatureChunk>(lengths, FrameSize(), m_window);
        std::optional<DataFile> file;
        for (const Utterance& utterance : std::span(m_utterances).subspan(first, lengths.size())) {
            const FeatureArchive& archive = m_archives[utterance.archive];
            if (!file || file->Path() != archive.Path()) {
                if (FeatureArchive(file.emplace(archive.Path())) != archive)
                    detail::Fail("'{}' has changed since it was opened.", archive.Path());
            }
            chunk->Add(archive, *file, utterance.first);
        }
        return chunk;
    }

    std::string LocateUtterance(size_t utterance) const override {
        return LocateLine(m_script, m_utterances[utterance].line);
    }

    std::string m_script;
    ContextWindow m_window;
    bool m_broadcasts;
    size_t m_maxFrames;
    std::vector<FeatureArchive> m_archives;
    std::vector<Utterance> m_utterances;
};

}  // namespace

std::unique_ptr<Corpus> OpenFeatures(const Deserializer& options, const MinibatchSourceConfig& source) {
    return std::make_unique<FeatureCorpus>(SpeechStream(options), CountOption(options, L"maxErrors", source.maxErrors),
                                           source.traceLevel);
}

}  // namespace CNTK::data
