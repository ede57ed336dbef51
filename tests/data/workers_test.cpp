// How several workers share shuffled data.
#include "data/reading.h"

namespace CNTK::test {
namespace {

class Workers : public Reading {
protected:
    MinibatchSourceConfig Config(const Sizes& lengths, size_t rowsPerChunk, size_t window = 128) {
        MinibatchSourceConfig config({Counting(lengths)});
        config.deserializers.front()[L"chunkSizeInBytes"] = rowsPerChunk * kRowBytes;
        config.randomizationWindowInChunks = window;
        config.maxSweeps = 2;
        return config;
    }

    /// Appends the numbers of so many minibatches, and returns the checkpoint after them.
    static Dictionary Gather(const MinibatchSourceConfig& config, const Dictionary& start, size_t workers, size_t rank,
                             size_t minibatches, Numbers& seen) {
        const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
        if (start.Size() > 0) source->RestoreFromCheckpoint(start);
        for (size_t i = 0; i < minibatches; ++i) {
            const auto& minibatch = source->GetNextMinibatch(0, 12, workers, rank, Cpu());
            if (minibatch.empty()) break;
            std::ranges::copy(NumbersOf(minibatch.begin()->second.data), std::back_inserter(seen));
        }
        return source->GetCheckpointState();
    }

    static void ExpectEachTwice(Numbers seen, size_t count) {
        Numbers expected;
        for (size_t i = 0; i < count; ++i) expected.insert(expected.end(), 2, static_cast<double>(i));
        std::ranges::sort(seen);
        EXPECT_EQ(seen, expected);
    }
};

TEST_F(Workers, GetEvenSharesHoweverTheFileIsCut) {
    struct Case {
        const char* name;
        size_t rowsPerChunk, window, workers;
    };
    const std::vector<Case> cases = {
        {"one chunk", 999, 128, 2},          {"fewer chunks than workers", 60, 128, 3},
        {"a chunk left over", 40, 128, 2},   {"a short last chunk", 110, 128, 2},
        {"a window of one chunk", 10, 1, 4}, {"chunks that come out even", 10, 128, 4},
    };
    for (const Case& row : cases) {
        SCOPED_TRACE(row.name);
        const MinibatchSourceConfig config = Config(Sizes(120, 1), row.rowsPerChunk, row.window);
        Numbers seen;
        for (size_t rank = 0; rank < row.workers; ++rank) {
            Gather(config, {}, row.workers, rank, 99, seen);
            EXPECT_EQ(seen.size(), (rank + 1) * 240 / row.workers);
        }
        ExpectEachTwice(seen, 120);
    }
}

TEST_F(Workers, ShareAnEpochThatEndsWithinTheFirstWindow) {
    MinibatchSourceConfig config = Config(Sizes(120, 1), 30, 1);
    config.maxSweeps = MinibatchSource::InfinitelyRepeat;
    config.maxSamples = 24;
    for (const size_t rank : {0, 1}) {
        Numbers seen;
        Gather(config, {}, 2, rank, 99, seen);
        EXPECT_EQ(seen.size(), 12);
    }
}

TEST_F(Workers, TakeTurnsInTheOrderOfOne) {
    const MinibatchSourceConfig config = Config(Sizes(9, 1), 999);
    Numbers order, second;
    Gather(config, {}, 1, 0, 1, order);
    Gather(config, {}, 3, 1, 1, second);
    EXPECT_EQ(second, (Numbers{order[1], order[4], order[7], order[10]}));
}

TEST_F(Workers, AnyNumberResumesFromOnesCheckpoint) {
    const MinibatchSourceConfig shuffled = Config({2, 1, 3, 1, 9, 1, 1, 2, 2, 5, 1, 4, 1, 3}, 999);
    for (const MinibatchSourceConfig& config : {shuffled, InOrder({Counting(Sizes(36, 1))}, 2)}) {
        for (const auto& [before, after] : {std::pair<size_t, size_t>{2, 2}, {2, 3}, {3, 1}, {1, 4}}) {
            Numbers seen;
            Dictionary checkpoint;
            for (size_t rank = before; rank-- > 0;) checkpoint = Gather(config, {}, before, rank, 2, seen);
            for (size_t rank = 0; rank < after; ++rank) Gather(config, checkpoint, after, rank, 99, seen);
            ExpectEachTwice(seen, 36);
        }
    }
}

}  // namespace
}  // namespace CNTK::test
