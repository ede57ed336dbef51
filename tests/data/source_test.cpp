// Minibatches, sweeps, workers, checkpoints and several files.
#include "data/reading.h"

namespace CNTK::test {
namespace {

using Source = Reading;

TEST_F(Source, DescribesItsStreams) {
    const MinibatchSourcePtr source =
        Open(File("|w 1 |y 0:1 |z 1\n", {{L"word", 1, false, L"w"}, {L"y", 2, true}, {L"z", 1}}));
    const StreamInformation& labels = source->StreamInfo(InputVariable({2}, true, DataType::Float));
    EXPECT_EQ(source->StreamInfos().size(), 3);
    EXPECT_EQ(labels.AsString(), L"y([2])");
    EXPECT_EQ(labels.m_storageFormat, StorageFormat::SparseCSC);
    EXPECT_EQ(source->StreamInfo(L"word").m_storageFormat, StorageFormat::Dense);
    ExpectThrows([&] { source->StreamInfo(L"w"); }, {"0 streams match the name 'w'", "word([1])"});
    ExpectThrows([&] { source->StreamInfo(InputVariable({1}, DataType::Float)); }, {"2 streams match"});
}

TEST_F(Source, ValuesArePaddedCountedAndOutliveTheSource) {
    MinibatchSourcePtr source = Open(File("0 |n 1:7\n1 |n 0:8\n1 |n 2:9\n2 |n\n", {{L"n", 3, true}}));
    const MinibatchData first = source->GetNextMinibatch(3, Cpu()).begin()->second;
    EXPECT_EQ(source->GetNextMinibatch(3, Cpu()).begin()->second.data->Mask(), nullptr);
    source.reset();
    EXPECT_EQ(first.numberOfSequences, 2);
    EXPECT_EQ(first.numberOfSamples, 3);
    EXPECT_EQ(first.data->Shape(), (NDShape{3, 2, 2}));
    EXPECT_EQ(first.data->GetStorageFormat(), StorageFormat::SparseCSC);
    EXPECT_EQ(Spell(first), "0 7 0 | 8 0 0 0 0 9");
}

TEST_F(Source, TakesWholeSequencesUpToItsLimit) {
    const size_t none = MinibatchSource::InfinitelyRepeat;
    struct Case {
        const char* name;
        size_t maxSamples, maxSweeps;
        Sizes sizes;
        Texts expected;
    };
    const std::vector<Case> cases = {
        {"while they fit", none, 1, {4, 4, 4}, {"0 1 | 2", "3 4 5.", "end"}},
        {"at least one", none, 1, {1, 1, 1}, {"0 1", "2", "3 4 5."}},
        {"across sweeps", none, 2, {8, 8, 8}, {"0 1 | 2 | 3 4 5 | 0 1.", "2 | 3 4 5.", "end"}},
        {"for ever", none, none, {6, 6, 2}, {"0 1 | 2 | 3 4 5.", "0 1 | 2 | 3 4 5.", "0 1"}},
        {"that start before the limit", 4, none, {9, 9}, {"0 1 | 2 | 3 4 5.", "end"}},
        {"not one that starts at it", 3, none, {9, 9}, {"0 1 | 2", "end"}},
        {"a full sweep", MinibatchSource::FullDataSweep, none, {SIZE_MAX, 1}, {"0 1 | 2 | 3 4 5.", "end"}},
        {"more sweeps than can be counted", none, SIZE_MAX / 2 + 1, {2}, {"0 1"}},
    };
    for (const Case& row : cases) {
        MinibatchSourceConfig config = InOrder({Counting({2, 1, 3})}, row.maxSweeps);
        config.maxSamples = row.maxSamples;
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
        EXPECT_EQ(Read(source, row.sizes), row.expected) << row.name;
        EXPECT_EQ(source->IsInfinite(), row.maxSamples == none && row.maxSweeps == none) << row.name;
    }
}

TEST_F(Source, OneStreamMayDefineTheSize) {
    const Deserializer file =
        File("0 |n 1 |m 9\n0 |n 2\n1 |n 3 |m 9\n1 |n 4\n2 |n 5 |m 9\n", {{L"n", 1}, {L"m", 1, false, L"", true}});
    EXPECT_EQ(Read(Open(file), {2, 2}), (Texts{"1 2 | 3 4", "5."}));
}

TEST_F(Source, WorkersTakeSequencesInTurnAcrossSweeps) {
    const Deserializer file = Counting({1, 1, 1, 1, 1});
    EXPECT_EQ(Read(Open(file, 2), {5, 5, 5}, L"n", 2, 0), (Texts{"0 | 2 | 4.", "1 | 3.", "end"}));
    EXPECT_EQ(Read(Open(file, 2), {5, 5, 5}, L"n", 2, 1), (Texts{"1 | 3.", "0 | 2", "4."}));
}

TEST_F(Source, CheckpointsCountSamples) {
    const Deserializer file = Counting({2, 1, 3});
    const MinibatchSourcePtr source = Open(file, 2);
    Read(source, {8});
    EXPECT_EQ(source->GetCheckpointState()[L"minibatchSourcePosition"].Value<size_t>(), 8);

    const std::vector<std::pair<int, std::string>> cases = {{0, "0 1"}, {1, "2"}, {8, "2"}, {4, "0 1"}, {12, "end"}};
    Dictionary state;
    for (const auto& [position, next] : cases) {
        state[L"minibatchSourcePosition"] = position;
        source->RestoreFromCheckpoint(state);
        EXPECT_EQ(Read(source, {1}), Texts{next}) << position;
    }
    state[L"minibatchSourcePosition"] = SIZE_MAX;
    ExpectThrows([&] { source->RestoreFromCheckpoint(state); }, {"no source reaches"});
    EXPECT_THROW(source->RestoreFromCheckpoint(Dictionary()), std::invalid_argument);
}

TEST_F(Source, JoinsFilesBySequenceId) {
    Deserializer first = File("5 |n 1\n6 |n 2\n7 |n 3\n8 |n 4\n");
    Deserializer second = File("8 |m 40\n5 |m 10\n5 |m 11\n9 |m 50\n7 |m 30\n", {{L"m", 1}});
    for (const size_t chunkBytes : {1, 1000}) {
        first[L"chunkSizeInBytes"] = second[L"chunkSizeInBytes"] = chunkBytes;
        const MinibatchSourceConfig config = InOrder({first, second});
        EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {2, 2}, L"n"), (Texts{"1", "3 | 4."}));
        EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {2, 2}, L"m"), (Texts{"10 11", "30 | 40."}));
    }
}

