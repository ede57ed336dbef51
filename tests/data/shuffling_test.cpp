// Shuffled sweeps, and the memory that they need.
#include "data/reading.h"

namespace CNTK::test {
namespace {

class Shuffling : public Reading {
protected:
    MinibatchSourceConfig Config(const Sizes& lengths, size_t rowsPerChunk, size_t chunks, size_t samples = 0) {
        MinibatchSourceConfig config({Counting(lengths)});
        config.deserializers.front()[L"chunkSizeInBytes"] = rowsPerChunk * kRowBytes;
        config.randomizationWindowInChunks = chunks;
        config.randomizationWindowInSamples = samples;
        config.randomizationSeed = 3;
        return config;
    }
};

Numbers NextNumbers(const MinibatchSourcePtr& source, size_t size) {
    return NumbersOf(source->GetNextMinibatch(size, Cpu()).begin()->second.data);
}

TEST_F(Shuffling, GivesTheOrderThatCntkDoes) {
    struct Case {
        const char* name;
        size_t rowsPerChunk, windowInChunks, windowInSamples;
        Numbers firstSweep, secondSweep;
    };
    const std::vector<Case> cases = {
        {"one chunk", 99, 128, 0, {6, 7, 0, 5, 4, 2, 1, 3}, {7, 5, 3, 1, 0, 6, 4, 2}},
        {"window of one", 2, 1, 0, {11, 10, 7, 6, 8, 9, 4, 5, 0, 1, 3, 2}, {2, 3, 5, 4, 8, 9, 6, 7, 11, 10, 1, 0}},
        {"in chunks", 2, 3, 0, {11, 6, 10, 7, 5, 9, 8, 0, 1, 3, 4, 2}, {3, 4, 2, 5, 8, 7, 6, 9, 0, 10, 1, 11}},
        {"in samples", 2, 0, 10, {7, 11, 10, 6, 5, 9, 4, 0, 8, 2, 3, 1}, {4, 5, 2, 9, 3, 6, 10, 8, 0, 7, 1, 11}},
    };
    for (const Case& row : cases) {
        const size_t count = row.firstSweep.size();
        const MinibatchSourceConfig config =
            Config(Sizes(count, 1), row.rowsPerChunk, row.windowInChunks, row.windowInSamples);
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
        EXPECT_EQ(NextNumbers(source, count), row.firstSweep) << row.name;
        EXPECT_EQ(NextNumbers(source, count), row.secondSweep) << row.name;

        Numbers spanning = row.firstSweep;
        spanning.insert(spanning.end(), row.secondSweep.begin(), row.secondSweep.begin() + 3);
        EXPECT_EQ(NextNumbers(CreateCompositeMinibatchSource(config), count + 3), spanning) << row.name;
    }
}

TEST_F(Shuffling, TheShortFormTakesAWindowInSamples) {
    const std::wstring path = Counting(Sizes(8, 1))[L"file"].Value<std::wstring>();
    const auto open = [&](bool randomize, bool inSamples) {
        return TextFormatMinibatchSource(path, {{L"n", 1}}, 8, randomize, 4, inSamples);
    };
    EXPECT_EQ(NextNumbers(open(true, true), 8), NextNumbers(open(true, false), 8));
    EXPECT_NE(NextNumbers(open(true, true), 8), NextNumbers(open(false, true), 8));
}

TEST_F(Shuffling, ACheckpointReplaysFromAnywhere) {
    const MinibatchSourceConfig config = Config({2, 1, 3, 1, 4, 1, 1, 2, 2, 5, 1}, 4, 3);
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    for (int step = 0; step < 30; ++step) {
        const MinibatchSourcePtr resumed = CreateCompositeMinibatchSource(config);
        resumed->RestoreFromCheckpoint(source->GetCheckpointState());
        EXPECT_EQ(Read(resumed, {5}), Read(source, {5}));
    }
}

TEST_F(Shuffling, MemoryIsBoundedByTheWindow) {
    constexpr size_t kChunks = 100, kRows = 1000, kParsedChunkBytes = kRows * (sizeof(float) + sizeof(size_t));
    // The chunk that is being read ahead has its text, and arrays that have doubled.
    constexpr size_t kReadAheadBytes = kRows * kRowBytes + 2 * kParsedChunkBytes;
    for (const auto& [chunks, samples] : {std::pair<size_t, size_t>{4, 0}, {0, 4 * kRows}, {0, 0}}) {
        const MinibatchSourcePtr source =
            CreateCompositeMinibatchSource(Config(Sizes(kChunks * 10, kRows / 10), kRows, chunks, samples));
        const size_t before = AllocatedBytes();
        size_t most = before;
        for (size_t step = 0; step < 3 * kChunks; ++step) {
            source->GetNextMinibatch(kRows - 300, Cpu());
            most = std::max(most, AllocatedBytes());
        }
        EXPECT_LT(most - before, 10 * kParsedChunkBytes + kReadAheadBytes);
    }
}

TEST_F(Shuffling, ALargerFileTakesNoMoreMemory) {
    constexpr size_t kRows = 1000;
    const auto mostBytes = [&](size_t chunks) {
        const MinibatchSourceConfig config = Config(Sizes(chunks * kRows / 2, 2), kRows, 2, 0);
        const size_t before = AllocatedBytes();
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
        size_t most = before;
        for (size_t step = 0; step < 4 * chunks; ++step) {
            source->GetNextMinibatch(kRows / 4, Cpu());
            most = std::max(most, AllocatedBytes());
        }
        return most - before;
    };
    EXPECT_LT(mostBytes(200), 2 * mostBytes(10));
}

}  // namespace
}  // namespace CNTK::test
