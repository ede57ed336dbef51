// Cropping, scaling, means, colours and lighting.
#include <set>

#include "data/pictures.h"

namespace CNTK::test {
namespace {

class Transforms : public Pictures {
protected:
    /// Delivers one image many times over.
    Sequences Repeat(const std::string& file, const ImageTransform& transform, bool isGrey = true) {
        const MinibatchSourcePtr source = Open(Single(file, {transform}, isGrey), 200);
        return SequencesOf(source->GetNextMinibatch(200, Cpu()).at(source->StreamInfo(L"n")).data);
    }

    std::wstring Mean(const std::string& numbers) {
        return Write("mean.xml",
                     "<?xml version=\"1.0\" ?><opencv_storage><Channel>3</Channel><Row>1</Row><Col>2</Col>"
                     "<MeanImg type_id=\"opencv-matrix\"><dt>f</dt><data>" +
                         numbers + "</data></MeanImg></opencv_storage>");
    }
};

TEST_F(Transforms, CropAndScale) {
    const std::string ramp = Ramp(6, 4), step = Encode(2, 1, {0, 100});
    const std::vector<std::tuple<const char*, std::string, ImageTransform, std::string>> cases = {
        {"nothing to crop", step, ReaderCrop(), "0 100"},
        {"in pixels", ramp, ReaderCrop(L"center", {3, 1}), "7 8 9"},
        {"by side", ramp, ReaderCrop(L"Center", {0, 0}, {0.5F, 1}), "8 9 14 15"},
        {"by area and aspect", ramp, ReaderCrop(L"center", {0, 0}, {0, 0}, {0.17F, 0.17F}, {4, 4}), "7 8 9 10"},
        {"an area that cannot fit", Ramp(9, 1), ReaderCrop(L"center", {0, 0}, {0, 0}, {1, 1}), "4"},
        {"nearest", ramp, ReaderScale(3, 2, 1, L"nearest"), "0 2 4 12 14 16"},
        {"linear", step, ReaderScale(4, 1, 1), "0 25 75 100"},
        {"in capitals", step, ReaderScale(4, 1, 1, L"LINEAR", L"FILL"), "0 25 75 100"},
        {"cubic", step, ReaderScale(4, 1, 1, L"cubic"), "0 23 77 111"},
        {"lanczos", step, ReaderScale(4, 1, 1, L"lanczos"), "0 22 78 111"},
        {"cropping to fit", Ramp(4, 2), ReaderScale(2, 2, 1, L"linear", L"crop"), "1 2 5 6"},
        {"padding to fit", step, ReaderScale(2, 3, 1, L"linear", L"pad", 9), "9 9 0 100 9 9"},
        {"repeating the border", step, ReaderScale(4, 1, 1, L"linear", L"pad"), "0 0 100 100"},
    };
    for (const auto& [name, file, transform, expected] : cases)
        EXPECT_EQ(Read(Open(Single(file, {transform})), {1}), Texts{expected + "."}) << name;
}

TEST_F(Transforms, RandomCropsReachEveryPlaceBothWaysRound) {
    ImageTransform crop = ReaderCrop(L"randomside", {2, 1});
    const auto distinct = [&] {
        const Sequences crops = Repeat(Ramp(3, 2), crop);
        return std::set(crops.begin(), crops.end());
    };
    EXPECT_EQ(distinct().size(), 8);
    crop[L"hflip"] = false;
    EXPECT_EQ(distinct(), (std::set<Numbers>{{0, 1}, {1, 2}, {3, 4}, {4, 5}}));
}

TEST_F(Transforms, JitterDrawsTheRatio) {
    const ImageTransform crop = ReaderCrop(L"center", {0, 0}, {0.2F, 0.6F}, {0, 0}, {1, 1}, L"uniratio");
    const Texts corners = Read(Open(Single(Ramp(5, 5), {crop, ReaderScale(1, 1, 1, L"nearest")}), 50), Sizes(50, 1));
    EXPECT_EQ(std::set(corners.begin(), corners.end()), (std::set<std::string>{"6.", "12."}));
}

TEST_F(Transforms, TenViews) {
    Deserializer map = Single(Ramp(4, 3), {ReaderCrop(L"multiview10", {2, 1})});
    map[L"multiViewCrop"] = true;
    EXPECT_EQ(Read(Open(map), {20}), Texts{"0 1 | 2 3 | 8 9 | 10 11 | 5 6 | 1 0 | 3 2 | 9 8 | 11 10 | 6 5."});
}

TEST_F(Transforms, SubtractTheMean) {
    const std::string file = Encode(2, 1, {30, 20, 10, 60, 50, 40});
    const ImageTransform mean = ReaderMean(Mean("1. 2.5 3e+00\n 4 5 70").c_str());
    EXPECT_EQ(Read(Open(Single(file, {mean}, false)), {1}), Texts{"9 36 17.5 45 27 -10."});
    ExpectThrows([&] { Open(Single(file, {mean})); }, {"it is 2 x 1 x 1", "mean.xml' is 2 x 1 x 3"});
    ExpectThrows([&] { Open(Single(file, {ReaderMean(Mean("1 2").c_str())})); }, {"mean.xml'", "has 2 numbers"});
    ExpectThrows([&] { Open(Single(file, {ReaderMean(Mean("<").c_str())})); }, {"mean.xml'", "not XML"});
}

TEST_F(Transforms, ColoursVaryWithinTheirRadius) {
    // Blue is 50 and red 150; the mean is 100.
    const std::string pixel = Encode(1, 1, {150, 100, 50});
    const std::vector<std::tuple<ImageTransform, Numbers, Numbers>> cases = {
        {ReaderColor(), {50, 100, 150}, {50, 100, 150}},
        {ReaderColor(0.2F, 0, 0), {30, 80, 130}, {70, 120, 170}},
        {ReaderColor(0, 1, 0), {0, 0, 0}, {100, 200, 255}},
        {ReaderColor(0, 0, 1), {0, 75, 150}, {150, 150, 150}},
    };
    for (const auto& [colour, lowest, highest] : cases) {
        const auto [low, high] = std::ranges::minmax(Repeat(pixel, colour, false));
        for (size_t channel = 0; channel < 3; ++channel) {
            EXPECT_NEAR(low[channel], lowest[channel], 5);
            EXPECT_NEAR(high[channel], highest[channel], 5);
        }
    }
}

TEST_F(Transforms, IntensityShiftsAlongThePrincipalComponents) {
    const auto intensity = [&](const std::string& values, double deviation) {
        ImageTransform transform;
        transform.Add(L"type", L"Intensity", L"intensityStdDev", deviation, L"intensityFile",
                      Write("light.xml", "<opencv_storage><EigVal><data>" + values +
                                             "</data></EigVal><EigVec><data>"
                                             "1 0 0\n2 0 0\n4 1 0</data></EigVec></opencv_storage>"));
        return transform;
    };
    // Red moves by the first weight, green by twice that, and blue by four times that and the second.
    const std::string pixel = Encode(1, 1, {100, 100, 100});
    double first = 0, second = 0;
    for (const Numbers& levels : Repeat(pixel, intensity("2 6 9", 0.5), false)) {
        const double red = levels[2] - 100;
        EXPECT_NEAR(levels[1] - 100, 2 * red, 1e-4);
        first += red * red / 200;
        second += std::pow(levels[0] - 100 - 4 * red, 2) / 200;
    }
    // The deviation of 200 draws is itself uncertain by a twentieth.
    EXPECT_NEAR(std::sqrt(first), 1, 0.15);
    EXPECT_NEAR(std::sqrt(second), 3, 0.45);

    const auto [low, high] = std::ranges::minmax(Repeat(pixel, intensity("999 0 0", 1)));
    EXPECT_EQ(low, Numbers{0});
    EXPECT_EQ(high, Numbers{255});
    EXPECT_EQ(Read(Open(Single(pixel, {intensity("2 6 9", 0)})), {1}), Texts{"100."});
    ExpectThrows([&] { Open(Single(pixel, {intensity("2 6", 1)})); }, {"light.xml'", "<EigVal> has 2 numbers"});
    ExpectThrows([&] { Open(Single(pixel, {intensity("2 6 0,5", 1)})); }, {"'0,5', which is not a number"});
}

TEST_F(Transforms, CastEndsTheRounding) {
    ImageTransform cast;
    cast[L"type"] = L"Cast";
    const std::string step = Encode(2, 1, {0, 3});
    EXPECT_EQ(Read(Open(Single(step, {ReaderScale(4, 1, 1), cast})), {1}), Texts{"0 1 2 3."});
    EXPECT_EQ(Read(Open(Single(step, {cast, ReaderScale(4, 1, 1)})), {1}), Texts{"0 0.75 2.25 3."});
}

TEST_F(Transforms, RefusesBadOptions) {
    const std::vector<std::pair<ImageTransform, std::string>> cases = {
        {ReaderCrop(L"middle"), "'cropType' must be one of center, randomside"},
        {ReaderCrop(L"center", {9, 1}), "too few for a crop of 9 x 1"},
        {ReaderCrop(L"center", {0, 1}), "needs both a width and a height"},
        {ReaderCrop(L"center", {0, 0}, {0.5F, 2}), "'sideRatio' takes numbers from 0 to 1"},
        {ReaderCrop(L"center", {0, 0}, {0.5F, 0.2F}), "must ascend"},
        {ReaderCrop(L"center", {0, 0}, {1, 1}, {1, 1}), "cannot both be set"},
        {ReaderScale(0, 1, 1), "transform Scale: 'width' must be from 1"},
        {ReaderScale(60000, 60000, 1), "an image has at most"},
        {ReaderScale(1, 1, 3), "asks for 3 channels, not 1"},
        {ReaderColor(NAN), "'brightnessRadius' takes numbers from 0 to 1"},
        {ImageTransform(), "'type' is missing"},
    };
    for (const auto& row : cases) ExpectThrows([&] { Open(Single(Ramp(2, 2), {row.first})); }, {row.second});
    ExpectThrows([] { ReaderMean(nullptr); }, {"null"});
}

}  // namespace
}  // namespace CNTK::test
