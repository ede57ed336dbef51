#include <limits>

#include "ops/image_cases.h"

namespace CNTK::test::images {
namespace {

constexpr PoolingType kMax = PoolingType::Max, kAverage = PoolingType::Average;

Build Pooled(const NDShape& image, PoolingType type, const NDShape& window, const NDShape& strides = {1},
             const Flags& padding = {false}, bool ceil = false, bool includePad = false) {
    return [=](Bench& b) { return Pooling(Ramp(b, image), type, window, strides, padding, ceil, includePad); };
}

Build PooledWithPads(size_t size, size_t stride, size_t lower, size_t upper) {
    return [=](Bench& b) { return Pooling(Ramp(b, {size, 1}), kAverage, {3}, {stride}, Sizes{lower}, Sizes{upper}); };
}

TEST(Pooling, Values) {
    ExpectWorked({
        {"maxima", Pooled({4, 2, 2}, kMax, {2, 2}, {2}), {2, 1, 2}, {6, 8, 14, 16}},
        {"the stride is 1 unless given", Pooled({3, 2, 1}, kMax, {2, 2}), {2, 1, 1}, {5, 6}},
        {"averages", Pooled({4, 2, 1}, kAverage, {2, 2}, {2}), {2, 1, 1}, {3.5, 5.5}},
        {"three axes", Pooled({2, 1, 3, 1}, kAverage, {2, 1, 2}), {1, 1, 2, 1}, {2.5, 4.5}},
        {"across channels", Pooled({2, 4}, kMax, {1, 2}, {1, 2}), {2, 2}, {3, 4, 7, 8}},
        {"a vector", Pooled({4}, kMax, {2}, {2}), {2}, {2, 4}},
        {"padded along one axis", Pooled({3, 3, 1}, kMax, {3, 3}, {2}, {true, false}), {2, 1, 1}, {8, 9}},
        {"padding is not averaged", Pooled({5, 1}, kAverage, {3}, {2}, {true}), {3, 1}, {1.5, 3, 4.5}},
        {"unless it is included", Pooled({5, 1}, kAverage, {3}, {2}, {true}, false, true), {3, 1}, {1, 3, 3}},
        {"rounding up", Pooled({5, 3, 1}, kMax, {2, 2}, {2}, {false}, true), {3, 2, 1}, {7, 9, 10, 12, 14, 15}},
        {"the overhang counts as padding", Pooled({3, 1}, kAverage, {2}, {2}, {false}, true, true), {2, 1}, {1.5, 1.5}},
        {"a window wholly outside takes the last cell", Pooled({3, 1}, kMax, {1}, {3}, {false}, true), {2, 1}, {1, 3}},
        {"also in a corner, for a mean",
         Pooled({3, 3, 1}, kAverage, {1, 1}, {3}, {false}, true),
         {2, 2, 1},
         {1, 3, 7, 9}},
        {"rounding up, padded", Pooled({5, 1}, kAverage, {3}, {3}, {true}, true), {3, 1}, {1, 3, 5}},
        {"explicit padding", PooledWithPads(4, 2, 2, 1), {3, 1}, {1, 2, 3.5}},
        {"global", Pooled({2, 2, 2}, kAverage, NDShape::Unknown()), {1, 1, 2}, {2.5, 6.5}},
        {"padding is no maximum",
         [](Bench& b) { return Pooling(b.Batch({2, 1}, {-2, -3}), kMax, {2}, {1}, {true}); },
         {2, 1},
         {-2, -3}},
    });
}

TEST(Pooling, SendsTheGradientToTheFirstMaximumOrSharesIt) {
    Bench b;
    const Variable x = b.Batch({3, 2, 1}, {0, 7, 1, 7, 7, 2});
    ExpectNear(b.Gradient(Pooling(x, kMax, {2, 2}), x), {0, 2, 0, 0, 0, 0});
    ExpectNear(b.Gradient(Pooling(x, kMax, {2, 2}, {2}, {false}, true), x), {0, 1, 0, 0, 0, 1});
    ExpectNear(b.Gradient(Pooling(x, kAverage, {2, 2}, {2}, {true}), x), {0.25, 0.25, 0.5, 0.25, 0.25, 0.5});
    ExpectNear(b.Gradient(Pooling(x, kAverage, {2, 2}, {2}, {true}, false, true), x), Numbers(6, 0.25));
}

TEST(Pooling, TakesOpenDimensions) {
    Bench b;
    const Variable x = OpenInput({kFree, kFree, 2});
    const FunctionPtr global = Pooling(x, kAverage, NDShape::Unknown()), tiled = Pooling(x, kMax, {2, 1}, {2, 1});
    FeedRamp(b, x, {2, 2, 2});
    b.ExpectValues(global, {1, 1, 2}, {2.5, 6.5});
    FeedRamp(b, x, {5, 1, 2});
    b.ExpectValues(global, {1, 1, 2}, {3, 8});
    b.ExpectValues(tiled, {kFree, kFree, 2}, {2, 4, 7, 9});
    b.ExpectGradientsMatchFiniteDifferences(global);

    const Variable inferred = FeedRamp(b, OpenInput({kInferred, kInferred}), {4, 2});
    ExpectNear(NumbersOf(b.Evaluate(Pooling(inferred, kMax, {2}, {2}))), {2, 4, 6, 8});
}

TEST(Pooling, BackEndsAgreeOnRandomGeometries) {
    ExpectBackEndsAgree(90, [](Bench& b) {
        Sizes image, window, strides;
        Flags padding;
        for (size_t axes = b.Between(1, 3); axes > 0; --axes) {
            window.push_back(b.Between(1, 4));
            image.push_back(window.back() + b.Between(0, 3));
            strides.push_back(b.Between(1, 3));
            padding.push_back(b.Between(0, 1) == 1);
        }
        image.push_back(b.Between(1, 20));
        const size_t kind = b.Between(0, 4);
        return Pooling(b.RandomBatch(image), kind == 0 ? kMax : kAverage, window, strides, padding, kind > 2,
                       kind % 2 == 0);
    });
}

Build Unpooled(const NDShape& pooled, size_t stride, const Numbers& image, PoolingType type = kMax) {
    return [=](Bench& b) {
        return Unpooling(Ramp(b, pooled), b.GivenBatch({image.size(), 1}, image), type, {2}, {stride});
    };
}

TEST(Unpooling, Values) {
    ExpectWorked({
        {"at each maximum", Unpooled({2, 1}, 2, {3, 8, 6, 5}), {4, 1}, {0, 1, 2, 0}},
        {"the first of equal maxima", Unpooled({1, 1}, 2, {4, 4}), {2, 1}, {1, 0}},
        {"the later window wins", Unpooled({2, 1}, 1, {3, 8, 6}), {3, 1}, {0, 2, 0}},
    });
}

FunctionPtr PoolRegions(Bench& b, const Variable& image, const Numbers& corners, const NDShape& bins,
                        double scale = 1) {
    return ROIPooling(image, b.GivenBatch({4, corners.size() / 4}, corners), kMax, bins, scale, L"");
}

Build Regions(const Numbers& corners, const NDShape& bins, double scale = 1) {
    return [=](Bench& b) { return PoolRegions(b, Ramp(b, {4, 3, 1}), corners, bins, scale); };
}

TEST(ROIPooling, Values) {
    ExpectWorked({
        {"corners are inclusive", Regions({0, 0, 3, 1}, {2, 2}), {2, 2, 1, 1}, {2, 4, 6, 8}},
        {"bins may overlap", Regions({0, 0, 2, 0}, {2, 1}), {2, 1, 1, 1}, {2, 3}},
        {"halves round away from zero", Regions({0, 0, 3, 1}, {1, 1}, 0.5), {1, 1, 1, 1}, {7}},
        {"bins outside the image give 0", Regions({-2, 0, 1, 0, 3, 2, 6, 2}, {2, 1}), {2, 1, 1, 2}, {0, 2, 12, 0}},
        {"a reversed region is one pixel", Regions({2, 1, 0, 0}, {1, 1}), {1, 1, 1, 1}, {7}},
        {"a vast region", Regions({0, 0, 1e30, 1e30}, {1, 1}), {1, 1, 1, 1}, {12}},
    });
}

TEST(ROIPooling, GivesTheGradientToEachBinsMaximum) {
    Bench b;
    const Variable image = Ramp(b, {2, 3, 1});
    ExpectNear(b.Gradient(PoolRegions(b, image, {0, 0, 1, 2, -1, 2, 0, 2}, {1, 2}), image), {0, 0, 0, 1, 2, 1});
}

TEST(Pooling, Gradients) {
    ExpectGradients({
        {"max", [](Bench& b) { return Pooling(b.RandomBatch({5, 4, 2}), kMax, {3, 2}, {2, 1}, {true}); }},
        {"average", [](Bench& b) { return Pooling(b.RandomBatch({5, 4, 2}), kAverage, {2, 3}, {2}, {false}, true); }},
        {"across channels",
         [](Bench& b) { return Pooling(b.RandomSteps({3, 3}), kAverage, {2, 2}, {1}, {true}, false, true); }},
        {"unpooling",
         [](Bench& b) { return Unpooling(b.RandomBatch({3, 2, 2}), b.RandomBatch({4, 3, 2}), kMax, {2, 2}); }},
        {"regions",
         [](Bench& b) {
             return ROIPooling(b.RandomBatch({3, 5, 2}), b.GivenBatch({4, 1}, {0, 1, 2, 4, -1, 0, 1, 3}), kMax, {2, 2},
                               1, L"");
         }},
    });
}

TEST(Pooling, AllKindsRunInsideARecurrence) {
    Bench b;
    const Variable x = b.Steps({2, 1, 1}, {{1, 2, 4, 3, 5, 7}, {9, 8}}),
                   state = PlaceholderVariable({2, 1, 1}, x.DynamicAxes());
    const Variable moved = Unpooling(Pooling(PastValue(state), kMax, {2}), x, kMax, {2});
    const FunctionPtr y =
        Plus(x, Reshape(ROIPooling(moved, b.Fixed({4, 1}, {0, 0, 1, 0}), kMax, {2, 1}, 1, L""), {2, 1, 1}));
    y->ReplacePlaceholders({{state, y}});
    b.ExpectValues(y, {2, 1, 1}, {1, 2, 6, 3, 5, 13, 9, 8});
    b.ExpectGradientsMatchFiniteDifferences(y);
}

TEST(Pooling, NamesBadArguments) {
    ExpectRefusals({
        {"window has size 0", Pooled({4, 1}, kMax, {0})},
        {"strides", Pooled({4, 1}, kMax, {2}, {0})},
        {"strides", Pooled({4, 1}, kMax, {2}, {1, 1, 1})},
        {"window spans 5 cells", Pooled({4, 1}, kMax, {5})},
        {"far larger", Pooled({4, 1}, kMax, {1 << 29}, {1}, {true})},
        {"must give a size", Pooled({4, 1}, kMax, {2, 1, 1})},
        {"must give a size", Pooled({4, 1}, kMax, {kInferred})},
        {"no padding", Pooled({4, 1}, kMax, NDShape::Unknown(), {1}, {true})},
        {"pooling type 7", Pooled({4, 1}, static_cast<PoolingType>(7), {2})},
        {"must reach", PooledWithPads(6, 3, 1, 0)},
        {"pools to [2 x 1]", Unpooled({3, 1}, 2, {1, 2, 3, 4})},
        {"only max", Unpooled({2, 1}, 2, {1, 2, 3, 4}, kAverage)},
        {"outputShape", Regions({0, 0, 1, 1}, {0, 1})},
        {"not a number", Regions({0, 0, std::numeric_limits<double>::quiet_NaN(), 1}, {1, 1})},
        {"[4 x regions]",
         [](Bench& b) { return ROIPooling(Ramp(b, {2, 2, 1}), Ramp(b, {3, 1}), kMax, {1, 1}, 1, L""); }},
    });
}

TEST(Pooling, TakesTheLastCellPastTheEdgeOfAFreeAxis) {
    Bench b;
    const Variable x = InputVariable({kFree, 1}, DataType::Double, true, L"x", BatchAxis());
    const FunctionPtr y = Pooling(x, kMax, {1}, {3}, {false}, true);
    const std::pair<Numbers, Numbers> rows[] = {
        {{1}, {1}}, {{1, 2}, {1, 2}}, {{1, 2, 3}, {1, 3}}, {{1, 2, 3, 4}, {1, 4}}};
    for (const auto& [cells, maxima] : rows) {
        b.Feed(x, std::make_shared<Value>(Array({cells.size(), 1, 1}, cells)));
        EXPECT_EQ(NumbersOf(b.Evaluate(y)), maxima);
        EXPECT_EQ(b.Gradient(y, x).back(), 1);
    }
}

TEST(Pooling, OfAHugeWindowDoesNotDrift) {
    Bench b(DataType::Float);
    const Variable x = b.GivenBatch({400, 500, 1}, Numbers(400 * 500, 0.3));
    ExpectNear(NumbersOf(b.Evaluate(Pooling(x, kAverage, {400, 500}))), {0.3});
}

}  // namespace
}  // namespace CNTK::test::images