TEST_F(Source, AJoinSaysWhatItLeavesOut) {
    MinibatchSourceConfig config = InOrder({File("5 |n 1\n6 |n 2\n7 |n 3\n"), File("5 |m 1\n9 |m 2\n", {{L"m", 1}})});
    config.traceLevel = TraceLevel::Warning;
    testing::internal::CaptureStderr();
    CreateCompositeMinibatchSource(config);
    const std::string warnings = testing::internal::GetCapturedStderr();
    for (const char* part :
         {"2 sequences are left out", "'m' lacks", "1.ctf', line 2", "1 sequences of the stream 'm'"})
        EXPECT_NE(warnings.find(part), std::string::npos) << warnings;
}

TEST_F(Source, OnlyTheFirstFileMayRepeatAnId) {
    const Deserializer repeats = File("5 |n 1\n6 |n 2\n5 |n 3\n"), once = File("6 |m 60\n5 |m 50\n", {{L"m", 1}});
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(InOrder({repeats, once})), {9}, L"m"), Texts{"50 | 60 | 50."});
    ExpectThrows([&] { CreateCompositeMinibatchSource(InOrder({once, repeats})); },
                 {"1.ctf', line 3 has the same id as", "1.ctf', line 1"});
}

TEST_F(Source, FilesWithoutIdsMustBeEquallyLong) {
    const Deserializer three = File("|n 1\n|n 2\n|n 3\n"), two = File("|m 1\n|m 3\n", {{L"m", 1}});
    for (const MinibatchSourceConfig& config : {InOrder({three, two}), InOrder({two, three})})
        ExpectThrows([&] { CreateCompositeMinibatchSource(config); }, {"1.ctf", "2.ctf", "paired by position"});
}

TEST_F(Source, AJoinedFileMayDefineTheSize) {
    const Deserializer labels = File("|m 9\n|m 9\n|m 9\n", {{L"m", 1, false, L"", true}});
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(InOrder({Counting({2, 2, 2}), labels})), {2}), Texts{"0 1 | 2 3"});
}

TEST_F(Source, FrameModeNeedsSingleSamples) {
    MinibatchSourceConfig config = InOrder({Counting({1, 1, 2})});
    config.isFrameModeEnabled = true;
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    EXPECT_EQ(Read(source, {2}), Texts{"0 | 1"});
    ExpectThrows([&] { Read(source, {2}); }, {"1.ctf', line 3", "'n' has 2 samples", "frame mode"});
}

