#include <filesystem>

#include "CNTKLibraryC.h"
#include "support/testing.h"

extern "C" CNTK_StatusCode LastNumber(const char* path, float* number);

namespace CNTK::test {
namespace {

using Dimensions = std::vector<uint32_t>;
using Floats = std::vector<float>;

void ExpectSays(const CNTK_StatusCode& status, const std::string& part) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, status.description);
}

struct Tensor {
    Dimensions shape;
    Floats data;

    CNTK_Value View() { return {{shape.data(), static_cast<uint32_t>(shape.size())}, data.data()}; }
};

// The sum of all steps so far, named `sum`.
FunctionPtr RunningSum(DataType type = DataType::Float) {
    const Variable x = InputVariable({2}, type, L"x"), previous = PlaceholderVariable({2}, x.DynamicAxes());
    const FunctionPtr sum = Plus(x, previous, L"sum");
    return sum->ReplacePlaceholder(PastValue(sum));
}

class CApi : public testing::Test {
public:
    ~CApi() override { CNTK_ReleaseModel(model); }

    void Load(const FunctionPtr& function) {
        function->Save(path.wstring());
        CNTK_ReleaseModel(std::exchange(model, nullptr));
        ASSERT_EQ(CNTK_LoadModel(path.c_str(), nullptr, &model).value, CNTK_SUCCESS);
    }

    CNTK_StatusCode Call(Tensor input, bool reset, std::string outputName, CNTK_Value** results) const {
        std::string inputName = "x";
        const CNTK_Variable argument{inputName.data()}, output{outputName.data()};
        const CNTK_Value value = input.View();
        return CNTK_EvaluateSequence(model, &argument, &value, &reset, 1, &output, 1, results);
    }

    Tensor Sum(const Tensor& input, bool reset = true) const {
        CNTK_Value* result = nullptr;
        EXPECT_STREQ(Call(input, reset, "sum", &result).description, "");
        if (result == nullptr) return {};
        Tensor tensor{{result->shape.value, result->shape.value + result->shape.size}};
        size_t count = 1;
        for (const uint32_t dimension : tensor.shape) count *= dimension;
        tensor.data.assign(result->data, result->data + count);
        CNTK_CleanValue(result);
        CNTK_ReleaseArray(result);
        return tensor;
    }

    ScratchFolder folder;
    std::filesystem::path path = folder.path / "model";
    CNTK_ModelHandle model = CNTK_INVALID_MODEL_HANDLE;
};

TEST_F(CApi, ServesAProgramInC) {
    float number = 0;
    ExpectSays(LastNumber(path.c_str(), &number), path.string());
    Load(RunningSum());
    EXPECT_EQ(LastNumber(path.c_str(), &number).value, CNTK_SUCCESS);
    EXPECT_EQ(number, 12);
}

TEST_F(CApi, RefusesAValueWhoseShapeIsStillOpen) {
    Load(Negate(InputVariable({NDShape::FreeDimension}, DataType::Float, L"x"), L"y"));
    CNTK_Value* result = nullptr;
    ExpectSays(Call({{static_cast<uint32_t>(NDShape::FreeDimension)}, {1, 2}}, true, "y", &result), "free or inferred");
}

TEST_F(CApi, ListsTheCpu) {
    CNTK_DeviceDescriptor *all = nullptr, chosen{CNTK_DeviceKind_GPU, 9};
    uint32_t count = 0;
    ASSERT_EQ(CNTK_AllDevices(&all, &count).value, CNTK_SUCCESS);
    EXPECT_EQ(all[count - 1].kind, CNTK_DeviceKind_CPU);
    CNTK_ReleaseArray(all);
    EXPECT_EQ(CNTK_DefaultDevice(&chosen).value, CNTK_SUCCESS);
    EXPECT_EQ(chosen.kind, CNTK_DeviceKind_CPU);
}

TEST_F(CApi, NamesakesGoByTheirUids) {
    const Variable x = InputVariable({4, NDShape::FreeDimension}, DataType::Float);
    const FunctionPtr twin = Exp(x, L"twin");
    Load(Combine({Sin(x, L"only"), twin, Cos(x, L"twin")}));
    CNTK_Variable* outputs = nullptr;
    uint32_t count = 0;
    ASSERT_EQ(CNTK_GetModelOutputsInfo(model, &outputs, &count).value, CNTK_SUCCESS);
    ASSERT_EQ(count, 3);
    EXPECT_STREQ(outputs[0].name, "only");
    EXPECT_EQ(std::filesystem::path(outputs[1].name).wstring(), twin->Output().Uid());
    EXPECT_EQ(std::vector(outputs[0].shape.value, outputs[0].shape.value + 2), (Dimensions{4, UINT32_MAX - 2}));
    CNTK_CleanShape(&outputs[0].shape);
    EXPECT_EQ(outputs[0].shape.value, nullptr);
    for (uint32_t i = 0; i < count; ++i) CNTK_CleanVariable(&outputs[i]);
    CNTK_ReleaseArray(outputs);
}

