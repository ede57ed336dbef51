// User-defined Functions with sparse operands, and with dynamic axes of their own.
#include <algorithm>
#include <numeric>
#include <span>

#include "support/testing.h"

namespace CNTK::test {
namespace {

// A Function of lambdas, whose output has one element.
class Scripted final : public Function {
public:
    using Rule = std::function<ValuePtr(const std::vector<ValuePtr>&)>;

    /// `backward` takes the operands and then the output's gradient, and gives the last operand's.
    Scripted(const std::vector<Variable>& operands, std::vector<Axis> axes, Rule forward, Rule backward = {})
        : Function(operands, L"scripted"),
          m_axes(std::move(axes)),
          m_forward(std::move(forward)),
          m_backward(std::move(backward)) {}

    void Backward(const BackPropStatePtr& state, const Values& roots, Values& gradients) override {
        std::vector<ValuePtr> values;
        for (const Variable& operand : Inputs()) values.push_back(state->SavedForwardPropValues().at(operand));
        values.push_back(roots.begin()->second);
        gradients.at(Inputs().back()) = m_backward(values);
    }

private:
    void InferOutputs(std::vector<Variable>& outputs) override {
        outputs.push_back(OutputVariable({1}, DataType::Double, m_axes));
    }
    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, Values& outputs, const DeviceDescriptor& device,
                             const std::unordered_set<Variable>& /*retained*/) override {
        outputs.begin()->second = m_forward(operands);
        Values saved;
        for (size_t i = 0; i < operands.size(); ++i) saved[Inputs()[i]] = operands[i];
        return std::make_shared<BackPropState>(nullptr, device, saved);
    }

    std::vector<Axis> m_axes;
    Rule m_forward, m_backward;
};

template <typename... Rules>
FunctionPtr Script(const std::vector<Variable>& operands, const std::vector<Axis>& axes, const Rules&... rules) {
    return AsComposite(std::make_shared<Scripted>(operands, axes, rules...));
}

// The last operand times the class of the first, which must be sparse and one-hot. It is its own gradient.
ValuePtr TimesClass(const std::vector<ValuePtr>& values) {
    EXPECT_EQ(values[0]->GetStorageFormat(), StorageFormat::SparseCSC);
    EXPECT_EQ(values[0]->MaskedCount(), values.back()->MaskedCount());
    const Numbers oneHot = NumbersOf(values[0]->Data());
    Numbers result = NumbersOf(values.back()->Data());
    const size_t classes = values[0]->Shape()[0];
    for (size_t i = 0; i < result.size(); ++i) {
        const std::span sample(oneHot.data() + i * classes, classes);
        result[i] *= static_cast<double>(std::ranges::find(sample, 1) - sample.begin());
    }
    return std::make_shared<Value>(Array(values.back()->Shape(), result), values.back()->Mask());
}

TEST(UserOperands, SparseOnesComeSparse) {
    Bench bench;
    const Variable words = bench.OneHotSteps(5, {{1, 4}, {2, 0, 3}}), x = bench.Steps({1}, {{1, 2}, {3, 4, 5}});
    const FunctionPtr y = Script({words, x}, x.DynamicAxes(), TimesClass, TimesClass);
    bench.ExpectValues(y, {1}, {1, 8, 6, 0, 15});
    bench.ExpectGradientsMatchFiniteDifferences(y);
    bench.ExpectValues(Script({Sequence::Last(words), Sequence::Last(x)}, BatchAxis(), TimesClass), {1}, {8, 15});

    bench.Feed(words, bench.Evaluate(words + bench.Scalar(0)));
    ASSERT_FALSE(bench.arguments.at(words)->IsSparse());
    bench.ExpectValues(y, {1}, {1, 8, 6, 0, 15});
}

TEST(UserOperands, SparseOnesComeSparseInALoop) {
    Bench bench;
    const Variable words = bench.OneHotSteps(5, {{1, 4}, {2, 1, 3}}), x = bench.Steps({1}, {{1, 2}, {3, 4, 5}});
    const Variable last = PlaceholderVariable({1}, bench.type, L"", x.DynamicAxes());
    const FunctionPtr h = Alias(Script({words, x + last}, x.DynamicAxes(), TimesClass, TimesClass));
    h->ReplacePlaceholder(PastValue(h));
    bench.ExpectValues(h, {1}, {1, 12, 6, 10, 45});
    bench.ExpectGradientsMatchFiniteDifferences(h);
}

TEST(UserOperands, ADenseInputComesDenseHoweverItIsFed) {
    Bench bench;
    const Variable x = bench.Feed(InputVariable({1}, bench.type), bench.arguments.at(bench.OneHotSteps(1, {{0, 0}})));
    const auto same = [](const std::vector<ValuePtr>& values) {
        EXPECT_FALSE(values[0]->IsSparse());
        return values[0];
    };
    bench.ExpectValues(Script({x}, x.DynamicAxes(), same), {1}, {1, 1});
}

TEST(UserOperands, AnOutputMayHaveANewSequenceAxis) {
    Bench bench;
    const auto twice = [&](const std::vector<ValuePtr>& values) {
        Sequences sequences;
        for (const Numbers& steps : SequencesOf(values[0])) {
            sequences.push_back(steps);
            sequences.back().insert(sequences.back().end(), steps.begin(), steps.end());
        }
        return bench.Padded({1}, sequences);
    };
    const auto fold = [&](const std::vector<ValuePtr>& values) {
        Sequences sequences = SequencesOf(values[1]);
        for (Numbers& steps : sequences) {
            const size_t half = steps.size() / 2;
            for (size_t i = 0; i < half; ++i) steps[i] += steps[half + i];
            steps.resize(half);
        }
        return bench.Padded({1}, sequences);
    };
    const Variable x = bench.Steps({1}, {{1}, {2, 3}});
    const FunctionPtr y = Script({x}, {Axis(L"twice"), Axis::DefaultBatchAxis()}, twice, fold);
    EXPECT_EQ(SequencesOf(bench.Evaluate(y)), (Sequences{{1, 1}, {2, 3, 2, 3}}));
    const FunctionPtr mixed = ElementTimes(PastValue(y), y) + Sequence::Last(x);
    bench.ExpectValues(mixed, {1}, {1, 2, 3, 9, 9, 9});
    bench.ExpectGradientsMatchFiniteDifferences(mixed);

    const auto continuing = [&](const std::vector<ValuePtr>&) { return bench.Padded({1}, {{1}}, {false}); };
    ExpectThrows([&] { bench.Evaluate(Script({x}, y->Output().DynamicAxes(), continuing)); },
                 {"'scripted'", "cannot continue"});
}

TEST(UserOperands, AnOutputMayDropTheSequenceAxis) {
    Bench bench;
    const auto sums = [](const std::vector<ValuePtr>& values) {
        Numbers totals;
        for (const Numbers& steps : SequencesOf(values[0])) totals.push_back(std::reduce(steps.begin(), steps.end()));
        return std::make_shared<Value>(Array({1, totals.size()}, totals));
    };
    const Variable x = bench.Steps({1}, {{1}, {2, 3}});
    bench.ExpectValues(Script({x}, BatchAxis(), sums) + Sequence::First(x), {1}, {2, 7});
}

}  // namespace
}  // namespace CNTK::test
