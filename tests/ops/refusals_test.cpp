// Refusals that no one family owns.
#include <cmath>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

constexpr size_t kHuge = size_t{1} << 40;

TEST(Inference, NamesTheNodeWhateverThrows) {
    ExpectRefusalRows({
        {[](Bench& b) { return Reshape(b.RandomBatch({2}), {kHuge, kHuge}, L"r"); }, {"Reshape 'r'", "2^56"}},
        {[](Bench& b) { return Internal::ReduceElements(b.RandomBatch({2}), L"Median", Axis(0), true, L"m"); },
         {"ReduceElements 'm'", "'Median'"}},
        {[](Bench& b) {
             const Parameter weights({kHuge, NDShape::InferredDimension}, b.type, 0.0);
             return Times(weights, InputVariable({kHuge}, b.type), L"t");
         },
         {"Times 't'", "2^56"}},
    });
}

TEST(Attributes, ThatCannotWorkAreRefused) {
    const DictionaryValue noAxes = std::vector<DictionaryValue>(),
                          batchOnly = std::vector<DictionaryValue>{Axis::DefaultBatchAxis()};
    ExpectRefusalRows({
        {[&](Bench& b) {
             return WithRootAttribute(Sequence::Where(b.GivenSteps({}, {{1}, {1}})), L"newDynamicAxes", noAxes);
         },
         {"Where", "newDynamicAxes"}},
        {[&](Bench& b) {
             return WithRootAttribute(ToSequence(b.RandomBatch({2, 3}), L"steps"), L"newDynamicAxes", batchOnly);
         },
         {"ToSequence", "newDynamicAxes"}},
        {[](Bench& b) {
             return ConvolutionTranspose(b.RandomWeights({3, 1, 1}), b.RandomBatch({4, 1}), {1}, {true},
                                         std::vector<size_t>{1, 0}, std::vector<size_t>{1, 0}, {INT64_MAX, 1}, {1}, 0);
         },
         {"Convolution", "2^56"}},
        {[](Bench& b) { return MeanVarianceNormalization(b.RandomBatch({2}), std::nan("")); },
         {"MeanVarianceNormalization", "epsilon"}},
    });
}

}  // namespace
}  // namespace CNTK::test
