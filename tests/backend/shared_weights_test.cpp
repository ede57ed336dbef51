// Packed, transformed and folded weights: one copy, always current, and gone with the model.
#include <latch>
#include <thread>

#include "support/testing.h"

namespace CNTK::test {
namespace {

Numbers OutputOf(const FunctionPtr& model, const std::vector<Variable>& alsoWanted = {}) {
    const Variable x = model->Arguments().at(0);
    const NDShape shape = x.Shape().AppendShape(x.DynamicAxes().size() == 2 ? NDShape{3, 1} : NDShape{1});
    Values outputs = {{model->Output(), nullptr}};
    for (const Variable& variable : alsoWanted) outputs[variable] = nullptr;
    const auto ones = std::make_shared<NDArrayView>(1.0, x.GetDataType(), shape, Cpu());
    model->Evaluate({{x, std::make_shared<Value>(ones)}}, outputs, Cpu());
    return NumbersOf(outputs.at(model->Output()));
}

Parameter Filled(const NDShape& shape, DataType type = DataType::Float) { return {shape, type, 0x1p-10, Cpu()}; }
Variable Sample(const NDShape& shape, DataType type = DataType::Float) {
    return InputVariable(shape, type, L"x", BatchAxis());
}

// Each has 4 MB of weights, or of what is derived from them, and far less of activations.
constexpr size_t kWeightBytes = size_t{4} << 20;

std::vector<std::pair<std::string, std::function<FunctionPtr()>>> LargeModels() {
    return {
        {"product", [] { return Times(Filled({1024, 1024}), Sample({1024})); }},
        {"Float16", [] { return Times(Filled({1024, 1024}, DataType::Float16), Sample({1024}, DataType::Float16)); }},
        {"folded", [] { return Times(Sin(Filled({1024, 1024})), Sample({1024})); }},
        {"im2col", [] { return Convolution(Filled({2, 2, 512, 512}), Sample({2, 2, 512}), {1, 1, 512}); }},
        {"Winograd", [] { return Convolution(Filled({3, 3, 160, 176}), Sample({16, 16, 160}), {1, 1, 160}); }},
        {"loop",
         [] {
             const Variable x = InputVariable({1024}, DataType::Float), state = PlaceholderVariable(x.Shape());
             const FunctionPtr h = Tanh(Times(Filled({1024, 1024}), state) + x);
             return h->ReplacePlaceholders({{state, PastValue(h)}});
         }},
    };
}

TEST(DerivedWeights, HaveOneCopyForClonesAndSetsOfOutputs) {
    for (const auto& [name, make] : LargeModels()) {
        SCOPED_TRACE(name);
        const FunctionPtr inner = make(), model = Negate(inner);
        OutputOf(model);
        const Numbers expected = OutputOf(model);

        const size_t before = AllocatedBytes();
        const FunctionPtr clone = model->Clone(ParameterCloningMethod::Share);
        for (int call = 0; call < 2; ++call) {
            EXPECT_TRUE(OutputOf(clone) == expected);
            EXPECT_TRUE(OutputOf(model, {inner}) == expected);
        }
        EXPECT_LT(AllocatedBytes(), before + kWeightBytes * 3 / 4);
    }
}

// A user's Function that holds each caller until all have come, so that every one needs a run of its own.
class Meeting final : public Function {
public:
    Meeting(const Variable& x, std::unique_ptr<std::latch>& latch) : Function({x}, L""), m_latch(latch) {}

private:
    void InferOutputs(std::vector<Variable>& outputs) override {
        outputs.push_back(OutputVariable(Inputs()[0].Shape(), Inputs()[0].GetDataType(), Inputs()[0].DynamicAxes()));
    }
    BackPropStatePtr Forward(const std::vector<ValuePtr>& inputs, Values& outputs, const DeviceDescriptor& /*device*/,
                             const std::unordered_set<Variable>& /*retained*/) override {
        if (m_latch) m_latch->arrive_and_wait();
        outputs.begin()->second = inputs[0];
        return nullptr;
    }

