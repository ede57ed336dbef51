// A program's own deserializer, which also shows how the source reads ahead.
#include <ctime>

#include "CNTKLibraryExperimental.h"
#include "data/reading.h"

namespace CNTK::test {
namespace {

using UserDeserializer = Reading;
using namespace std::chrono_literals;

template <typename Base>
struct OneNumber : Base {
    explicit OneNumber(float number) : Base(1), values{number} {}
    const NDShape& GetSampleShape() override { return shape; }
    const void* GetDataBuffer() override { return values.data(); }

    std::vector<float> values;
    NDShape shape = {1};
    SparseIndexType index = 0;
};

using Dense = OneNumber<DenseSequenceData>;
using Sparse = OneNumber<SparseSequenceData>;
using Spoil = std::function<void(Dense&, Sparse&)>;

/// Its sequences are the numbers from `first` on, dense, and their negatives, sparse.
struct Pair : Chunk {
    Pair(size_t number, Spoil change) : first(number), spoil(std::move(change)) {}

    void GetSequence(size_t index, std::vector<SequenceDataPtr>& streams) override {
        const auto dense = std::make_shared<Dense>(first + index);
        const auto sparse = std::make_shared<Sparse>(-dense->values[0]);
        sparse->m_indices = &sparse->index;
        sparse->m_nnzCounts = {1};
        sparse->m_totalNnzCount = 1;
        spoil(*dense, *sparse);
        streams = {dense, sparse};
    }

    size_t first;
    Spoil spoil;
};

/// The chunks 1 to 4, of which chunk c has the numbers 10c and 10c + 1.
struct Pairs : DataDeserializer {
    std::vector<StreamInformation> StreamInfos() override { return streams; }
    std::vector<ChunkInfo> ChunkInfos() override { return {{1, 2, 2}, {2, 2, 2}, {3, 2, 2}, {4, 2, 2}}; }
    void SequenceInfosForChunk(ChunkIdType chunk, std::vector<SequenceInfo>& sequences) override {
        for (size_t i = 0; i < 2; ++i) sequences.push_back({i, 1, chunk, {10 * size_t{chunk} + i, 0}});
    }
    bool GetSequenceInfo(const SequenceInfo&, SequenceInfo&) override { return false; }
    ChunkPtr GetChunk(ChunkIdType chunk) override {
        onLoad(chunk);
        return std::make_shared<Pair>(10 * chunk, spoil);
    }

