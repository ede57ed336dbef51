#include "support/testing.h"

namespace CNTK::test {
namespace {

// Outputs x * scale and x + 1, for a static scalar `scale`.
class ScaleAndShift final : public Function {
public:
    ScaleAndShift(const Variable& x, const Variable& scale) : Function({x, scale}, L"mine") {}

    void Backward(const BackPropStatePtr& state, const Values& roots, Values& gradients) override {
        const Variable x = Inputs()[0], scale = Inputs()[1];
        const ValuePtr& saved = state->SavedForwardPropValues().at(x);
        const Numbers numbers = NumbersOf(saved->Data()), scaled = NumbersOf(roots.at(Outputs()[0])->Data());
        Numbers dx = NumbersOf(roots.at(Outputs()[1])->Data());
        double dScale = 0;
        for (size_t i = 0; i < dx.size(); ++i) {
            dx[i] += scaled[i] * state->SavedForwardPropValues().at(scale)->AsScalar<double>();
            dScale += scaled[i] * numbers[i];
        }
        if (gradients.contains(x)) gradients[x] = Like(saved, dx);
        if (gradients.contains(scale)) gradients[scale] = std::make_shared<Value>(Array({}, {dScale}));
    }

    bool returnsNothing = false;

private:
    static ValuePtr Like(const ValuePtr& like, const Numbers& numbers) {
        return std::make_shared<Value>(Array(like->Shape(), numbers), like->Mask());
    }

    void InferOutputs(std::vector<Variable>& outputs) override {
        const Variable x = Inputs()[0];
        for (int i = 0; i < 2; ++i) outputs.push_back(OutputVariable(x.Shape(), x.GetDataType(), x.DynamicAxes()));
    }

    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, Values& outputs, const DeviceDescriptor& device,
                             const std::unordered_set<Variable>& /*retained*/) override {
        if (returnsNothing) return nullptr;
        Numbers scaled = NumbersOf(operands[0]->Data()), shifted = scaled;
        for (double& number : scaled) number *= operands[1]->AsScalar<double>();
        for (double& number : shifted) number += 1;
        outputs = {{Outputs()[0], Like(operands[0], scaled)}, {Outputs()[1], Like(operands[0], shifted)}};
        return std::make_shared<BackPropState>(shared_from_this(), device,
                                               Values{{Inputs()[0], operands[0]}, {Inputs()[1], operands[1]}});
    }
};

std::vector<Variable> Apply(const Variable& x, const Variable& scale) {
    return AsComposite(std::make_shared<ScaleAndShift>(x, scale))->Outputs();
}

TEST(UserFunction, RunsOnEveryKindOfAxes) {
    Bench bench;
    for (const Variable& x :
         {Variable(bench.Weights({3}, {1, 2, 3})), bench.Batch({1}, {1, 2, 3}), bench.Steps({1}, {{1}, {2, 3}})}) {
        const std::vector<Variable> both = Apply(x, bench.Weights({}, {2}));
        bench.ExpectValues(ElementTimes(both[0], both[1]), x.Shape(), {4, 12, 24});
        bench.ExpectGradientsMatchFiniteDifferences(ElementTimes(both[0], both[1]));
        bench.ExpectGradientsMatchFiniteDifferences(both[1]);
    }
}

TEST(UserFunction, InALoopEachStepGetsItsOwnState) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{1, 2}, {3}, {4, 5, 6}}),
                   last = PlaceholderVariable({1}, DataType::Double, L"", x.DynamicAxes());
    const FunctionPtr h = Alias(Apply(x + last, bench.Weights({}, {2}))[0]);
    h->ReplacePlaceholder(PastValue(h));
    bench.ExpectValues(h, {1}, {2, 8, 6, 8, 26, 64});
    bench.ExpectGradientsMatchFiniteDifferences(h);
}

