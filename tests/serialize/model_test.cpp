// Models that are saved and loaded again.

#include <filesystem>

#include "PrimitiveOpType.h"
#include "fixtures.h"

namespace CNTK::test {
namespace {

using List = std::vector<DictionaryValue>;

const struct {
    std::string name;
    FunctionPtr (*build)();
    Numbers outcome;
} kModels[] = {
    {"feed_forward", FeedForward, {0, 10.5, 7, 22.5, 15, 34.5}},
    {"recurrent", Recurrent, {3.5, 5, 6.75, 8.5}},
    {"blocks", Blocks, {1, 1, 3.5 / 3, 1.25, 1.35, 8.5 / 6}},
};

Dictionary& NodeRecord(Dictionary& model, PrimitiveOpType op) {
    return RecordWith(model, L"primitive_functions", L"op", static_cast<size_t>(op));
}

TEST(Models, ComeBackByEveryRoute) {
    const Folder folder;
    for (const auto& [name, build, outcome] : kModels) {
        SCOPED_TRACE(name);
        const FunctionPtr model = build();
        model->Save(folder.Path(name));
        std::istringstream stream(folder.Read(name));
        for (const FunctionPtr& copy : {Function::Load(folder.Path(name)), Function::Load(stream), Reloaded(model),
                                        Function::Deserialize(model->Serialize())}) {
            ExpectNear(Outcome(copy), outcome);
            EXPECT_TRUE(Internal::AreEquivalent(copy->RootFunction(), model->RootFunction()));
            EXPECT_EQ(copy->Output().Uid(), model->Output().Uid());
            EXPECT_TRUE(BytesOf(copy) == folder.Read(name));
        }
    }
}

// Users keep files like these. If this fails, mend the reader: never write the files again.
TEST(Models, ThoseOfTheFirstReleaseStillLoad) {
    for (const auto& [name, build, outcome] : kModels) {
        const std::filesystem::path path = CNTK_TESTS_FOLDER "/serialize/models/" + name + ".model";
        ExpectNear(Outcome(Function::Load(path.wstring())), outcome);
    }
}

TEST(Models, TheOrderOfRecordsDoesNotMatter) {
    for (const auto& [name, build, outcome] : kModels) {
        Dictionary model = build()->Serialize();
        std::ranges::reverse(model[L"primitive_functions"].Value<List>());
        ExpectNear(Outcome(Function::Deserialize(model)), outcome);
    }
}

TEST(Models, TwoWithEqualUidsCanBeCombinedAndSaved) {
    for (const auto& [name, build, outcome] : kModels) {
        const std::string bytes = BytesOf(build());
        const FunctionPtr first = FromBytes(bytes), second = FromBytes(bytes);
        const FunctionPtr zero = Reloaded(Minus(first, second));
        EXPECT_EQ(zero->Arguments().size(), 2) << name;
        EXPECT_EQ(zero->Parameters().size(), 2 * first->Parameters().size()) << name;
        EXPECT_EQ(Outcome(zero), Numbers(outcome.size(), 0)) << name;
    }
}

TEST(Models, ALoadedRecurrenceIsFreedWithItsLastHandle) {
    const std::weak_ptr<NDArrayView> value = Reloaded(Blocks())->Parameters()[0].Value();
    EXPECT_TRUE(value.expired());
}

TEST(Models, DeserializingCopiesTheValues) {
    const Dictionary model = FeedForward()->Serialize();
    Function::Deserialize(model)->Parameters()[0].Value()->SetValue(0.0F);
    EXPECT_EQ(Outcome(Function::Deserialize(model)), kModels[0].outcome);
}

TEST(Models, LeavesKeepEveryProperty) {
    const std::vector<Variable> leaves = {
        InputVariable({7}, true, DataType::Double, false, L"w\u00f6rter", {Axis(L"t"), Axis::DefaultBatchAxis()}),
        InputVariable({NDShape::FreeDimension, 3}, DataType::Float16, true, L"", {}),
        PlaceholderVariable(L"hole"),
        Parameter({2, 3}, DataType::Double, GlorotUniformInitializer()),
        Constant({2}, DataType::Int8, -3),
        Constant(MakeSharedObject<NDArrayView>(DataType::Float, StorageFormat::SparseCSC, NDShape{3, 2}, Cpu()))};
    const std::vector<Variable> copies = Reloaded(Combine(leaves))->Outputs();
    ASSERT_EQ(copies.size(), leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i) {
        SCOPED_TRACE(i);
        EXPECT_TRUE(Internal::AreEquivalent(copies[i], leaves[i]));
        EXPECT_EQ(copies[i].DynamicAxes(), leaves[i].DynamicAxes());
        const bool isStored = leaves[i].IsParameter() || leaves[i].IsConstant();
        EXPECT_TRUE(!isStored || Internal::AreEqual(*copies[i].GetValue(), *leaves[i].GetValue()));
    }
}

TEST(Models, PlaceholdersCanBeFilledAfterLoading) {
    const FunctionPtr open = Reloaded(Sequence::Last(Square(PlaceholderVariable())));
    ExpectNear(Outcome(open->ReplacePlaceholder(Pairs())), {25, 36});
}

TEST(Models, BlocksMayShareNodesAndIgnoreArguments) {
    const FunctionPtr shared = Negate(Parameter({2}, 3.0F));
    const auto shifted = [&](const Variable& operand) {
        const Variable used = PlaceholderVariable(), ignored = PlaceholderVariable();
        return AsBlock(Plus(used, shared), {{ignored, operand}, {used, operand}}, L"Shift");
    };
    ExpectNear(Outcome(Reloaded(Plus(shifted(shifted(Pairs())), shared))), {-8, -7, -6, -5, -4, -3});
}

TEST(Models, AConstantArgumentOfABlockStillGivesWayInType) {
    const FunctionPtr larger = ElementMax(InputVariable({2}, DataType::Double), Constant::Scalar(2.0F), L"");
    EXPECT_EQ(Reloaded(larger)->Output().GetDataType(), DataType::Double);
}

TEST(OldModels, BatchNormalizationGainsItsRunningCount) {
    const Variable x = Pairs();
    const Constant zeros({2}, 0.0F), fours({2}, 4.0F);
    Dictionary model = BatchNormalization(x, fours, zeros, zeros, fours, Constant::Scalar(9.0F), false)->Serialize();
    Dictionary& node = NodeRecord(model, PrimitiveOpType::BatchNormalization);
    node[L"version"] = size_t{3};
    node[L"inputs"].Value<List>().pop_back();
    const FunctionPtr loaded = Function::Deserialize(model);
    EXPECT_EQ(loaded->RootFunction()->Inputs().at(5).GetValue()->AsScalar<float>(), 0);
    EXPECT_NEAR(Outcome(loaded).back(), 12, 1e-3);
}

TEST(OldModels, RandomStateComesFromItsTableOrIsNew) {
    Dictionary model = Dropout(Pairs(), 0.5)->Serialize(), rate, state, table;
    rate[L"dropoutRate"] = 0.5;
    NodeRecord(model, PrimitiveOpType::Dropout)[L"attributes"] = rate;
    model[L"version"] = size_t{1};
    EXPECT_EQ(Function::Deserialize(model)->RootFunction()->Attributes()[L"rngOffset"].Value<size_t>(), 0);

    state.Add(L"rng_seed", size_t{7}, L"rng_offset", size_t{40});
    table[model[L"root"].Value<std::wstring>()] = state;
    model.Add(L"version", size_t{2}, L"state", table);
    const Dictionary attributes = Function::Deserialize(model)->RootFunction()->Attributes();
    EXPECT_EQ(attributes[L"rngSeed"].Value<size_t>(), 7);
    EXPECT_EQ(attributes[L"rngOffset"].Value<size_t>(), 40);
}

TEST(Restore, ReloadsValuesByPosition) {
    const Folder folder;
    for (const auto& [name, build, outcome] : kModels) {
        build()->Save(folder.Path(name));
        const FunctionPtr model = build();
        for (const Parameter& parameter : model->Parameters()) parameter.Value()->SetValue(0.0F);
        EXPECT_NE(Outcome(model), outcome) << name;
        model->Restore(folder.Path(name));
        ExpectNear(Outcome(model), outcome);
    }
}

TEST(Restore, RewindsRandomStreams) {
    const Folder folder;
    const FunctionPtr noise = UniformRandomLike(Pairs());
    Outcome(noise);
    noise->Save(folder.Path("noise"));
    const Numbers next = Outcome(noise);
    EXPECT_NE(Outcome(noise), next);
    noise->Restore(folder.Path("noise"));
    EXPECT_EQ(Outcome(noise), next);
    EXPECT_EQ(Outcome(Function::Load(folder.Path("noise"))), next);
}

TEST(Restore, AnotherModelThrowsAndChangesNothing) {
    const Folder folder;
    const Parameter first({2}, 1.0F);
    Plus(Parameter({2}, 5.0F), Constant({2}, 5.0F))->Save(folder.Path("model"));
    const Constant readOnly(NDArrayView(1.0F, {2}).DeepClone(true));
    for (const FunctionPtr& other : {Exp(first), Plus(first, Constant({1}, 1.0F)), Plus(first, Parameter({2}, 1.0F)),
                                     Plus(first, Constant({2}, 1.0F), L"named"), Plus(first, readOnly)})
        EXPECT_THROW(other->Restore(folder.Path("model")), std::invalid_argument);
    EXPECT_THROW(Dropout(Plus(first, Constant({2}, 1.0F)), 0.5)->Restore(folder.Path("model")), std::logic_error);
    EXPECT_EQ(first.Value()->DataBuffer<float>()[0], 1);
}

TEST(Comparison, ArraysAndValuesDifferOnlyBeyondTheTolerances) {
    const NDArrayView hundred(100.0F, {2}), more(101.0F, {2});
    EXPECT_FALSE(Internal::AreEqual(hundred, more, 0.009, 0.9));
    EXPECT_TRUE(Internal::AreEqual(hundred, more, 0.01, 0));
    EXPECT_TRUE(Internal::AreEqual(hundred, more, 0, 1));
    EXPECT_FALSE(Internal::AreEqual(hundred, NDArrayView(100.0, {2})));

    const ValuePtr ragged = Bench(DataType::Float).Padded({1}, {{1, 2}, {3}});
    const ValuePtr copy = ragged->DeepClone();
    copy->Data()->WritableDataBuffer<float>()[3] = 9;
    EXPECT_TRUE(Internal::AreEqual(*ragged, *copy));
    copy->Data()->WritableDataBuffer<float>()[2] = 9;
    EXPECT_FALSE(Internal::AreEqual(*ragged, *copy));
    EXPECT_FALSE(Internal::AreEquivalent(Exp(Sin(Pairs()))->RootFunction(), Exp(Cos(Pairs()))->RootFunction()));
}

}  // namespace
}  // namespace CNTK::test
