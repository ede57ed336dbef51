#include "data/batching/composite_source.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "core/error.h"
#include "data/batching/packing.h"
#include "data/batching/truncation.h"
#include "data/corpus/joined_corpus.h"
#include "data/corpus/options.h"
#include "data/formats.h"

namespace CNTK {
namespace data {
namespace {

using detail::Reject;
using detail::Utf8;
using Minibatch = std::unordered_map<StreamInformation, MinibatchData>;

constexpr const wchar_t* kPositionKey = L"minibatchSourcePosition";
constexpr size_t kMaxMinibatchSamples = size_t{1} << 28;
constexpr size_t kMaxWorkers = size_t{1} << 20;

void CheckStream(const StreamInformation& stream) {
    const NDShape& shape = stream.m_sampleLayout;
    if (!IsFree(shape) && (shape.TotalSize() == 0 || shape.TotalSize() > kMaxDimension))
        Reject("a sample of '{}' must have from 1 to {} elements, not the shape {}.", Utf8(stream.m_name),
               kMaxDimension, shape);
    if (stream.m_storageFormat != StorageFormat::Dense &&
        (stream.m_storageFormat != StorageFormat::SparseCSC || shape.IsUnknown() || shape.Rank() != 1))
        Reject("the stream '{}' must be dense, or SparseCSC with one axis.", Utf8(stream.m_name));
    if (stream.m_elementType == DataType::Unknown || stream.m_isBinary)
        Reject("the stream '{}' must have a numeric element type.", Utf8(stream.m_name));
}

void CheckStreams(const std::vector<StreamInformation>& streams) {
    if (std::ranges::count_if(streams, &StreamInformation::m_definesMbSize) > 1)
        Reject("only one stream may define the minibatch size.");
    for (const StreamInformation& stream : streams) {
        CheckStream(stream);
        if (std::ranges::count(streams, stream.m_name, &StreamInformation::m_name) > 1)
            Reject("two deserializers have a stream named '{}'.", Utf8(stream.m_name));
    }
}

Corpora OpenFiles(const MinibatchSourceConfig& configuration) {
    CheckConfiguration(configuration);
    Corpora parts;
    for (const Deserializer& deserializer : Spliced(configuration.deserializers))
        parts.push_back(Open(deserializer, configuration));
    return parts;
}

class CompositeSource final : public MinibatchSource {
public:
    CompositeSource(std::unique_ptr<Corpus> corpus, const MinibatchSourceConfig& configuration)
        : m_timeline(std::move(corpus), configuration),
          m_streams(m_timeline.Streams().begin(), m_timeline.Streams().end()),
          m_isInfinite(configuration.maxSamples == InfinitelyRepeat && configuration.maxSweeps == InfinitelyRepeat) {
        if (configuration.truncationLength > 0) m_truncator.emplace(configuration.truncationLength);
    }

    const std::unordered_set<StreamInformation>& StreamInfos() override { return m_streams; }
    bool IsInfinite() override { return m_isInfinite; }

    const Minibatch& GetNextMinibatch(size_t sequences, size_t samples, size_t workers, size_t rank,
                                      const DeviceDescriptor& device) override {
        const Worker worker{workers, rank};
        CheckRequest(sequences, samples, worker);
        m_minibatch.clear();
        const Draw draw =
            m_truncator ? m_truncator->Next(m_timeline, samples, worker) : m_timeline.Next(samples, worker);
        m_timeline.ReadAhead(worker.ShareOf(samples), worker);
        if (draw.sequences.empty()) return m_minibatch;
        for (const StreamInformation& stream : m_streams) m_minibatch.emplace(stream, Pack(draw, stream, device));
        return m_minibatch;
    }

    Dictionary GetCheckpointState() const override {
        Dictionary state;
        state[kPositionKey] = m_timeline.Position();
        if (m_truncator) m_truncator->Save(state);
        return state;
    }

