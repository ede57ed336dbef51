// Minibatch sources and deserializers. tests/capi covers the C API.
#include <fstream>

#include "CNTKLibraryExperimental.h"
#include "api/api.h"

namespace api {
namespace {

TEST(Api, MinibatchSources) {
    const Folder folder;
    std::ofstream(folder.Narrow("data")) << "|a 1\n|a 5\n";
    const StreamConfiguration declared(L"x", 1, false, L"a");
    MinibatchSourceConfig config({CTFDeserializer(folder / "data", {declared})}, false);
    config.maxSweeps = 1;
    config.isMultithreaded = false;
    EXPECT_ALL(
        config.maxSamples == MinibatchSource::InfinitelyRepeat, config.traceLevel == GetTraceLevel(),
        !config.isFrameModeEnabled,
        config.randomizationWindowInChunks < MinibatchSource::DefaultRandomizationWindowInChunks,
        config.randomizationWindowInSamples + config.randomizationSeed + config.truncationLength + config.maxErrors ==
            0,
        config.isMultithreaded.IsInitialized(), !config.isMultithreaded.Get(), config.deserializers.size() == 1,
        Internal::ToDictionary(config).Size() > 0, declared.m_streamAlias == L"a", !declared.m_isSparse);
    config.isMultithreaded.Reset();

    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    const StreamInformation stream = source->StreamInfo(declared.m_streamName);
    const Dictionary start = source->GetCheckpointState();
    const MinibatchData minibatch = source->GetNextMinibatch(2, kCpu).at(stream);
    EXPECT_ALL(FloatsOf(minibatch.data->Data()) == Floats({1, 5}),
               minibatch.numberOfSequences == minibatch.numberOfSamples, minibatch.sweepEnd,
               !minibatch.AsString().empty(), source->StreamInfos().size() == 1, !source->IsInfinite(),
               stream.AsString() == L"x([1])", stream.m_sampleLayout[0] == declared.m_dim, !stream.m_definesMbSize,
               !stream.m_isBinary);

    source->RestoreFromCheckpoint(start);
    std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>> statistics = {{stream, {}}};
    ComputeInputPerDimMeansAndInvStdDevs(source, statistics);
    EXPECT_EQ(FloatsOf(statistics[stream].first), Floats{3});
}

TEST(Api, DescriptionsOfFiles) {
    const Folder folder;
    const std::wstring absent = folder / "absent";
    const std::vector<ImageTransform> transforms = {ReaderCrop(), ReaderScale(2, 2, 3), ReaderColor(),
                                                    ReaderMean(absent.c_str())};
    const HTKFeatureConfiguration features(L"x", absent, 1, 0, 0, false);
    EXPECT_ALL(features.m_scp == absent, features.m_left == features.m_right, !features.m_broadcast,
               features.m_maxSequenceLength == SIZE_MAX);
    const std::function<Deserializer()> describers[] = {
        [&] { return CBFDeserializer(absent); },
        [&] { return ImageDeserializer(absent, L"label", 2, L"image", transforms); },
        [&] { return Base64ImageDeserializer(absent, L"label", 2, L"image"); },
        [&] { return HTKFeatureDeserializer({features}); },
        [&] { return HTKMLFDeserializer(L"label", absent, 2, {absent}); },
        [&] { return HTKMLFBinaryDeserializer(L"label", {absent}, 2); },
        [&] { return LatticeDeserializer(L"lattice", absent); },
    };
    for (const auto& describe : describers)
        EXPECT_THROW(CreateCompositeMinibatchSource(MinibatchSourceConfig({describe()})), std::exception);
}

// A stream with one sample, 7, as dense or sparse data.
template <typename Base>
struct Seven final : Base {
    Seven() : Base(1) {}
    const NDShape& GetSampleShape() override { return shape; }
    const void* GetDataBuffer() override { return &number; }

    NDShape shape = {1};
    float number = 7;
};

struct Sevens final : DataDeserializer, Chunk {
    std::vector<StreamInformation> StreamInfos() override {
        return {{L"dense", 0, StorageFormat::Dense, kFloat, {1}},
                {L"sparse", 1, StorageFormat::SparseCSC, kFloat, {1}}};
    }
    std::vector<ChunkInfo> ChunkInfos() override { return {{0, 1, 1}}; }
    void SequenceInfos(std::vector<SequenceInfo>& sequences) override {
        sequences.push_back({0, 1, 0, SequenceKey(0, 0)});
    }
    void SequenceInfosForChunk(ChunkIdType, std::vector<SequenceInfo>& sequences) override { SequenceInfos(sequences); }
    bool GetSequenceInfo(const SequenceInfo&, SequenceInfo&) override { return false; }
    ChunkPtr GetChunk(ChunkIdType) override { return std::make_shared<Sevens>(); }
    void GetSequence(size_t, std::vector<SequenceDataPtr>& streams) override {
        static SparseIndexType row = 0;
        const DenseSequenceDataPtr dense = std::make_shared<Seven<DenseSequenceData>>();
        const SparseSequenceDataPtr sparse = std::make_shared<Seven<SparseSequenceData>>();
        sparse->m_indices = &row;
        sparse->m_nnzCounts = {sparse->m_totalNnzCount = 1};
        streams = {dense, sparse};
    }
};

TEST(Api, UserDeserializers) {
    const DataDeserializerPtr sevens = std::make_shared<Sevens>();
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(MinibatchSourceConfig({}, false), {sevens});
    const auto minibatch = source->GetNextMinibatch(1, kCpu);
    for (const auto& stream : minibatch) EXPECT_EQ(FloatsOf(stream.second.data->Data()), Floats{7});
    EXPECT_ALL(minibatch.size() == 2, ChunkIdMax == SequenceLenMax);
}

}  // namespace
}  // namespace api
