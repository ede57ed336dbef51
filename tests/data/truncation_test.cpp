// Sequences in pieces, for truncated backpropagation through time.
#include <map>

#include "data/reading.h"

namespace CNTK::test {
namespace {

using Truncation = Reading;

MinibatchSourcePtr Truncated(const Deserializer& file, size_t length) {
    MinibatchSourceConfig config = InOrder({file});
    config.truncationLength = length;
    return CreateCompositeMinibatchSource(config);
}

TEST_F(Truncation, LanesHoldSequencesBackToBack) {
    struct Case {
        const char* name;
        Sizes lengths;
        size_t truncation;
        Sizes sizes;
        Texts expected;
    };
    const std::vector<Case> cases = {
        {"one lane", {4, 2}, 2, {1, 3, 2, 2}, {"0 1", "+2 3", "4 5.", "end"}},
        {"two lanes", {4, 6, 2}, 2, {4, 4, 4}, {"0 1 | 4 5", "+2 3 | +6 7", "10 11 | +8 9."}},
        {"a start within a lane", {4, 1, 3}, 3, {3, 3, 3}, {"0 1 2", "+3 | 4 | 5", " |  | +6 7."}},
        {"a lane that runs dry", {3, 5}, 2, {4, 4, 4}, {"0 1 | 3 4", "+2 | +5 6", " | +7."}},
        {"more lanes than data", {2}, 3, {SIZE_MAX, 1}, {"0 1.", "end"}},
        {"a size that shrinks", {4, 4, 2}, 2, {4, 2, 2}, {"0 1 | 4 5", "+2 3 | +6 7", "8 9."}},
    };
    for (const Case& row : cases)
        EXPECT_EQ(Read(Truncated(Counting(row.lengths), row.truncation), row.sizes), row.expected) << row.name;
}

TEST_F(Truncation, CutsSparseStreams) {
    const Deserializer file = File("0 |n 0:1\n0 |n\n0 |n 1:2 0:3\n", {{L"n", 2, true}});
    EXPECT_EQ(Read(Truncated(file, 2), {2, 2}), (Texts{"1 0 0 0", "+3 2."}));
}

TEST_F(Truncation, ARestoredSourceBeginsNewSequences) {
    const MinibatchSourcePtr source = Truncated(Counting({4, 4}), 2);
    const Dictionary start = source->GetCheckpointState();
    Read(source, {2});
    source->RestoreFromCheckpoint(start);
    EXPECT_EQ(Read(source, {2}), Texts{"0 1"});
}

TEST_F(Truncation, ResumesExactlyFromAnyMinibatch) {
    Deserializer file = Counting({7, 1, 2, 9, 4, 1, 1, 12, 3, 5});
    file[L"chunkSizeInBytes"] = 8 * kRowBytes;
    for (const size_t window : {0, 2}) {
        for (const size_t workers : {1, 2}) {
            MinibatchSourceConfig config = InOrder({file}, 2);
            config.truncationLength = 3;
            config.randomizationWindowInChunks = window;
            const auto read = [&](const MinibatchSourcePtr& source, size_t count) {
                return Read(source, Sizes(count, 12), L"n", workers, workers - 1);
            };
            const Texts all = read(CreateCompositeMinibatchSource(config), 16);
            ASSERT_EQ(all.back(), "end");
            const MinibatchSourcePtr first = CreateCompositeMinibatchSource(config),
                                     second = CreateCompositeMinibatchSource(config);
            for (auto next = all.begin(); next != all.end(); ++next, read(first, 1)) {
                second->RestoreFromCheckpoint(first->GetCheckpointState());
                EXPECT_EQ(read(second, all.end() - next), Texts(next, all.end()));
            }
        }
    }
}

TEST_F(Truncation, RefusesTheLanesOfOtherData) {
    const MinibatchSourcePtr source = Truncated(Counting({9}), 4);
    Read(source, {4});
    ExpectThrows([&] { Truncated(Counting({2, 7}), 4)->RestoreFromCheckpoint(source->GetCheckpointState()); },
                 {"does not fit this source's data"});
}

TEST_F(Truncation, RefusesAnAbsurdLaneOrColumn) {
    const MinibatchSourcePtr source = Truncated(Counting({9}), 4);
    Read(source, {4});
    for (const wchar_t* key : {L"waiting0Lane", L"waiting0Column"}) {
        Dictionary checkpoint = source->GetCheckpointState();
        checkpoint[key] = size_t{1} << 16;
        ExpectThrows([&] { source->RestoreFromCheckpoint(checkpoint); }, {"does not fit this source's data"});
    }
}

TEST_F(Truncation, NeedsStreamsOfEqualLength) {
    const Deserializer file = File("0 |m 1 |n 1\n0 |m 2\n", {{L"m", 1}, {L"n", 1}});
    ExpectThrows([&] { Read(Truncated(file, 2), {2}); }, {"1.ctf', line 1", "'n' has 1 samples", "truncation"});
}

/// For each number in the source, the sum of its sequence up to it.
std::map<double, double> RunningSums(const MinibatchSourcePtr& source, size_t size) {
    const Variable x = InputVariable({1}, DataType::Float), sumToCome = PlaceholderVariable({1}, x.DynamicAxes());
    const FunctionPtr sum = Plus(x, PastValue(sumToCome));
    sum->ReplacePlaceholder(sum);

    std::map<double, double> sums;
    while (true) {
        const auto& minibatch = source->GetNextMinibatch(size, Cpu());
        if (minibatch.empty()) return sums;
        const ValuePtr input = minibatch.begin()->second.data;
        Values outputs = {{sum, nullptr}};
        sum->Evaluate({{x, input}}, outputs, Cpu());
        const Numbers numbers = NumbersOf(input), results = NumbersOf(outputs.at(sum));
        for (size_t i = 0; i < numbers.size(); ++i) sums[numbers[i]] = results.at(i);
    }
}

TEST_F(Truncation, ARecurrenceGivesWhatItWouldOnWholeSequences) {
    const Deserializer file = Counting({7, 1, 2, 9, 4, 1, 1, 12, 3, 5});
    const std::map<double, double> whole = RunningSums(Open(file), 100);
    ASSERT_EQ(whole.size(), 45);
    for (const size_t length : {1, 3, 4})
        for (const size_t lanes : {1, 2, 3}) EXPECT_EQ(RunningSums(Truncated(file, length), lanes * length), whole);
}

}  // namespace
}  // namespace CNTK::test