    void RestoreFromCheckpoint(const Dictionary& checkpoint) override {
        const size_t position = detail::WithContext([&] { return CountOption(checkpoint, kPositionKey); },
                                                    [] { return "RestoreFromCheckpoint"; });
        if (m_truncator) m_truncator->Restore(checkpoint, m_timeline);
        m_timeline.Seek(position);
    }

private:
    void CheckRequest(size_t sequences, size_t samples, Worker worker) const {
        if (sequences != 0) Reject("GetNextMinibatch: this source counts samples, so the sequence count must be 0.");
        if (samples == 0 || std::min(samples, m_timeline.SamplesLeft()) > kMaxMinibatchSamples)
            Reject("GetNextMinibatch: a minibatch has from 1 to {} samples, not {}.", kMaxMinibatchSamples, samples);
        if (worker.rank >= worker.count || worker.count > kMaxWorkers)
            Reject("GetNextMinibatch: the rank, {}, must be below the number of workers, {}, which is at most {}.",
                   worker.rank, worker.count, kMaxWorkers);
    }

    Timeline m_timeline;
    std::optional<Truncator> m_truncator;
    std::unordered_set<StreamInformation> m_streams;
    bool m_isInfinite;
    Minibatch m_minibatch;
};

}  // namespace

void CheckConfiguration(const MinibatchSourceConfig& configuration) {
    constexpr auto kExclusive = "{} and {} cannot both be set.";
    if (configuration.maxSamples != MinibatchSource::InfinitelyRepeat &&
        configuration.maxSweeps != MinibatchSource::InfinitelyRepeat)
        Reject(kExclusive, "maxSamples", "maxSweeps");
    if (configuration.randomizationWindowInChunks > 0 && configuration.randomizationWindowInSamples > 0)
        Reject(kExclusive, "randomizationWindowInChunks", "randomizationWindowInSamples");
    if (configuration.truncationLength > 0 && configuration.isFrameModeEnabled)
        Reject(kExclusive, "truncationLength", "isFrameModeEnabled");
    if (configuration.maxSamples == 0 || configuration.maxSweeps == 0)
        Reject("maxSamples and maxSweeps must be above 0. InfinitelyRepeat means no limit.");
    if (configuration.truncationLength > kMaxMinibatchSamples)
        Reject("truncationLength must be at most {}.", kMaxMinibatchSamples);
}

MinibatchSourcePtr CreateSource(const MinibatchSourceConfig& configuration, Corpora others) {
    const auto context = [] { return "MinibatchSource"; };
    Corpora parts = detail::WithContext([&] { return OpenFiles(configuration); }, context);
    std::ranges::move(others, std::back_inserter(parts));
    if (parts.empty()) Reject("MinibatchSource: there must be at least one deserializer.");
    std::unique_ptr<Corpus> corpus = Join(std::move(parts), configuration);
    detail::WithContext([&] { CheckStreams(corpus->Streams()); }, context);
    return MakeSharedObject<CompositeSource>(std::move(corpus), configuration);
}

}  // namespace data

MinibatchSourceConfig::MinibatchSourceConfig(std::vector<Deserializer> files, bool randomize)
    : deserializers(data::Spliced(std::move(files))) {
    if (!randomize) randomizationWindowInChunks = 0;
}

MinibatchSourcePtr CreateCompositeMinibatchSource(const MinibatchSourceConfig& configuration) {
    return data::CreateSource(configuration, {});
}

MinibatchSourcePtr TextFormatMinibatchSource(const std::wstring& path, const std::vector<StreamConfiguration>& streams,
                                             size_t maxSamples, bool randomize, size_t window, bool windowInSamples) {
    MinibatchSourceConfig configuration({CTFDeserializer(path, streams)}, false);
    configuration.maxSamples = maxSamples;
    if (randomize && windowInSamples) configuration.randomizationWindowInSamples = window;
    if (randomize && !windowInSamples) configuration.randomizationWindowInChunks = window;
    return CreateCompositeMinibatchSource(configuration);
}

}  // namespace CNTK
