#include "support/testing.h"

namespace CNTK::test {
namespace {

std::wstring Names(const std::vector<Variable>& variables) {
    std::wstring names;
    for (const Variable& variable : variables) names += variable.Name();
    return names;
}

class Graph : public testing::Test, public Bench {
public:
    const Variable x = Feed(InputVariable({2}, type, L"x", BatchAxis()), std::make_shared<Value>(Array({2}, {1, 2})));
    const Parameter w{Array({1, 2}, {1, 10}), L"W"};
    const Constant b{Array({1}, {100}), L"b"};
    const FunctionPtr product = Times(w, x, L"product"), layer = Plus(product, b, L"layer");
};

TEST_F(Graph, ListsItsLeavesDepthFirst) {
    EXPECT_EQ(Names(layer->Inputs()), L"Wxb");
    EXPECT_EQ(Names(layer->Inputs(true)), L"xWb");
    EXPECT_EQ(Names(layer->RootFunction()->Inputs()), L"productb");
    EXPECT_EQ(Names(layer->Arguments()), L"x");
    EXPECT_EQ(Names(Combine({layer, x})->Outputs()), L"layerx");
}

TEST_F(Graph, CombinesNothing) {
    const FunctionPtr nothing = Combine({});
    EXPECT_TRUE(nothing->Outputs().empty());
    EXPECT_TRUE(nothing->Clone()->Inputs().empty());
    ExpectThrows([&] { nothing->Output(); }, {"0 outputs"});
    ExpectThrows([&] { AsBlock(Combine({}), {}, L"Empty"); }, {"Empty", "no outputs"});
}

TEST_F(Graph, FindsNodesByName) {
    EXPECT_EQ(layer->FindByName(L"product")->Output(), product->Output());
    EXPECT_EQ(layer->FindByName(L"absent"), nullptr);
    ExpectThrows([&] { Exp(layer, L"product")->FindByName(L"product"); }, {"2 nodes", "'product'"});
    ExpectThrows([&] { layer->SetName(L"other"); }, {"'layer'", "name already"});
}

TEST_F(Graph, ClonesInThreeWays) {
    const auto clone = [&](ParameterCloningMethod method) { return layer->Clone(method, {{x, x}}); };
    const FunctionPtr shared = clone(ParameterCloningMethod::Share), copied = clone(ParameterCloningMethod::Clone),
                      frozen = clone(ParameterCloningMethod::Freeze);
    w.SetValue(Array({1, 2}, {0, 0}));
    ExpectValues(shared, {1}, {100});
    ExpectValues(copied, {1}, {121});
    ExpectValues(frozen, {1}, {121});
    EXPECT_EQ(copied->Parameters().size(), 1);
    EXPECT_TRUE(frozen->Parameters().empty());
    EXPECT_NE(layer->Clone(ParameterCloningMethod::Share)->Arguments()[0], x);
}

TEST_F(Graph, CloneCutsAtAReplacedOutput) {
    const FunctionPtr cut = layer->Clone(ParameterCloningMethod::Share, {{product, Batch({2}, {1, 2})}});
    ExpectValues(cut, {2}, {101, 102});
    EXPECT_TRUE(cut->Parameters().empty());
}

TEST_F(Graph, ClonesARecurrenceOntoOtherAxes) {
    const Variable steps = InputVariable({1}, type), last = PlaceholderVariable();
    const FunctionPtr sum = steps + last;
    sum->ReplacePlaceholder(PastValue(sum));
    const FunctionPtr last2 =
        Sequence::Last(sum)->Clone(ParameterCloningMethod::Share, {{steps, Steps({1}, {{1, 2}, {4}}, Axis(L"other"))}});
    ExpectValues(last2, {1}, {3, 4});
}

TEST_F(Graph, CustomAttributesAreCloned) {
    layer->RootFunction()->GetCustomAttributes()[L"note"] = 7;
    EXPECT_EQ(layer->Clone()->RootFunction()->GetCustomAttributes()[L"note"].Value<int>(), 7);
}

TEST_F(Graph, ACompositeKeepsItsOwnCustomAttributes) {
    layer->GetCustomAttributes()[L"note"] = 1;
    layer->RootFunction()->GetCustomAttributes()[L"note"] = 2;
    std::vector<unsigned char> bytes;
    layer->Save(bytes);
    for (const FunctionPtr& copy :
         {layer->Clone(), Function::Load(reinterpret_cast<const char*>(bytes.data()), bytes.size())}) {
        EXPECT_EQ(copy->GetCustomAttributes()[L"note"].Value<int>(), 1);
        EXPECT_EQ(copy->RootFunction()->GetCustomAttributes()[L"note"].Value<int>(), 2);
    }
}

TEST_F(Graph, AVariablesHashValueIsItsStandardHash) {
    EXPECT_EQ(x.GetHashValue(), std::hash<Variable>()(x));
    EXPECT_NE(x.GetHashValue(), w.GetHashValue());
}

TEST_F(Graph, AsBlockLeavesTheCallersPointerSet) {
    const Variable inner = PlaceholderVariable();
    FunctionPtr body = Negate(inner);
    const FunctionPtr& kept = body;
    const FunctionPtr block = AsBlock(std::move(body), {{inner, x}}, L"Negation");
    ASSERT_NE(kept, nullptr);
    EXPECT_EQ(kept->RootFunction(), block->RootFunction()->BlockRoot());
}

class Private {
public:
    int number;

private:
    template <typename T, typename... Arguments>
    friend std::shared_ptr<T> CNTK::MakeSharedObject(Arguments&&... arguments);