    std::unique_ptr<std::latch>& m_latch;
};

TEST(DerivedWeights, HaveOneCopyForAllThreads) {
    constexpr int kThreads = 3;
    for (const auto& [name, make] : LargeModels()) {
        SCOPED_TRACE(name);
        std::unique_ptr<std::latch> latch;
        const FunctionPtr model = AsComposite(std::make_shared<Meeting>(make(), latch));
        OutputOf(model);
        const Numbers expected = OutputOf(model);

        const size_t before = AllocatedBytes();
        for (int round = 0; round < 2; ++round) {
            latch = std::make_unique<std::latch>(kThreads);
            std::vector<std::jthread> threads(kThreads);
            for (std::jthread& thread : threads)
                thread = std::jthread([&] { EXPECT_TRUE(OutputOf(model) == expected); });
        }
        EXPECT_LT(AllocatedBytes(), before + kWeightBytes * 3 / 4);
    }
}

TEST(DerivedWeights, GoWithTheModel) {
    for (const auto& [name, make] : LargeModels()) {
        const auto use = [](const FunctionPtr& model) { EXPECT_EQ(OutputOf(model), OutputOf(model)); };
        use(make());  // The threads keep their scratch memory.
        const size_t before = AllocatedBytes();
        use(make());
        EXPECT_LT(AllocatedBytes(), before + kWeightBytes / 4) << name;
    }
}

TEST(DerivedWeights, FollowAChangeInEveryFunctionThatSharesThem) {
    const Parameter w({2, 2}, 1.0F, Cpu()), scale({2, 2}, 1.0F, Cpu());
    const FunctionPtr model = Times(ElementTimes(w, scale), Sample({2}));
    const FunctionPtr shared = model->Clone(ParameterCloningMethod::Share);
    const FunctionPtr apart = model->Clone(ParameterCloningMethod::Clone);
    const auto expectSums = [&](double sum) {
        for (int call = 0; call < 3; ++call) {
            EXPECT_EQ(OutputOf(model), Numbers(2, sum));
            EXPECT_EQ(OutputOf(shared), Numbers(2, sum));
            EXPECT_EQ(OutputOf(apart), Numbers(2, 2));
        }
    };
    expectSums(2);
    w.Value()->SetValue(3.0F);
    expectSums(6);
    scale.Value()->SetValue(5.0F);
    expectSums(30);

    float* elements = w.Value()->WritableDataBuffer<float>();
    expectSums(30);
    std::fill_n(elements, 4, 7);
    expectSums(70);
}

TEST(DerivedWeights, AreNotSharedBetweenDifferentFormulas) {
    const Parameter w({2, 2}, 4.0F, Cpu());
    const auto scaled = [&](float factor) { return ElementTimes(w, Constant::Scalar(factor)); };
    const std::pair<FunctionPtr, double> rows[] = {
        {Sqrt(w), 4},    {Square(w), 32},          {Negate(w), -8},          {scaled(2), 16},
        {scaled(3), 24}, {LeakyReLU(-w, 0.5), -4}, {LeakyReLU(-w, 0.25), -2}};
    std::vector<FunctionPtr> models;
    for (const auto& row : rows) models.push_back(Times(row.first, Sample({2})));
    for (int call = 0; call < 3; ++call)
        for (size_t i = 0; i < models.size(); ++i) EXPECT_EQ(OutputOf(models[i]), Numbers(2, rows[i].second)) << i;
}

TEST(DerivedWeights, StayAsAKeptStateSawThem) {
    Bench bench;
    const Variable x = bench.Batch({1}, {1});
    const Parameter w = bench.Weights({1}, {3});
    const FunctionPtr y = ElementTimes(Square(w), x);
    Values outputs = {{y, nullptr}}, gradients = {{x, nullptr}};
    const BackPropStatePtr state = y->Forward(bench.arguments, outputs, Cpu(), {y});
    w.Value()->SetValue(5.0);
    y->Forward(bench.arguments, outputs, Cpu(), {y});
    y->Backward(state, {{y, bench.arguments.at(x)}}, gradients);
    EXPECT_EQ(NumbersOf(outputs.at(y)), Numbers{25});
    EXPECT_EQ(NumbersOf(gradients.at(x)), Numbers{9});
}

TEST(IdleRuns, AreBounded) {
    Bench bench(DataType::Float);
    const Variable x = bench.Batch({1}, {1});
    const FunctionPtr y = Sin(ElementTimes(x, Filled({16384})));
    const auto keepStates = [&](size_t count) {
        std::vector<BackPropStatePtr> states(count);
        Values outputs = {{y, nullptr}};
        for (BackPropStatePtr& state : states) state = y->Forward(bench.arguments, outputs, Cpu(), {y});
    };
    const size_t enough = 16 + 2 * std::thread::hardware_concurrency();
    keepStates(enough);
    const size_t before = AllocatedBytes();
    keepStates(enough + 100);
    EXPECT_LT(AllocatedBytes(), before + (size_t{1} << 20));
}

}  // namespace
}  // namespace CNTK::test
