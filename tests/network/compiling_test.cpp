// What a first call does to the graph, and what deep graphs cost.
#include <latch>
#include <thread>

#include "network/hooks.h"

namespace CNTK::test {
namespace {

Numbers ResultFor(const FunctionPtr& f, const Variable& x, const NDShape& shape, const Numbers& numbers) {
    Bench bench;
    bench.Feed(x, std::make_shared<Value>(Array(shape, numbers)));
    return NumbersOf(bench.Evaluate(f));
}

TEST(FailedCompile, FixesNoInferredSize) {
    const Variable x = InputVariable({kInferred}, DataType::Double, BatchAxis()), inner = PlaceholderVariable();
    const Parameter w({1, kInferred}, DataType::Double, 1.0);
    const FunctionPtr y = AsBlock(Times(w, inner), {{inner, x}}, L"Sum") + Slice(x, Axis(0), 2, 3);
    ExpectThrows([&] { ResultFor(y, x, {2}, {1, 2}); }, {"Slice"});
    EXPECT_EQ(x.Shape(), NDShape{kInferred});
    EXPECT_EQ(w.Shape(), (NDShape{1, kInferred}));
    EXPECT_EQ(ResultFor(y, x, {3}, {1, 2, 3}), Numbers{9});
    EXPECT_EQ(x.Shape(), NDShape{3});
}

TEST(FailedCompile, MakesNoValueOfAnInferredShape) {
    const Variable x = InputVariable({kInferred}, DataType::Double, BatchAxis());
    const Parameter w({1, kInferred}, DataType::Double, 1.0);
    const FunctionPtr y = Times(w, x), proxy = CustomProxyOp({y}, L"elsewhere", {1}, DataType::Double);
    ExpectThrows([&] { ResultFor(proxy, x, {2}, {1, 2}); }, {"'elsewhere'"});
    EXPECT_EQ(ResultFor(y, x, {3}, {1, 2, 3}), Numbers{6});
}

TEST(FailedCompile, FixesNoWindow) {
    const Variable x = InputVariable({kInferred, 1}, DataType::Double, BatchAxis());
    const FunctionPtr y = Pooling(x, PoolingType::Max, NDShape::Unknown()) + Slice(x, Axis(0), 2, 3);
    ExpectThrows([&] { ResultFor(y, x, {2, 1}, {1, 2}); }, {"Slice"});
    EXPECT_EQ(ResultFor(y, x, {3, 1}, {1, 2, 5}), Numbers{10});
}

// Holds one thread's first call inside InferOutputs, while this thread does something else.
class FirstCallInProgress : public testing::Test {
public:
    void Pause(const std::function<void()>& call, const std::function<void()>& meanwhile) {
        const Watchdog watchdog;
        std::thread other(call);
        m_entered.wait();
        meanwhile();
        m_released.count_down();
        other.join();
    }

    Hook PausesOnce(const std::function<void()>& afterwards) {
        return [this, afterwards, home = std::this_thread::get_id()](const std::string&) {
            if (std::this_thread::get_id() == home || m_entered.try_wait()) return;
            m_entered.count_down();
            m_released.wait();
            afterwards();
        };
    }