TEST_F(Source, RefusesBadConfigurations) {
    using Config = MinibatchSourceConfig;
    const std::vector<std::pair<std::function<void(Config&)>, std::string>> cases = {
        {[](Config& c) { c.maxSamples = 5; }, "maxSamples and maxSweeps cannot both"},
        {[](Config& c) { c.maxSweeps = 0; }, "must be above 0"},
        {[](Config& c) { c.randomizationWindowInChunks = c.randomizationWindowInSamples = 1; }, "cannot both"},
        {[](Config& c) { c.truncationLength = 1, c.isFrameModeEnabled = true; }, "cannot both"},
        {[](Config& c) { c.truncationLength = SIZE_MAX; }, "truncationLength must be at most"},
        {[](Config& c) { c.deserializers.clear(); }, "at least one deserializer"},
        {[](Config& c) { c.deserializers.emplace_back(); }, "'type' is missing"},
        {[&](Config& c) { c.deserializers.push_back(Counting({1})); }, "have a stream named 'n'"},
        {[&](Config& c) { c.deserializers.push_back(File("7 |m 1", {{L"m", 1}})); }, "no sequence id in common"},
    };
    for (const auto& [spoil, message] : cases) {
        Config config = InOrder({Counting({1})});
        spoil(config);
        ExpectThrows([&] { CreateCompositeMinibatchSource(config); }, {message});
    }
}

TEST_F(Source, AConfigurationBecomesADictionary) {
    Deserializer images = ImageDeserializer(L"map", L"y", 2, L"x");
    MinibatchSourceConfig config = InOrder({images});
    images[L"module"] = L"ImageReader";
    Dictionary expected;
    expected.Add(L"deserializers", std::vector<DictionaryValue>{images}, L"randomize", false, L"frameMode", false,
                 L"traceLevel", size_t{0}, L"multiThreadedDeserialization", true);
    EXPECT_EQ(Internal::ToDictionary(config), expected);

    config.randomizationWindowInSamples = config.truncationLength = config.maxErrors = 5;
    expected.Add(L"randomize", true, L"randomizationWindow", size_t{5}, L"sampleBasedRandomizationWindow", true,
                 L"randomizationSeed", size_t{0}, L"truncated", true, L"truncationLength", size_t{5}, L"maxErrors",
                 size_t{5});
    EXPECT_EQ(Internal::ToDictionary(config), expected);

    config.deserializers[0][L"type"] = L"Mine";
    EXPECT_THROW(Internal::ToDictionary(config), std::invalid_argument);
    config.deserializers[0][L"module"] = L"MyModule";
    EXPECT_NO_THROW(Internal::ToDictionary(config));
}

TEST_F(Source, RefusesBadRequests) {
    const MinibatchSourcePtr source = Open(Counting({1}), MinibatchSource::InfinitelyRepeat);
    ExpectThrows([&] { source->GetNextMinibatch(0); }, {"samples, not 0"});
    ExpectThrows([&] { source->GetNextMinibatch(SIZE_MAX); }, {"a minibatch has from 1 to"});
    ExpectThrows([&] { source->GetNextMinibatch(1, 1); }, {"sequence count must be 0"});
    ExpectThrows([&] { source->GetNextMinibatch(0, 1, 2, 2); }, {"the rank, 2, must be below"});
    ExpectThrows([&] { source->GetNextMinibatch(0, 1, SIZE_MAX, 0); }, {"which is at most"});
}

TEST_F(Source, ComputesMeansAndInverseDeviations) {
    const Deserializer file =
        File("0 |n 1 5 |m 1:8\n0 |n 1 5 |m\n0 |n 5 5 |m\n1 |n 5 5 |m 1:8\n", {{L"n", 2}, {L"m", 2, true}});
    const MinibatchSourcePtr source = Open(file);
    std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>> statistics;
    const auto& dense = statistics[source->StreamInfo(L"n")];
    const NDArrayViewPtr givenMeans = statistics[source->StreamInfo(L"m")].first = Array({2}, {9, 9});
    ComputeInputPerDimMeansAndInvStdDevs(source, statistics);
    ExpectNear(NumbersOf(dense.first), {3, 5});
    ExpectNear(NumbersOf(dense.second), {0.5, 1e5});
    ExpectNear(NumbersOf(givenMeans), {0, 4});

    ExpectThrows([&] { ComputeInputPerDimMeansAndInvStdDevs(source, statistics); }, {"no data left"});
    ExpectThrows([&] { ComputeInputPerDimMeansAndInvStdDevs(Open(Counting({1})), statistics); }, {"has no stream"});
    ExpectThrows([&] { ComputeInputPerDimMeansAndInvStdDevs(Open(file, SIZE_MAX), statistics); }, {"never ends"});
    ExpectThrows([&] { ComputeInputPerDimMeansAndInvStdDevs(nullptr, statistics); }, {"null"});
}

}  // namespace
}  // namespace CNTK::test