TEST(UserFunction, InALoopThatNoGradientCrosses) {
    Bench bench;
    const Variable x = bench.Steps({1}, {{1, 2}, {3}}),
                   last = PlaceholderVariable({1}, DataType::Double, L"", x.DynamicAxes());
    const Parameter scale = bench.Weights({}, {2});
    const FunctionPtr h = Alias(Apply(x + StopGradient(last), scale)[0]);
    h->ReplacePlaceholder(PastValue(h));
    ExpectNear(bench.Gradient(h, scale), {1 + 4 + 3});
}

TEST(UserFunction, IsNamedWhenItGivesNoResult) {
    Bench bench;
    const auto node = std::make_shared<ScaleAndShift>(bench.RandomBatch({1}), bench.Scalar(1));
    node->returnsNothing = true;
    ExpectThrows([&] { bench.Evaluate(node->Outputs()[0]); }, {"'mine'", "no Value"});
    ExpectThrows([&] { AsComposite(node)->Clone(); }, {"'mine'", "Clone"});
}

// Joins each two samples of a batch into one. It stands for a Function that is written in another language.
class Pairs final : public Function {
public:
    explicit Pairs(const Variable& x, bool hasGradient = true) : Function({x}), m_hasGradient(hasGradient) {}

    void Backward(const BackPropStatePtr& /*state*/, const Values& roots, Values& gradients) override {
        ASSERT_TRUE(m_hasGradient);
        gradients[Inputs()[0]] = Regrouped(*roots.at(Output()), 1);
    }

    Dictionary Serialize() const override {
        Dictionary stored;
        stored.Add(L"op_name", L"Pairs", L"state", Dictionary(), L"class", L"Pairs");
        return stored;
    }

private:
    static ValuePtr Regrouped(const Value& value, size_t size) {
        return std::make_shared<Value>(value.Data()->AsShape({size, value.Shape().TotalSize() / size}));
    }

    bool IsNative() const override { return false; }

    void InferOutputs(std::vector<Variable>& outputs) override {
        outputs.push_back(OutputVariable({2}, Inputs()[0].GetDataType(), Inputs()[0].DynamicAxes(), m_hasGradient));
    }

    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, Values& outputs, const DeviceDescriptor& /*device*/,
                             const std::unordered_set<Variable>& /*retained*/) override {
        outputs[Output()] = Regrouped(*operands[0], 2);
        return nullptr;
    }

    bool m_hasGradient;
};

TEST(UserFunction, MayRegroupABatch) {
    Bench bench;
    const Variable x = bench.Batch({1}, {1, 2, 3, 4}), pairs = AsComposite(std::make_shared<Pairs>(x));
    bench.ExpectValues(ReduceProd(pairs, Axis(0)), {1}, {2, 12});
    bench.ExpectGradientsMatchFiniteDifferences(ReduceProd(pairs, Axis(0)));
    ExpectThrows([&] { bench.Evaluate(pairs + x); }, {"number of samples"});
}

TEST(UserFunction, WhoseOutputNeedsNoGradientIsNotAskedForOne) {
    Bench bench;
    const Variable x = bench.Batch({1}, {1, 2});
    const Variable total = ReduceSum(AsComposite(std::make_shared<Pairs>(x, /*hasGradient=*/false))) + ReduceSum(x);
    EXPECT_EQ(bench.Gradient(total, x), (Numbers{1, 1}));
}

TEST(UserFunction, OfAnotherLanguageIsStoredAsItsOwnState) {
    struct Binding final : Internal::UDFDeserializeCallbackWrapper {
        FunctionPtr operator()(const std::vector<Variable>& operands, const std::wstring& /*name*/,
                               const Dictionary& state) const override {
            EXPECT_EQ(state, Pairs(operands[0]).Serialize());
            return std::make_shared<Pairs>(operands[0]);
        }
    };
    const Dictionary model = AsComposite(std::make_shared<Pairs>(Bench().Batch({1}, {1, 2})))->Serialize();
    Internal::RegisterUDFDeserializeCallbackWrapper(std::make_shared<Binding>());
    EXPECT_EQ(Function::Deserialize(model)->Output().Shape(), NDShape({2}));
    Internal::RegisterUDFDeserializeCallbackWrapper(nullptr);
}

}  // namespace
}  // namespace CNTK::test