    const Variable x = InputVariable({kInferred}, DataType::Double, BatchAxis());

private:
    std::latch m_entered{1}, m_released{1};
};

TEST_F(FirstCallInProgress, ItsFailureSparesWhatAnotherThreadHasCompiled) {
    const FunctionPtr y = Hooked(x, PausesOnce([] { throw std::runtime_error("refused"); }));
    Pause([&] { ExpectThrows([&] { ResultFor(y, x, {2}, {1, 2}); }, {"refused"}); },
          [&] { EXPECT_EQ(ResultFor(y, x, {2}, {1, 2}), (Numbers{2, 4})); });
    EXPECT_EQ(x.Shape(), NDShape{2});
    EXPECT_EQ(y->Output().Shape(), NDShape{2});
}

TEST_F(FirstCallInProgress, ItsInferOutputsSeesNoShapeChange) {
    const Variable known = InputVariable({1}, DataType::Double, BatchAxis());
    const FunctionPtr both = Combine({Hooked(x, PausesOnce([&] { EXPECT_EQ(x.Shape(), NDShape{kInferred}); })), known});
    Values outputs = {{known, nullptr}};
    Pause([&] { both->Evaluate({{known, std::make_shared<Value>(Array({1}, {1}))}}, outputs); },
          [&] { EXPECT_EQ(ResultFor(Negate(x), x, {2}, {1, 2}), (Numbers{-1, -2})); });
    EXPECT_EQ(both->Outputs()[0].Shape(), NDShape{2});
}

TEST(DeepGraphs, ClosingARecurrenceLeavesTheLayersBeneathAlone) {
    size_t inferences = 0;
    Bench bench;
    Variable y = Hooked(bench.Steps({1}, {{1, 0, 0}}), [&](const std::string&) { ++inferences; });
    const auto addLayer = [&] {
        const FunctionPtr sum = y + PastValue(PlaceholderVariable());
        y = sum->ReplacePlaceholder(sum);
    };
    addLayer();
    const size_t afterOne = inferences;
    for (int layer = 1; layer < 300; ++layer) addLayer();
    EXPECT_EQ(inferences, afterOne);
    bench.ExpectValues(y, {1}, {2, 2 * 300, 300 * 301});
}

// With a walk that takes each path, none of these would ever end.
TEST(DeepGraphs, FreeDimensionsMayMeetInEveryLayer) {
    const Watchdog watchdog;
    Bench bench;
    const auto input = [&](const Numbers& numbers) {
        return bench.Feed(InputVariable({kFree}, bench.type, true, L"", BatchAxis()),
                          std::make_shared<Value>(Array({numbers.size()}, numbers)));
    };
    const Variable x = input({1, 2, 3}), mask = input({0, 1, 0});
    Variable masked = x;
    for (int layer = 0; layer < 64; ++layer) masked = ElementTimes(mask, Negate(masked)) + masked;
    bench.ExpectValues(masked, {kFree}, {1, 0, 3});
    EXPECT_EQ(bench.Gradient(masked, x), (Numbers{1, 0, 1}));

    // Each layer's size is a new formula, in which the last one occurs twice. The two towers share none.
    const auto tower = [&] {
        Variable y = x;
        for (int layer = 0; layer < 48; ++layer)
            y = ElementMax(
                y,
                Slice(Splice({y, y, Slice(y, Axis(0), 0, 1)}, Axis(0)), std::vector{Axis(0)}, {1}, {0}, std::vector{2}),
                L"");
        return y;
    };
    bench.ExpectValues(tower() + tower(), {kFree}, {4, 4, 6});
}

TEST(DeepGraphs, ATableMayBeAddedToItselfInEveryLayer) {
    const Watchdog watchdog;
    Bench bench;
    const Parameter table = bench.Weights({1, 2}, {1, 2});
    Variable doubled = table;
    for (int layer = 0; layer < 48; ++layer) doubled = doubled + doubled;
    EXPECT_EQ(bench.Gradient(Times(doubled, bench.OneHotSteps(2, {{1}})), table), (Numbers{0, 0x1p48}));
}

TEST(SparseInput, TakesADenseValue) {
    Bench bench;
    const Variable words = bench.Feed(InputVariable({3}, true, bench.type), bench.Padded({3}, {{0, 1, 0, 2, 0, 0}}));
    const Parameter table = bench.Weights({1, 3}, {4, 5, 6});
    bench.ExpectValues(Times(table, words), {1}, {5, 8});
    EXPECT_EQ(bench.Gradient(Times(table, words), table), (Numbers{2, 1, 0}));
}

}  // namespace
}  // namespace CNTK::test
