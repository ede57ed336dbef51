#include "serialize/fixtures.h"
#include "serialize/legacy_file.h"

namespace CNTK::test {
namespace {

constexpr int kPlanar = 1;
const Bytes kNoFlags(U64{1}, false), kAllFlags(U64{1}, true), kNoPads(ShapeBytes({0}), ShapeBytes({0}));

// The first output, when every argument is one sequence of the numbers.
Numbers Result(const FunctionPtr& model, const Numbers& numbers) {
    Bench bench;
    for (const Variable& argument : model->Arguments()) {
        bench.type = argument.GetDataType();
        bench.Feed(argument, bench.Padded(argument.Shape(), {numbers}));
    }
    return NumbersOf(bench.Evaluate(model->Outputs().front()));
}

LegacyFile On(U64 version, const std::vector<int>& shape) { return LegacyFile(version).Input(u"x", shape); }

// y = x + 0.5 PastValue(y), from 10.
LegacyFile Recurrence() {
    return On(14, {1})
        .Weights(u"w", {1, 1}, {0.5})
        .Node(u"Times", u"faded", {u"w", u"past"}, {U64{1}, -1})
        .Node(u"PastValue", u"past", {u"y"}, {1, ShapeBytes({1}), 10.0F})
        .Node(u"Plus", u"y", {u"X", u"faded"})
        .Output(u"y");
}

LegacyFile Normalized(U64 version, float spread, const Bytes& payload) {
    return On(version, {1})
        .Weights(u"scale", {1, 1}, {3})
        .Weights(u"bias", {1, 1}, {1})
        .Weights(u"mean", {1, 1}, {2}, 0)
        .Weights(u"spread", {1, 1}, {spread}, 0)
        .Node(u"BatchNormalization", u"y", {u"x", u"scale", u"bias", u"mean", u"spread"}, payload);
}

TEST(LegacyModels, ComputeWhatTheyDidAndSaveAgain) {
    const Bytes normalization(false, 5000.0, 0.0, kPlanar, U64{0}, 0.0, true);
    const struct {
        const char* name;
        LegacyFile file;
        Numbers given, expected;
    } cases[] = {
        {"a recurrence", Recurrence(), {1, 2}, {6, 5}},
        {"version 1, in double, with a delay before the first matrix",
         LegacyFile(1)
             .Node(u"Delay", u"y", {u"product"}, {1, U64{1}, U64{0}})
             .Node(u"InputValue", u"x", {}, {U64{2}, U64{0}, U64{1}, U64{2}, U64{1}})
             .Node(u"LearnableParameter", u"w", {}, {true, U64{1}, U64{2}, MatrixBytes<double>(1, {10, 1})})
             .Node(u"Times", u"product", {u"w", u"x"}),
         {1, 2, 3, 4},
         {0.1, 12}},
        {"a matrix times an image",
         On(10, {2, 2}).Weights(u"w", {1, 4}, {1000, 100, 10, 1}).Node(u"Times", u"y", {u"w", u"x"}, U64{1}),
         {1, 2, 3, 4},
         {1234}},
        {"the bounds of a clip come first",
         On(31, {3}).Weights(u"low", {1}, {2}).Weights(u"high", {1}, {3}).Node(u"Clip", u"y", {u"low", u"high", u"x"}),
         {1, 2.5, 4},
         {2, 2.5, 3}},
        {"the labels come first",
         On(31, {2}).Weights(u"label", {2}, {0, 1}).Node(u"CrossEntropyWithSoftmax", u"y", {u"label", u"x"}),
         {5, 5},
         {std::log(2)}},
        {"a slice by its former name",
         On(2, {4}).Node(u"RowSlice", u"y", {u"x"}, {U64{1}, U64{2}}),
         {1, 2, 3, 4},
         {2, 3}},
        {"a slice keeps its stride",
         On(27, {4}).Node(u"Slice", u"y", {u"x"}, {1, U64{0}, U64{4}, 1, 2}),
         {1, 2, 3, 4},
         {1, 3}},
        {"reshaping, then transposing",
         On(14, {4})
             .Node(u"Reshape", u"r", {u"x"}, {1, 2, ShapeBytes({0, 2})})
             .Node(u"Transpose", u"y", {u"r"}, {1, 2}),
         {1, 2, 3, 4},
         {1, 3, 2, 4}},
        {"a reduction", On(14, {2, 2}).Node(u"ReduceElements", u"y", {u"x"}, {2, u"Plus"}), {1, 2, 3, 4}, {4, 6}},
        {"a seed from Windows", On(16, {1}).Node(u"Dropout", u"y", {u"x"}, {7, U64{0}}), {3}, {3}},
        {"a seed from Linux", On(16, {1}).Node(u"Dropout", u"y", {u"x"}, {U64{7}, U64{0}}), {3}, {3}},
        {"an inverse deviation", Normalized(12, 0.5, normalization), {6}, {7}},
        {"a variance", Normalized(13, 4, normalization), {6}, {7}},
        {"the first batch normalization",
         Normalized(4, 0.5, {0x10002, 0, true, false, 0.9, kPlanar, U64{0}}),
         {6},
         {7}},
        {"stored statistics",
         On(14, {2})
             .Node(u"Mean", u"mean", {u"x"}, {true, MatrixBytes(2, {1, 2})})
             .Node(u"InvStdDev", u"scale", {u"x"}, {true, MatrixBytes(2, {10, 100})})
             .Node(u"PerDimMeanVarNormalization", u"a", {u"x", u"mean", u"scale"}),
         {3, 3},
         {20, 100}},
        {"the first convolution",
         On(4, {3, 1, 2})
             .Weights(u"w", {1, 4}, {1000, 100, 10, 1})
             .Node(u"Convolution", u"y", {u"w", u"x"}, {U64{2}, U64{1}, U64{1}, U64{1}, 1, kPlanar, false, U64{0}}),
         {1, 2, 3, 4, 5, 6},
         {1245, 2356}},
        {"a convolution whose two groups CNTK left out",
         On(31, {2, 1, 2})
             .Weights(u"w", {2, 1, 1, 2}, {10, 1, 1000, 100})
             .Node(u"Convolution", u"__v2libuid__Convolution7__v2libname__y", {u"w", u"x"},
                   {ShapeBytes({2, 1, 1}), ShapeBytes({1, 1, 2}), ShapeBytes({1, 1, 2}), kAllFlags, kNoFlags, kNoPads,
                    0, kPlanar, U64{0}, false, ShapeBytes({0}), false, false, false, ShapeBytes({1})}),
         {1, 2, 3, 4},
         {12, 3400}},
        {"the first pooling",
         On(4, {4, 1, 1}).Node(u"MaxPooling", u"y", {u"x"}, {2, kPlanar, U64{1}, U64{2}, U64{1}}),
         {1, 2, 4, 3},
         {2, 4}},
        {"pooling with short lists",
         On(8, {2, 2, 2})
             .Node(u"Pooling", u"y", {u"x"},
                   {ShapeBytes({2, 2}), ShapeBytes({1}), ShapeBytes({2}), kAllFlags, kNoFlags, kNoPads, 2, kPlanar,
                    U64{0}}),
         {1, 2, 3, 4, 5, 6, 7, 8},
         {2.5, 6.5}},
    };
    for (const auto& row : cases) {
        SCOPED_TRACE(row.name);
        const FunctionPtr model = row.file.Load();
        ExpectNear(Result(model, row.given), row.expected, 1e-5);
        ExpectNear(Result(Reloaded(model), row.given), row.expected, 1e-5);
    }
}

TEST(LegacyModels, OutputsComeInTheOrderOfTheirNames) {
    const FunctionPtr model = On(31, {1})
                                  .Node(u"Exp", u"inner", {u"x"})
                                  .Node(u"Abs", u"\U0001F600", {u"inner"})
                                  .Node(u"Abs", u"Z", {u"x"})
                                  .Output(u"inner")
                                  .Load();
    std::vector<std::wstring> names;
    for (const Variable& output : model->Outputs()) names.push_back(output.Name());
    EXPECT_EQ(names, (std::vector<std::wstring>{L"Z", L"inner", L"\U0001F600"}));
}

TEST(LegacyModels, RestoreMatchesByUid) {
    const Parameter weights(Array({2}, {0, 0}, DataType::Float), L"w");
    const FunctionPtr model = Plus(InputVariable({2}, DataType::Float), weights);
    const std::u16string name =
        u"__v2libuid__" + std::u16string(weights.Uid().begin(), weights.Uid().end()) + u"__v2libname__w";
    const Folder folder;
    model->Restore(folder.Write("a", LegacyFile().Weights(name, {2}, {3, 4}).Node(u"Abs", u"y", {name}).Contents()));
    EXPECT_EQ(NumbersOf(weights.Value()), (Numbers{3, 4}));
}

TEST(LegacyModels, FaultsAreNamed) {
    const auto matrixOf = [](U64 rows, U64 columns) {
        return LegacyFile().Node(u"LearnableParameter", u"w", {},
                                 {1.0F, ShapeBytes({1}), 'd', u"BMAT", U64{4}, u"", 0, rows, columns});
    };
    const struct {
        LegacyFile file;
        std::vector<std::string> parts;
    } cases[] = {
        {On(31, {1}).Node(u"Pow", u"power", {u"x", u"x"}), {"'power' is a Pow", "no version 2 form"}},
        {LegacyFile(32), {"revision 32"}},
        {On(31, {1}), {"computes nothing"}},
        {On(31, {1}).Node(u"Abs", u"y", {u"ghost"}), {"'ghost'"}},
        {On(31, {1}).Node(u"Abs", u"X", {u"x"}), {"two nodes"}},
        {On(31, {1}).Node(u"Plus", u"y", {u"x", u"y"}), {"cycle"}},
        {On(31, {1}).Node(u"Clip", u"y", {u"x"}), {"Clip node 'y'", "1 inputs"}},
        {On(31, {1}).Node(u"Mean", u"m", {u"x"}, false), {"Mean node 'm'", "before its statistics"}},
        {On(4, {1, 2, 2}).Node(u"MaxPooling", u"y", {u"x"}, {2, 0}), {"MaxPooling node 'y'", "channels first"}},
        {LegacyFile().Weights(u"w", {1, 3}, {1, 2}), {"node 'w'", "does not fill"}},
        {matrixOf(U64{1} << 32, U64{1} << 32), {"node 'w'", "cut short"}},
        {On(31, std::vector(13, 1)), {"13 axes"}},
    };
    for (const auto& row : cases) ExpectThrows([&] { row.file.Load(); }, row.parts);
    EXPECT_THROW(cases[0].file.Load(), std::invalid_argument);
    EXPECT_THROW(cases[1].file.Load(), std::invalid_argument);
}

TEST(LegacyModels, OneMatrixIsNotCopiedWithoutEnd) {
    LegacyFile file = On(31, {1}).Weights(u"w", {1}, {1});
    for (std::u16string name = u"y"; name.size() <= 33; name += u'y')
        file.Node(u"PerDimMeanVarNormalization", name, {u"x", u"w", u"w"});
    ExpectThrows([&] { file.Load(); }, {"more than 64 nodes", "'w'"});
}

TEST(LegacyModels, AHugeFileOfZerosIsRefusedUnread) {
    const Folder folder;
    const std::wstring path = folder.Write("huge", Bytes(u"BCN", U64{1} << 33, u"BNodeList").data);
    std::filesystem::resize_file(path, U64{1} << 36);
    ExpectThrows([&] { Function::Load(path); }, {"cannot have 8589934592 items"});
}

TEST(LegacyModels, DamageThrowsOrLoads) {
    const std::string whole = Recurrence().Contents();
    size_t refused = 0;
    for (size_t position = 0; position < whole.size(); ++position) {
        std::istringstream cut(whole.substr(0, position));
        EXPECT_THROW(Function::Load(cut), std::runtime_error);
        for (const int bit : {0, 7}) {
            std::string damaged = whole;
            damaged[position] = static_cast<char>(damaged[position] ^ (1 << bit));
            std::istringstream flipped(damaged);
            try {
                Function::Load(flipped);
            } catch (const std::exception&) {
                ++refused;
            }
        }
    }
    EXPECT_GT(refused, whole.size());
}

}  // namespace
}  // namespace CNTK::test