TEST_F(CApi, ASequenceContinuesUntilItIsReset) {
    for (const DataType type : {DataType::Float, DataType::Double}) {
        Load(RunningSum(type));
        const Tensor first = Sum({{2, 2}, {1, 2, 3, 4}});
        EXPECT_EQ(first.shape, (Dimensions{2, 2, 1}));
        EXPECT_EQ(first.data, (Floats{1, 2, 4, 6}));
        EXPECT_EQ(Sum({{2}, {10, 10}}, false).data, (Floats{14, 16}));
        EXPECT_EQ(Sum({{2}, {10, 10}}, true).data, (Floats{10, 10}));
    }
}

TEST_F(CApi, ClonesCarryTheirOwnState) {
    Load(RunningSum());
    Sum({{2}, {1, 2}});
    for (const bool flatten : {false, true}) {
        CNTK_ModelHandle other = nullptr;
        ASSERT_EQ(CNTK_CloneModel(model, CNTK_ModelParameterShare, flatten, &other).value, CNTK_SUCCESS);
        std::swap(model, other);
        EXPECT_EQ(Sum({{2}, {50, 50}}).data, (Floats{50, 50}));
        CNTK_ReleaseModel(std::exchange(model, other));
    }
    EXPECT_EQ(Sum({{2}, {1, 1}}, false).data, (Floats{2, 3}));
}

TEST_F(CApi, FeedsSparseArgumentsAndPlainBatches) {
    const Variable x = InputVariable({2}, true, DataType::Float, L"x", {Axis::DefaultBatchAxis()});
    Load(Times(Constant({1, 2}, 3.0F), x, L"sum"));
    EXPECT_EQ(Sum({{2, 2}, {0, 1, 2, 2}}).data, (Floats{3, 12}));
}

TEST_F(CApi, FillsTheCallersValuesIfTheyFit) {
    Load(RunningSum());
    Tensor room{{2, 2}, {0, 0, 0, 0}};
    CNTK_Value value = room.View();
    CNTK_Value* list = &value;
    EXPECT_EQ(Call({{2, 2}, {1, 2, 3, 4}}, true, "sum", &list).value, CNTK_SUCCESS);
    ExpectSays(Call({{2, 3}, {9, 9, 9, 9, 9, 9}}, true, "sum", &list), "[2 x 3 x 1]");
    EXPECT_EQ(room.data, (Floats{1, 2, 4, 6}));
}

TEST_F(CApi, EachMistakeHasItsCodeAndCause) {
    Load(RunningSum());
    CNTK_Value* results = nullptr;
    CNTK_ModelHandle other = nullptr;
    const CNTK_DeviceDescriptor gpu{CNTK_DeviceKind_GPU, 99};
    const struct {
        CNTK_StatusCode status;
        int32_t code;
        const char* cause;
    } cases[] = {
        {CNTK_CloneModel(nullptr, CNTK_ModelParameterShare, false, &other), CNTK_ERROR_INVALID_HANDLE, "handle"},
        {CNTK_LoadModel(nullptr, nullptr, &other), CNTK_ERROR_NULL_POINTER, "path"},
        {CNTK_LoadModel(path.c_str(), &gpu, &other), CNTK_ERROR_INTERNAL_ERROR, "GPU"},
        {CNTK_GetModelOutputsInfo(model, nullptr, nullptr), CNTK_ERROR_NULL_POINTER, "list"},
        {Call({{2}, {1, 2}}, true, "sum", nullptr), CNTK_ERROR_NULL_POINTER, "output values"},
        {Call({{2}, {}}, true, "sum", &results), CNTK_ERROR_NULL_POINTER, "data"},
        {Call({{2}, {1, 2}}, true, "total", &results), CNTK_ERROR_INTERNAL_ERROR, "no output 'total'. It has 'sum'"},
        {Call({{3}, {1, 2, 3}}, true, "sum", &results), CNTK_ERROR_INTERNAL_ERROR, "'x'"},
    };
    for (const auto& [status, code, cause] : cases) {
        EXPECT_EQ(status.value, code) << cause;
        ExpectSays(status, cause);
    }
    EXPECT_EQ(results, nullptr);
    EXPECT_EQ(other, nullptr);
}

}  // namespace
}  // namespace CNTK::test
