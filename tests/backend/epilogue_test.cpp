// Maps that run inside products and convolutions, against the same maps on their own.
#include "support/testing.h"

namespace CNTK::test {
namespace {

// The map's arithmetic is the same either way, so the bits are too.
void ExpectFusedAsApart(const std::function<FunctionPtr(Bench&)>& build) {
    const auto compute = [&](DataType type, bool fuses) {
        const UsingOptions options({.fuseAddends = fuses});
        Bench bench(type);
        const FunctionPtr y = build(bench);
        Values outputs = {{y, nullptr}};
        Internal::EnableNodeTiming();
        y->Evaluate(bench.arguments, outputs, Cpu());
        Internal::DisableNodeTimeing();
        EXPECT_EQ(TakeKernelTimes().find(" then map") != std::string::npos, fuses);
        Numbers all = NumbersOf(outputs.at(y));
        Values again = {{y, nullptr}};
        y->Evaluate(bench.arguments, again, Cpu());
        EXPECT_TRUE(NumbersOf(again.at(y)) == all) << "with packed weights";
        for (const ValuePtr& value : OutputAndGradients(y, bench.arguments))
            for (const double number : NumbersOf(value)) all.push_back(number);
        return all;
    };
    for (const size_t threads : {1, 3}) {
        SetMaxNumCPUThreads(threads);
        for (const DataType type : {DataType::Float, DataType::Double})
            EXPECT_TRUE(compute(type, true) == compute(type, false));
    }
    SetMaxNumCPUThreads(0);
}

TEST(Epilogues, TakeEveryBlockOfAProductOnce) {
    for (const auto& sizes : {std::array<size_t, 3>{600, 1, 30}, {330, 29, 400}, {5, 300, 9}}) {
        ExpectFusedAsApart([&](Bench& bench) {
            const auto [m, n, k] = sizes;
            const FunctionPtr product = Times(bench.RandomWeights({m, k}), bench.RandomBatch({k}, n));
            const FunctionPtr scaled =
                ElementTimes(ElementTimes(product, bench.RandomWeights({m})), bench.RandomBatch({1}, n));
            return Tanh(scaled - bench.RandomBatch({m}, n));
        });
    }
}

TEST(Epilogues, TakeEveryPixelOfEachKindOfConvolutionOnce) {
    struct Kind {
        size_t window, stride, groups;
    };
    for (const Kind& kind : {Kind{3, 1, 1}, Kind{1, 1, 1}, Kind{3, 2, 1}, Kind{3, 1, 2}, Kind{5, 1, 20}}) {
        SCOPED_TRACE(testing::Message() << kind.window << ", " << kind.stride << ", " << kind.groups);
        ExpectFusedAsApart([&](Bench& bench) {
            const Parameter filter = bench.RandomWeights({kind.window, kind.window, 20 / kind.groups, 20});
            const FunctionPtr y =
                Convolution(filter, bench.RandomBatch({23, 19, 20}, 2), {kind.stride, kind.stride, 20}, {true},
                            {true, true, false}, {1}, 1, kind.groups);
            return ElementTimes(y, Sigmoid(ElementTimes(y, bench.RandomWeights({1, 1, 20}))));
        });
    }
}

TEST(Epilogues, ThatAreChainsAreAppliedInRegisters) {
    const auto chain = [](Bench& bench, const Variable& y, const NDShape& gains, size_t samples) {
        const FunctionPtr scaled = ElementTimes(bench.RandomWeights(gains), y) + bench.RandomWeights(gains);
        return ReLU(scaled + bench.RandomBatch(y.Shape(), samples));
    };
    for (const auto& sizes : {std::array<size_t, 3>{336, 29, 400}, {16, 3, 9}, {64, 1, 20}}) {
        ExpectFusedAsApart([&](Bench& bench) {
            const auto [m, n, k] = sizes;
            return chain(bench, Times(bench.RandomWeights({m, k}), bench.RandomBatch({k}, n)), {m}, n);
        });
    }
    for (const auto& kind : {std::array<size_t, 3>{1, 1, 1}, {3, 2, 2}, {3, 1, 32}, {5, 2, 32}, {2, 1, 32}}) {
        ExpectFusedAsApart([&](Bench& bench) {
            const auto [window, stride, groups] = kind;
            const auto convolve = [&, window = window, stride = stride, groups = groups] {
                return Convolution(bench.RandomWeights({window, window, 32 / groups, 32}),
                                   bench.RandomBatch({23, 19, 32}, 2), {stride, stride, 32}, {true},
                                   {true, true, false}, {1}, 1, groups);
            };
            // The pool keeps the map's result channels-last, as the next layer of a network would.
            const FunctionPtr residual = convolve();
            const FunctionPtr y =
                ElementTimes(convolve(), bench.RandomWeights({1, 1, 32})) + bench.RandomWeights({1, 1, 32});
            return Pooling(ReLU(y + residual), PoolingType::Average, {1, 1});
        });
    }
}

}  // namespace
}  // namespace CNTK::test