    explicit Private(std::unique_ptr<int> given) : number(*given) {}
    ~Private() = default;
};

TEST(MakeSharedObject, ServesAClassThatBefriendsIt) {
    EXPECT_EQ(MakeSharedObject<Private>(std::make_unique<int>(3))->number, 3);
}

TEST_F(Graph, PlaceholdersPassOnWhatReplacesThem) {
    const Variable hole = PlaceholderVariable(L"hole");
    const Parameter weights({3, NDShape::InferredDimension}, type, 1.0);
    const FunctionPtr y = Times(weights, Negate(hole));
    EXPECT_TRUE(y->Output().Shape().IsUnknown());
    ExpectThrows([&] { Evaluate(y); }, {"Placeholder 'hole'"});
    y->ReplacePlaceholder(x);
    ExpectValues(y, {3}, {-3, -3, -3});
    ExpectThrows([&] { y->ReplacePlaceholders({{hole, x}}); }, {"'hole'", "not in the graph"});
}

TEST_F(Graph, AFailedReplacementLeavesNoTrace) {
    const Variable hole = PlaceholderVariable(L"hole");
    const Parameter weights({3, NDShape::InferredDimension}, type, 1.0);
    const FunctionPtr y = Times(weights, Negate(hole)) + Square(hole);
    ExpectThrows([&] { y->ReplacePlaceholder(x); }, {"Plus", "do not broadcast"});
    EXPECT_EQ(weights.Shape(), NDShape({3, NDShape::InferredDimension}));
    y->ReplacePlaceholder(Batch({3}, {1, 2, 3}));
    ExpectValues(y, {3}, {-5, -2, 3});
}

TEST_F(Graph, AFailedReplacementFixesNoWindow) {
    const FunctionPtr pooled = Pooling(PlaceholderVariable(), PoolingType::Max, NDShape::Unknown());
    const FunctionPtr y = pooled + Fixed({1, 2}, {10, 20});
    ExpectThrows([&] { y->ReplacePlaceholder(RandomBatch({2, 3})); }, {"do not broadcast"});
    y->ReplacePlaceholder(Batch({3, 2}, {1, 2, 3, 6, 5, 4}));
    ExpectValues(y, {1, 2}, {13, 26});
}

TEST_F(Graph, OneVariableMayFeedSeveralArgumentsOfABlock) {
    const Variable first = PlaceholderVariable(), second = PlaceholderVariable();
    const FunctionPtr block =
        AsBlock(Times(w, ElementTimes(first, second, L"inside")), {{first, x}, {second, x}}, L"Quadratic");
    ExpectValues(block, {1}, {41});
    ExpectGradientsMatchFiniteDifferences(block);
    EXPECT_EQ(Names(block->RootFunction()->Inputs()), L"Wxx");
    EXPECT_EQ(block->FindByName(L"inside"), nullptr);
    EXPECT_NE(block->FindByName(L"inside", true), nullptr);
    EXPECT_NE(block->CloneFlattened()->FindByName(L"inside"), nullptr);
    ExpectThrows([&] { AsBlock(Exp(x), {}, L"Open"); }, {"Open", "'x'"});
}

TEST_F(Graph, BlocksNestOnlySoDeep) {
    const auto nest = [&] {
        Variable hole = PlaceholderVariable({2}, type, L"", BatchAxis());
        FunctionPtr body = Exp(hole);
        for (int depth = 0; depth < 101; ++depth) {
            const Variable outer = PlaceholderVariable({2}, type, L"", BatchAxis());
            body = AsBlock(std::move(body), {{std::exchange(hole, outer), outer}}, L"Shell");
        }
    };
    ExpectThrows(nest, {"100 deep"});
}

TEST(Initializers, HaveTheirSpread) {
    // [100 x 200] has a fan-in of 200 and a fan-out of 100.
    const std::vector<std::pair<ParameterInitializer, double>> variances = {
        {UniformInitializer(3), 3},
        {NormalInitializer(2), 4},
        {TruncatedNormalInitializer(), 0.7737},
        {XavierInitializer(), 1.0 / 200},
        {GlorotUniformInitializer(), 1.0 / 150},
        {GlorotNormalInitializer(), 1.0 / 150},
        {HeUniformInitializer(), 1.0 / 100},
        {HeNormalInitializer(1, -1), 1.0 / 50},
        {ConstantInitializer(3), 9},
    };
    Internal::ResetRandomSeed(1);
    for (const auto& [initializer, variance] : variances) {
        const Parameter weights({100, 200}, DataType::Double, initializer);
        EXPECT_NEAR(Bench().Evaluate(ReduceMean(Square(weights), Axis::AllAxes()))->AsScalar<double>(), variance,
                    variance * 0.04);
    }
}

TEST(Initializers, RepeatOnlyWithASeed) {
    const auto draw = [](const ParameterInitializer& initializer) {
        return NumbersOf(Parameter({4}, DataType::Float, initializer).Value());
    };
    const ParameterInitializer automatic = UniformInitializer(1);
    EXPECT_NE(draw(automatic), draw(automatic));
    EXPECT_EQ(draw(UniformInitializer(1, 5)), draw(UniformInitializer(1, 5)));
    ExpectNear(NumbersOf(Parameter({2, 2, 1, 1}, DataType::Float, BilinearInitializer(2, 2)).Value()),
               {0.25, 0.25, 0.25, 0.25});
    ExpectThrows([] { HeNormalInitializer(0); }, {"positive scale"});
}

TEST(Initializers, AreNotNeededIfAValueIsSet) {
    const Parameter weights({2}, DataType::Double, Dictionary());
    weights.SetValue(Array({2}, {3, 4}));
    EXPECT_EQ(NumbersOf(weights.Value()), (Numbers{3, 4}));
}

TEST(Initializers, NameTheParameterThatTheyDoNotFit) {
    const std::vector<std::pair<ParameterInitializer, std::string>> complaints = {
        {Dictionary(), "'initializerType' is missing"},
        {BilinearInitializer(2, 2), "[2 x 2 x channels x channels]"},
        {HeNormalInitializer(1, 3), "output rank 3"},
    };
    for (const auto& [initializer, complaint] : complaints) {
        const Parameter weights({2, 3}, DataType::Float, initializer, Cpu(), L"W");
        ExpectThrows([&] { weights.Value(); }, {"Parameter 'W'", complaint});
    }
}

TEST(Recurrence, AScalarGateDoesNotDecideTheStatesShape) {
    Bench bench;
    const Variable gate = bench.Steps({1}, {{1, 0.5}}), x = bench.Steps({2}, {{1, 2, 3, 4}});
    const Variable state = PlaceholderVariable();
    EXPECT_TRUE(ElementTimes(state, gate)->Output().Shape().IsUnknown());
    const FunctionPtr h = Times(bench.Fixed({2, 2}, {0, 1, 1, 0}), ElementTimes(PastValue(state), gate)) + x;
    bench.ExpectValues(h->ReplacePlaceholder(h), {2}, {1, 2, 4, 4.5});

    const FunctionPtr sum = PastValue(PlaceholderVariable()) + gate;
    bench.ExpectValues(sum->ReplacePlaceholder(sum), {1}, {1, 1.5});
    const FunctionPtr largest = ElementMax(PastValue(PlaceholderVariable()), gate);
    bench.ExpectValues(largest->ReplacePlaceholder(largest), {1}, {1, 1});
}

TEST(Variable, UnownedDoesNotKeepItsGraph) {
    FunctionPtr graph = Negate(InputVariable({1}, DataType::Float));
    const Variable output = graph->Output().Unowned();
    EXPECT_EQ(output, graph->Output());
    graph = nullptr;
    EXPECT_EQ(output.Owner(), nullptr);
}

}  // namespace
}  // namespace CNTK::test
