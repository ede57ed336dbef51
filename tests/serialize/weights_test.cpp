// Weights by name, and safetensors files.
#include <fstream>

#include "cntk/modern.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using Paths = std::vector<std::wstring>;

Paths PathsOf(const FunctionPtr& model) {
    Paths paths;
    for (const auto& [path, weight] : NamedWeights(model)) paths.push_back(path);
    return paths;
}

class Safetensors : public testing::Test {
public:
    NamedArrays Read(const std::string& header, const std::string& data) const {
        const std::uint64_t size = header.size();
        std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(&size), sizeof size)
            << header << data;
        return ReadSafetensors(path.wstring());
    }

    ScratchFolder folder;
    std::filesystem::path path = folder.path / "weights.safetensors";
};

TEST(NamedWeights, HaveThePathsOfTheirLayersAlsoWhenLoadedOrCloned) {
    using namespace Layers;
    const Layer attention = SelfAttention(4, {.dense = {.bias = false}}).Named(L"attention");
    const FunctionPtr model =
        Sequential({Dense(4), Sequential({attention, RMSNorm()}).Named(L"layer3"), Dense(2)})(Bench().RandomSteps({3}));
    const Paths expected = {L"dense.0.W",
                            L"dense.0.b",
                            L"layer3.attention.query.W",
                            L"layer3.attention.key.W",
                            L"layer3.attention.value.W",
                            L"layer3.attention.output.W",
                            L"layer3.scale",
                            L"dense.1.W",
                            L"dense.1.b"};
    for (const FunctionPtr& each : {model, model->Clone(), Function::Deserialize(model->Serialize())})
        EXPECT_TRUE(std::ranges::is_permutation(PathsOf(each), expected)) << testing::PrintToString(PathsOf(each));
}

TEST(NamedWeights, AreSetAllOrNone) {
    const FunctionPtr model = Layers::Dense(2).Named(L"fc")(Bench().RandomBatch({3}));
    const Variable bias = model->Parameters()[1];
    const NDArrayViewPtr linear = Array({3, 2}, {1, 2, 3, 4, 5, 6}), two = Array({2}, {7, 8}, DataType::Float16);
    ExpectThrows([&] { SetWeights(model, {{L"fc.W", linear}, {L"fc.b", two}}); },
                 {"'fc.W' is [3 x 2], but must be [2 x 3], so it is transposed"});
    ExpectThrows([&] { SetWeights(model, {{L"fc.b", two}, {L"fc.w", two}}); },
                 {"'fc.W' is missing", "Nothing took 'fc.w'"});
    EXPECT_EQ(NumbersOf(bias.GetValue()), (Numbers{0, 0}));

    const WeightOptions options{.rename = [](const std::wstring& path) { return path == L"fc.W" ? L"weight" : path; },
                                .isTransposed = [](const std::wstring& path) { return path == L"fc.W"; }};
    EXPECT_EQ(SetWeights(model, {{L"weight", linear}, {L"fc.b", two}, {L"spare", two}}, options), Paths{L"spare"});
    EXPECT_EQ(NumbersOf(model->Parameters()[0].Value()), (Numbers{1, 4, 2, 5, 3, 6}));
    EXPECT_EQ(NumbersOf(bias.GetValue()), (Numbers{7, 8}));
}

TEST_F(Safetensors, ReadsAFileMadeByHand) {
    const NamedArrays arrays = Read(R"({"__metadata__": {"format": "pt"},
        "half": {"dtype": "F16", "shape": [], "data_offsets": [4, 6]},
        "brain": {"dtype": "BF16", "shape": [2, 1], "data_offsets": [0, 4]}})",
                                    "\x81\x3F\x40\xC0\x01\x3C");
    EXPECT_EQ(arrays.at(L"brain")->Shape(), (NDShape{1, 2}));
    EXPECT_EQ(NumbersOf(arrays.at(L"brain")), (Numbers{1 + 0x1p-7, -3}));
    EXPECT_EQ(NumbersOf(arrays.at(L"half")), Numbers{1 + 0x1p-10});
}

TEST_F(Safetensors, RoundsToThePrecisionAskedFor) {
    const Parameter weights(Array({2}, {1 + 0x1p-8 + 0x1p-20, -3}), L"é");
    using enum StoredPrecision;
    for (const auto& [precision, expected] :
         {std::pair(AsTheyAre, 0x1p-8 + 0x1p-20), {Float16, 0x1p-8}, {BFloat16, 0x1p-7}}) {
        SaveWeights(Exp(weights), path.wstring(), precision);
        const FunctionPtr other = Exp(Parameter(Array({2}, {0, 0}), L"é"));
        EXPECT_TRUE(LoadWeights(other, path.wstring()).empty());
        EXPECT_EQ(NumbersOf(other->Parameters()[0].Value()), (Numbers{1 + expected, -3}));
    }
}

TEST_F(Safetensors, NamesWhatIsWrongWithAHeader) {
    const auto entry = [](const std::string& type, const std::string& shape, const std::string& offsets) {
        return R"("x": {"dtype": ")" + type + R"(", "shape": )" + shape + R"(, "data_offsets": )" + offsets + "}";
    };
    const std::string good = entry("F32", "[1]", "[0, 4]");
    const std::vector<std::pair<std::string, std::string>> rows = {
        {"{" + good, "not that of a safetensors file"},
        {"[]", "not a JSON object"},
        {"{}", "take 0 bytes, but 4 follow"},
        {"{" + good + "," + good + "}", "lists 'x' twice"},
        {"{" + entry("F8_E4M3", "[4]", "[0, 4]") + "}", "no type for its elements, F8_E4M3"},
        {"{" + entry("F32", "[2]", "[0, 4]") + "}", "do not span the 8 bytes"},
        {"{" + entry("F32", "[-1]", "[0, 4]") + "}", "whole numbers"},
        {"{" + entry("F32", "[1]", "[4, 8]") + "}", "follows a gap"},
        {"{" + entry("F32", "[1000000000]", "[0, 4000000000]") + "}", "but 4 follow"},
        {"{" + entry("F32", "[4611686018427387905]", "[0, 4]") + "}", "'x'"},
        {"{" + entry("F32", std::string(100'000, '['), "[0, 4]") + "}", "nests more than"},
    };
    for (const auto& row : rows) ExpectThrows([&] { Read(row.first, "1234"); }, {"weights.safetensors", row.second});
}

TEST_F(Safetensors, RefusesEveryTruncation) {
    WriteSafetensors(path.wstring(), {{L"x", Array({2}, {1, 2})}});
    for (size_t size = file_size(path); size-- > 0;) {
        resize_file(path, size);
        ExpectThrows([&] { ReadSafetensors(path.wstring()); }, {"weights.safetensors"});
    }
}

}  // namespace
}  // namespace CNTK::test
