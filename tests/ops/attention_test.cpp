// Attention: by hand, against its formula in other operators, and the kernel against the reference back end.
#include <cmath>

#include "cntk/modern.h"
#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

const double kLn3 = std::log(3);

// With these keys, a query of 1 gives the values the weights 1/4 and 3/4, and one of 0 equal weights.
Variable TwoKeys(Bench& b, const DotProductOptions& options) {
    return ScaledDotProductAttention(b.Batch({1, 2}, {1, 0}), b.Batch({1, 2}, {0, kLn3}), b.Batch({1, 2}, {4, 8}),
                                     options);
}
Variable Ragged(Bench& b, const Variable& queries, const DotProductOptions& options = {}) {
    return Sequence::Attention(queries, b.Steps({1}, {{0, kLn3}, {5}}), b.Steps({1}, {{4, 8}, {2}}), options);
}

// clang-format off
TEST(Attention, Values) {
    ExpectValueRows({
        {"plain",  [](Bench& b) { return TwoKeys(b, {}); },               {1, 2}, {7, 6}},
        {"causal", [](Bench& b) { return TwoKeys(b, {.causal = true}); }, {1, 2}, {4, 6}},
        {"scaled", [](Bench& b) { return TwoKeys(b, {.scale = 2}); },     {1, 2}, {7.6, 6}},
        {"bias",   [](Bench& b) { return TwoKeys(b, {.mask = b.Fixed({2}, {kLn3, 0})}); }, {1, 2}, {6, 5}},
        {"a query that sees no key", [](Bench& b) { return TwoKeys(b, {.mask = Cast(b.Fixed({2, 2}, {0, 0, 0, 1}), DataType::Bool)}); }, {1, 2}, {0, 8}},
        {"no dropout in inference",  [](Bench& b) { return TwoKeys(b, {.dropout = 0.5}); }, {1, 2}, {7, 6}},
        {"ragged", [](Bench& b) { return Ragged(b, b.Steps({1}, {{1, 0}, {1}})); }, {1}, {7, 6, 2}},
        {"ragged and causal", [](Bench& b) { return Ragged(b, b.Steps({1}, {{1, 1}, {1}}), {.causal = true}); }, {1}, {4, 7, 2}},
        {"another axis", [](Bench& b) { return Ragged(b, b.Steps({1}, {{0}, {1, 2, 3}}, Axis(L"other"))); }, {1}, {6, 2, 2, 2}},
        {"a query each", [](Bench& b) { return Ragged(b, b.Batch({1}, {1, 1})); }, {1}, {7, 2}},
        {"two heads share the keys", [](Bench& b) { return Ragged(b, b.Batch({1, 2}, {1, 0, 1, 0})); }, {1, 2}, {7, 6, 2, 2}},
    });
}

TEST(Attention, Refusals) {
    ExpectRefusalRows({
        {[](Bench& b) { return Ragged(b, b.RandomBatch({2})); },    {"Attention", "the size of their vectors"}},
        {[](Bench& b) { return Ragged(b, b.RandomBatch({1}, 3)); }, {"Attention", "3", "2"}},
        {[](Bench& b) { return TwoKeys(b, {.mask = b.RandomWeights({3})}); }, {"mask", "does not broadcast"}},
        {[](Bench& b) { return TwoKeys(b, {.dropout = 1}); },       {"dropout", "below 1"}},
        {[](Bench& b) { return Sequence::Attention(b.RandomSteps({2, 3}), b.RandomSteps({2, 2}), b.RandomSteps({2, 2})); }, {"3 heads", "2 of keys"}},
        {[](Bench& b) { return Sequence::Attention(b.RandomSteps({2}), b.RandomSteps({2}), b.RandomSteps({2}, {3, 1, 4}, Axis(L"other"))); }, {"share a sequence axis"}},
    });
}

TEST(Attention, Gradients) {
    ExpectGradientRows({
        {"static", [](Bench& b) { return ScaledDotProductAttention(b.RandomBatch({3, 2, 4}), b.RandomBatch({3, 3, 2}), b.RandomWeights({2, 3, 2}), {.mask = b.RandomWeights({3, 1, 4})}); }},
        {"ragged", [](Bench& b) { return Sequence::Attention(b.RandomSteps({3, 2}), b.RandomSteps({3}), b.RandomSteps({2}), {.causal = true, .mask = b.RandomWeights({5, 5})}); }},
        {"in a loop", [](Bench& b) {
            const Variable memory = b.RandomSteps({2}, {2, 3, 1}, Axis(L"other")), x = b.RandomSteps({2});
            return RecurrenceOf(x, [&](const Variable& h) { return Sequence::Attention(h + x, memory, memory); }); }},
    });
}
// clang-format on