    std::vector<StreamInformation> streams = {{L"n", 0, StorageFormat::Dense, DataType::Float, {1}},
                                              {L"s", 0, StorageFormat::SparseCSC, DataType::Float, {1}}};
    Spoil spoil = [](Dense&, Sparse&) {};
    std::function<void(ChunkIdType)> onLoad = [](ChunkIdType) {};
};

MinibatchSourcePtr SourceOf(const Pairs& pairs, const std::vector<Deserializer>& files = {}) {
    return CreateCompositeMinibatchSource(InOrder(files), {std::make_shared<Pairs>(pairs)});
}

TEST_F(UserDeserializer, IsBatchedAndJoinedLikeAFile) {
    EXPECT_EQ(Read(SourceOf({}), {3, 9}), (Texts{"10 | 11 | 20", "21 | 30 | 31 | 40 | 41."}));
    EXPECT_EQ(Read(SourceOf({}, {File("31 |m 0\n10 |m 0\n", {{L"m", 1}})}), {9}, L"s"), Texts{"-31 | -10."});
}

TEST_F(UserDeserializer, IsNotTakenOnTrust) {
    const std::vector<std::pair<Spoil, std::string>> cases = {
        {[](Dense& d, Sparse&) { d.m_isValid = false; }, "'n': it is marked as not valid"},
        {[](Dense& d, Sparse&) { d.m_elementType = DataType::Double; }, "are Double, not Float"},
        {[](Dense& d, Sparse&) { d.shape = {2}; }, "the shape [2], not [1]"},
        {[](Dense&, Sparse& s) { s.index = 1; }, "'s': the index 1 is outside"},
        {[](Dense&, Sparse& s) { s.m_indices = nullptr; }, "null"},
        {[](Dense&, Sparse& s) { s.m_nnzCounts = {5}; }, "do not add up to 1"},
        {[](Dense&, Sparse& s) { s.m_nnzCounts.clear(); }, "0 counts"},
    };
    Pairs pairs;
    for (const auto& [spoil, message] : cases) {
        pairs.spoil = spoil;
        ExpectThrows([&] { Read(SourceOf(pairs), {1}); }, {"chunk 1, sequence 0", message});
    }
    pairs.streams[0].m_sampleLayout = {0};
    ExpectThrows([&] { SourceOf(pairs); }, {"a sample of 'n' must have from 1"});
    ExpectThrows([] { CreateCompositeMinibatchSource(InOrder({}), {nullptr}); }, {"null"});
}

TEST_F(UserDeserializer, AMinibatchEndsWhereAFreeDimensionChanges) {
    Pairs pairs;
    pairs.spoil = [](Dense& dense, Sparse& sparse) {
        const size_t size = dense.values[0] > 20 && dense.values[0] < 40 ? 2 : 1;
        dense.values.resize(size, 7);
        dense.shape = {1, size};
        sparse.shape = {size};
    };
    pairs.streams[1].m_sampleLayout = {kFree};
    for (const NDShape& layout : {NDShape::Unknown(), NDShape{1, kFree}}) {
        pairs.streams[0].m_sampleLayout = layout;
        EXPECT_EQ(Read(SourceOf(pairs), {9, 2, 9, 9}), (Texts{"10 | 11 | 20", "21 7 | 30 7", "31 7", "40 | 41."}));
    }
    EXPECT_EQ(Read(SourceOf(pairs), {9, 1}, L"s"), (Texts{"-10 | -11 | -20", "-21 0"}));

    const MinibatchSourcePtr source = SourceOf(pairs);
    const Variable input = InputVariable({1, kFree}, DataType::Float);
    const FunctionPtr sum = ReduceSum(input, Axis::AllStaticAxes());
    for (const Numbers& expected : {Numbers{10, 11, 20}, Numbers{28, 37, 38}}) {
        Values outputs = {{sum, nullptr}};
        sum->Evaluate({{input, source->GetNextMinibatch(9, Cpu()).at(source->StreamInfo(input)).data}}, outputs, Cpu());
        EXPECT_EQ(NumbersOf(outputs.at(sum)), expected);
    }

    MinibatchSourceConfig truncated = InOrder({});
    truncated.truncationLength = 4;
    ExpectThrows([&] { Read(CreateCompositeMinibatchSource(truncated, {std::make_shared<Pairs>(pairs)}), {4}); },
                 {"truncation needs one shape"});
    pairs.streams[0].m_sampleLayout = {kFree, 1};
    ExpectThrows([&] { Read(SourceOf(pairs), {9}); }, {"chunk 2, sequence 1", "the shape [1 x 2], not [* x 1]"});
}

TEST_F(UserDeserializer, TheNextChunkLoadsUnaskedAndThenTheSourceSleeps) {
    std::promise<void> secondIsLoading;
    std::atomic<int> loads = 0;
    Pairs pairs;
    pairs.onLoad = [&](ChunkIdType) {
        if (++loads == 2) secondIsLoading.set_value();
    };
    const MinibatchSourcePtr source = SourceOf(pairs);
    Read(source, {1});
    ASSERT_EQ(secondIsLoading.get_future().wait_for(60s), std::future_status::ready);

    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(200ms);
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
    EXPECT_EQ(loads, 2);
    EXPECT_EQ(source->GetCheckpointState()[L"minibatchSourcePosition"].Value<size_t>(), 1);
}

TEST_F(UserDeserializer, AnErrorWaitsForTheMinibatchThatNeedsItsChunk) {
    Pairs pairs;
    pairs.onLoad = [failures = 0](ChunkIdType chunk) mutable {
        if (chunk == 2 && ++failures == 1) throw std::domain_error("the disk is away");
    };
    const MinibatchSourcePtr source = SourceOf(pairs);
    EXPECT_EQ(Read(source, {1, 1}), (Texts{"10", "11"}));
    EXPECT_THROW(Read(source, {1}), std::domain_error);
    EXPECT_EQ(Read(source, {1}), Texts{"20"});
}

TEST_F(UserDeserializer, AMinibatchThatFailsHalfwayLosesNothing) {
    Pairs pairs;
    pairs.onLoad = [failures = 0](ChunkIdType chunk) mutable {
        if (chunk == 2 && ++failures == 1) throw std::domain_error("the disk is away");
    };
    const MinibatchSourcePtr source = SourceOf(pairs);
    EXPECT_THROW(Read(source, {3}), std::domain_error);
    EXPECT_EQ(Read(source, {3}), Texts{"10 | 11 | 20"});
}

TEST_F(UserDeserializer, AWorkerLoadsOnlyItsOwnChunks) {
    std::atomic<int> loads = 0;
    Pairs pairs;
    pairs.onLoad = [&](ChunkIdType) { ++loads; };
    MinibatchSourceConfig config({}, true);
    config.maxSweeps = 1;
    Read(CreateCompositeMinibatchSource(config, {std::make_shared<Pairs>(pairs)}), {8, 8}, L"n", 2, 1);
    EXPECT_EQ(loads, 2);
}

}  // namespace
}  // namespace CNTK::test
