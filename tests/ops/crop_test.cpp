#include "ops/image_cases.h"

namespace CNTK::test::images {
namespace {

// Loses `window - 1` columns, and keeps every `stride`-th of the others.
Variable Narrowed(const Variable& x, size_t window, size_t stride = 1) {
    return Pooling(x, PoolingType::Average, {window, 1}, {stride, 1});
}

// Builds a graph on one row of 9 pixels that count up from 1.
Build OnRow(const std::function<FunctionPtr(Bench&, const Variable&)>& build) {
    return [=](Bench& b) { return build(b, Ramp(b, {9, 1, 1})); };
}

TEST(Crop, Values) {
    ExpectWorked({
        {"at given offsets",
         [](Bench& b) { return Crop(Ramp(b, {4, 3, 2}), Ramp(b, {2, 1, 1}), 1, 2); },
         {2, 1, 2},
         {10, 11, 22, 23}},
        {"lined up with a window's centre",
         OnRow([](Bench&, const Variable& x) { return Crop(Abs(x), Narrowed(x, 7)); }),
         {3, 1, 1},
         {4, 5, 6}},
        {"an even window's centre rounds down",
         OnRow([](Bench&, const Variable& x) { return Crop(x, Narrowed(x, 8)); }),
         {2, 1, 1},
         {4, 5}},
        {"at half the resolution",
         OnRow([](Bench&, const Variable& x) { return Crop(Narrowed(x, 1, 2), Narrowed(x, 5, 2)); }),
         {3, 1, 1},
         {3, 5, 7}},
        {"through blocks",
         OnRow(
             [](Bench& b, const Variable& x) { return Crop(ElementDivide(x, b.Scalar(2)), Softplus(Narrowed(x, 9))); }),
         {1, 1, 1},
         {2.5}},
        {"through another crop",
         OnRow([](Bench&, const Variable& x) { return Crop(Crop(x, Narrowed(x, 3)), Narrowed(x, 7)); }),
         {3, 1, 1},
         {4, 5, 6}},
        {"after upsampling",
         OnRow([](Bench& b, const Variable& x) {
             return Crop(ConvolutionTranspose(b.Weights({3, 1, 1, 1}, {0.5, 1, 0.5}), Narrowed(x, 1, 2), {2, 1}, {true},
                                              {false}),
                         x);
         }),
         {9, 1, 1},
         Counting(9)},
        {"from two ancestors",
         OnRow([](Bench& b, const Variable& x) {
             const Variable other = b.RandomBatch({9, 1, 1}, 1);
             return Crop(Abs(x), Narrowed(other, 7), x, other);
         }),
         {3, 1, 1},
         {4, 5, 6}},
    });
}

TEST(Crop, TakesFreeSizesAndHasAGradient) {
    Bench b;
    const Variable x = OpenInput({kFree, 1, 1}), y = Crop(x, Narrowed(x, 3));
    FeedRamp(b, x, {4, 1, 1});
    b.ExpectValues(y, {kFree, 1, 1}, {2, 3});
    FeedRamp(b, x, {5, 1, 1});
    ExpectNear(b.Gradient(y, x), {0, 1, 1, 1, 0});
    b.ExpectGradientsMatchFiniteDifferences(y);
}

TEST(Crop, NamesBadArguments) {
    ExpectRefusals({
        {"offset 3 along axis 0", OnRow([](Bench&, const Variable& x) { return Crop(x, Narrowed(x, 3), 3, 0); })},
        {"does not fit", OnRow([](Bench&, const Variable& x) { return Crop(x, x, SIZE_MAX, 0); })},
        {"a width and a height", [](Bench& b) { return Crop(Ramp(b, {3}), Ramp(b, {2}), 0, 0); }},
        {"different resolutions", OnRow([](Bench&, const Variable& x) { return Crop(x, Narrowed(x, 1, 2)); })},
        {"begins outside",
         OnRow([](Bench&, const Variable& x) { return Crop(Narrowed(x, 3), Crop(x, Narrowed(x, 7), 0, 0)); })},
        {"100 other crops", OnRow([](Bench&, const Variable& x) {
             FunctionPtr y = Abs(x);
             for (int i = 0; i < 102; ++i) y = Crop(y, x);
             return y;
         })},
        {"Give the offsets", OnRow([](Bench& b, const Variable& x) { return Crop(x, Ramp(b, {2, 1, 1})); })},
    });
}

}  // namespace
}  // namespace CNTK::test::images