TEST(Attention, GivesTheSameInALoopAndAsALayer) {
    Bench b;
    const Axis other(L"other");
    const Variable x = b.RandomSteps({2}), keys = b.RandomSteps({2}, {2, 3, 1}, other),
                   values = b.RandomSteps({2}, {2, 3, 1}, other);
    const Numbers expected = NumbersOf(b.Evaluate(Sequence::Attention(x, keys, values)));
    const Layers::Layer layer = Layers::Attention(keys, values);
    const auto inLoop = [&](const Layers::Layer& attend) {
        return RecurrenceOf(x, [&](const Variable& h) { return attend(x + ElementTimes(b.Scalar(0), h)); });
    };
    for (const FunctionPtr& y : {layer(x), Reloaded(layer(x)), inLoop(layer),
                                 inLoop([&](const Variable& q) { return Sequence::Attention(q, keys, values); })})
        b.ExpectValues(y, {2}, expected);
}

// The sizes cross the kernel's vectors, blocks and tiles.
FunctionPtr RandomAttention(Bench& b) {
    const auto among = [&](const std::vector<size_t>& sizes) { return sizes[b.Between(0, sizes.size() - 1)]; };
    const size_t size = among({1, 5, 16, 33}), valueSize = among({1, 8, 17}), groups = b.Between(1, 2);
    const size_t heads = groups * b.Between(1, 2);
    const std::vector<size_t> steps = {among({1, 7, 40, 150}), among({0, 3, 65}), among({16, 270})};
    const bool isCross = b.Between(0, 1) == 0;
    const Variable queries =
        isCross ? b.RandomSteps({size, heads}, {5, 2, 70}, Axis(L"other")) : b.RandomSteps({size, heads}, steps);
    const Variable keys = b.RandomSteps({size, groups}, steps), values = b.RandomSteps({valueSize, groups}, steps);
    DotProductOptions options{.causal = b.Between(0, 1) == 0, .dropout = b.Between(0, 2) == 0 ? 0.3 : 0, .seed = 7};
    if (b.Between(0, 2) == 0) options.mask = b.RandomWeights({270, among({1, 270}), among({1, heads})});
    return Sequence::Attention(queries, keys, values, options);
}

TEST(LongAttention, TheKernelMatchesTheReference) {
    for (unsigned seed = 0; seed < 16; ++seed) {
        SCOPED_TRACE(seed);
        const auto results = [&](DataType type, bool reference) {
            const UsingOptions options({.referenceBackEnd = reference});
            Bench b(type, seed);
            const FunctionPtr y = RandomAttention(b);
            return OutputAndGradients(y, b.arguments);
        };
        const DataType type = seed % 4 == 0 ? DataType::Double : DataType::Float;
        const std::vector<ValuePtr> actual = results(type, false), expected = results(type, true);
        for (size_t i = 0; i < expected.size(); ++i)
            ExpectNear(NumbersOf(actual[i]), NumbersOf(expected[i]), type == DataType::Double ? 1e-10 : 2e-4);
    }
}

TEST(LongAttention, TrainsInLinearMemory) {
    const auto bytesFor = [](size_t steps, const std::function<FunctionPtr(const Variable&)>& attend) {
        Bench b(DataType::Float);
        const FunctionPtr y = attend(b.RandomSteps({16}, {steps}));
        const size_t before = AllocatedBytes();
        Values outputs = {{y->Output(), nullptr}}, gradients = {{y->Arguments()[0], nullptr}};
        const BackPropStatePtr state = y->Forward(b.arguments, outputs, Cpu(), {y->Output()});
        y->Backward(state, {{y->Output(), outputs.begin()->second}}, gradients);
        return AllocatedBytes() - before;
    };
    // The scores of one head would take 64 MiB.
    constexpr size_t kSteps = 4096, kLimit = size_t{8} << 20;
    EXPECT_LT(bytesFor(kSteps, [](const Variable& x) { return Sequence::Attention(x, x, x, {.causal = true}); }),
              kLimit);
    EXPECT_LT(bytesFor(kSteps,
                       [](const Variable& x) {
                           const Variable queries = ToSequence(Sequence::Unpack(x, 0, true), L"other");
                           return Layers::Attention(x, x)(queries);
                       }),
              kLimit);
}

}  // namespace
}  // namespace CNTK::test
