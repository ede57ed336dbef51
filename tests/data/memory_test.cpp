// The source for data in memory.
#include "data/reading.h"

namespace CNTK::test {
namespace {

using InMemory = Reading;

ValuePtr Steps(const Sequences& sequences, const std::vector<bool>& starts = {}) {
    return Value::Create<double>({1}, sequences, starts, Cpu());
}

TEST_F(InMemory, DeliversCopiesOfTheValues) {
    const ValuePtr pixels = Value::CreateBatch<float>({2, 1}, {1, 2, 3, 4, 5, 6}, Cpu());
    const ValuePtr words = Value::Create<double>(size_t{3}, std::vector<Sizes>{{2}, {0, 1}, {1}}, Cpu());
    const auto open = [&] {
        return InMemoryMinibatchSource({{L"n", pixels}, {L"w", words}}, MinibatchSource::FullDataSweep, false);
    };
    EXPECT_EQ(Read(open(), {3, 3, 3}, L"w"), (Texts{"0 0 1 | 1 0 0 0 1 0", "0 1 0.", "end"}));

    const MinibatchSourcePtr source = open();
    pixels->Data()->SetValue(0.0F);
    EXPECT_EQ(Read(source, {3, 3}), (Texts{"1 2 | 3 4", "5 6."}));
    EXPECT_EQ(source->StreamInfo(InputVariable({2, 1}, DataType::Float)).m_name, L"n");
    EXPECT_EQ(source->StreamInfo(InputVariable({3}, true, DataType::Double)).m_name, L"w");
}

TEST_F(InMemory, ShufflesAsAFileDoesAndFeedsEveryWorker) {
    const auto open = [] { return InMemoryMinibatchSource({{L"n", Steps({{0}, {1}, {2}, {3}})}}); };
    const MinibatchSourceConfig file({Counting({1, 1, 1, 1})});
    const Texts order = Read(CreateCompositeMinibatchSource(file), Sizes(8, 1));
    EXPECT_EQ(Read(open(), Sizes(8, 1)), order);
    EXPECT_EQ(Read(open(), Sizes(4, 2), L"n", 2, 1), (Texts{order[1], order[3], order[5], order[7]}));
}

TEST_F(InMemory, TakesEverySettingAndJoinsFiles) {
    MinibatchSourceConfig config = InOrder({});
    config.truncationLength = 2;
    const ValuePtr value = Steps({{1, 2, 3}, {4}});
    EXPECT_EQ(Read(InMemoryMinibatchSource({{L"n", value}}, config), {2, 2}), (Texts{"1 2", "+3 | 4."}));
    EXPECT_EQ(Read(InMemoryMinibatchSource({{L"n", value}}, InOrder({File("1 |m 9\n", {{L"m", 1}})})), {9}),
              Texts{"4."});
}

TEST_F(InMemory, RefusesBadStreams) {
    const std::vector<std::pair<std::map<std::wstring, ValuePtr>, std::string>> cases = {
        {{}, "at least one stream"},
        {{{L"n", nullptr}}, "stream 'n': its Value is null"},
        {{{L"m", Steps({{1}})}, {L"n", Steps({{1}, {2}})}}, "it has 2 sequences, but 'm' has 1"},
        {{{L"n", MakeSharedObject<Value>(Array({2}, {1, 2}))}}, "is not [sample x steps x sequences]"},
        {{{L"n", Steps({{1}}, {false})}}, "continues a sequence"},
    };
    for (const auto& row : cases) ExpectThrows([&] { InMemoryMinibatchSource(row.first); }, {row.second});
}

}  // namespace
}  // namespace CNTK::test
