// Variables, Functions, user-defined Functions, and the rest of namespace Internal.
#include <fstream>

#include "api/api.h"

namespace api {
namespace {

TEST(Api, VariablesAndInitializers) {
    const Variable x = InputVariable({2}, true, kFloat, true, L"x"), y = Negate(x);
    EXPECT_ALL(x.IsInput(), x.IsSparse(), x.NeedsGradient(), x.HasBatchAxis(), x.HasSequenceAxis(), x.Name() == L"x",
               x.DynamicAxes().size() == 2, x.Uid().find(VariableKindName(x.Kind())) == 0, !x.AsString().empty(),
               y.IsOutput(), y.Owner() != nullptr, !Variable().IsInitialized(), PlaceholderVariable().IsPlaceholder());

    const ParameterInitializer initializers[] = {
        ConstantInitializer(0.5),
        UniformInitializer(1),
        NormalInitializer(1),
        XavierInitializer(),
        GlorotUniformInitializer(),
        GlorotNormalInitializer(DefaultParamInitScale, DefaultParamInitOutputRank, DefaultParamInitFilterRank),
        HeUniformInitializer(1, SentinelValueForInferParamInitRank),
        HeNormalInitializer(),
        BilinearInitializer(2, 2),
        TruncatedNormalInitializer(1, SentinelValueForAutoSelectRandomSeed),
        RandomInitializerWithRank(XavierInitializer(), 1, 0)};
    for (const ParameterInitializer& initializer : initializers)
        EXPECT_NE(FloatsOf(Parameter({2, 2, 1, 1}, kFloat, initializer).Value()), Floats(4, 0));

    Parameter weights({1}, 2.0F);
    const size_t before = weights.CurrentValueTimeStamp();
    weights.SetValue(ArrayOf({3}));
    weights.RecordValueUpdate();
    EXPECT_ALL(weights.IsParameter(), weights.CurrentValueTimeStamp() > before,
               weights.GetValue()->AsScalar<float>() == 3,
               Constant::Scalar(1.0F).CloneAs(DataType::Double).IsConstant());
}

TEST(Api, Functions) {
    const Folder folder;
    const Variable x = InputVariable({1}, kFloat, L"x"), inner = PlaceholderVariable();
    const Parameter w({1}, 3.0F);
    const FunctionPtr block = AsBlock(ElementTimes(inner, w, L"product"), {{inner, x}}, L"Scale");
    const FunctionPtr f = Plus(PlaceholderVariable(), Constant::Scalar(1.0F))->ReplacePlaceholder(block);
    f->SetName(L"f");
    f->RootFunction()->GetCustomAttributes()[L"note"] = 1;
    f->RootFunction()->ResetCustomAttributes();
    Dropout(x, 0.5)->SetAttribute(L"dropoutRate", 0.25);
    size_t nodes = 0;
    f->PreorderTraverse([&](const FunctionPtr&) { ++nodes; }, true);
    EXPECT_ALL(nodes == 3, f->IsComposite(), f->RootFunction()->IsPrimitive(), block->RootFunction()->IsBlock(),
               block->RootFunction()->BlockRoot() == f->FindByName(L"product", true),
               f->FindAllWithName(L"product").empty(), block->RootFunction()->BlockArgumentsMapping()[0].second == x,
               f->Inputs().size() == 3, f->Parameters()[0] == w, f->Constants().size() == 1, f->Placeholders().empty(),
               f->Outputs()[0] == f->Output(), f->Name() == L"f", !f->Uid().empty(), !f->AsString().empty(),
               f->Attributes().Size() == 0, Function::MaxNumOutputs == 64);

    const ValueMap arguments = {{x, Value::CreateBatch({1}, Floats{2}, kCpu)}};
    ValueMap outputs = {{f->Output(), nullptr}}, gradients = {{w, nullptr}};
    const BackPropStatePtr state = f->Forward(arguments, outputs, kCpu, {f->Output()});
    f->Backward(state, outputs, gradients);
    EXPECT_ALL(gradients[w]->AsScalar<float>() == 14, state->Function() == f, state->Device() == kCpu);
    f->Gradients(arguments, gradients, kCpu);
    EXPECT_EQ(gradients[w]->AsScalar<float>(), 2);

    f->Save(folder / "model", ModelFormat::CNTKv2);
    f->Restore(folder / "model");
    for (const FunctionPtr& copy : {Function::Load(folder / "model"), Function::Deserialize(f->Serialize()),
                                    f->Clone(ParameterCloningMethod::Freeze), f->CloneFlattened()})
        EXPECT_EQ(api::Run(copy, {2}), Floats{7});
    EXPECT_TRUE(Internal::AreEquivalent(f, Function::Load(folder / "model")));
    EXPECT_THROW(Internal::SaveAsLegacyModel(f, folder / "old"), std::logic_error);
}

// Passes its operand on.
class Echo final : public Function {
public:
    explicit Echo(const Variable& operand) : Function({operand}, L"echo") {}

    using Function::IsArgument;
    using Function::PreorderTraverseFunctions;
    using Function::RawOutputs;
    using Function::ValidateOrUpdateOutput;
    static void Reload(Function& function, const Dictionary& model) { (function.*&Echo::RestoreFromCheckpoint)(model); }
    size_t CurrentVersion() const override { return 1; }

    size_t replacedCount = 0;

private:
    void InferOutputs(std::vector<Variable>& outputs) override {
        outputs.push_back(OutputVariable(Inputs()[0].Shape(), Inputs()[0].GetDataType(), Inputs()[0].DynamicAxes()));
    }
    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, ValueMap& outputs, const DeviceDescriptor& device,
                             const std::unordered_set<Variable>&) override {
        outputs[Output()] = operands[0];
        const auto state = MakeSharedObject<BackPropState>(shared_from_this(), device, outputs);
        EXPECT_EQ(state->SavedForwardPropValues().size(), 1);
        return state;
    }
    void OnPlaceholdersReplaced(const std::unordered_map<Variable, Variable>&,
                                std::unordered_set<Variable>& replaced) override {
        replacedCount += replaced.size();
    }
    std::wstring ModuleName() const override { return L""; }
    std::wstring DeserializeMethodName() const override { return L""; }
};

TEST(Api, ProtectedMembersOfFunction) {
    const Variable hole = PlaceholderVariable();
    const Parameter w({1}, 3.0F);
    const auto echo = MakeSharedObject<Echo>(hole);
    const FunctionPtr scaled = ElementTimes(w, InputVariable({1}, kFloat));
    const FunctionPtr f = AsComposite(echo)->ReplacePlaceholders({{hole, scaled}});
    const Dictionary saved = scaled->Serialize();
    w.Value()->SetValue(0.0F);
    Echo::Reload(*scaled, saved);
    std::unordered_set<FunctionPtr> visited = {scaled->RootFunction()};
    std::vector<std::wstring> opNames;
    Echo::PreorderTraverseFunctions(f, visited, [&](const FunctionPtr& node) { opNames.push_back(node->OpName()); });
    const Variable open = OutputVariable({NDShape::InferredDimension}, kFloat, {}),
                   two = OutputVariable({2}, kFloat, {});
    EXPECT_ALL(api::Run(f, {2}) == Floats{6}, echo->replacedCount == 1, echo->RawOutputs().size() == 1,
               visited.size() == 2, opNames == std::vector<std::wstring>{L"UserFunction"}, Echo::IsArgument(hole),
               !Echo::IsArgument(w), Echo::ValidateOrUpdateOutput(open, two, false),
               !Echo::ValidateOrUpdateOutput(open, two, false));
    EXPECT_THROW(Echo::ValidateOrUpdateOutput(open, OutputVariable({3}, kFloat, {}), false), std::invalid_argument);
}

struct Rebuilder final : Internal::UDFDeserializeCallbackWrapper {
    FunctionPtr operator()(const std::vector<Variable>& operands, const std::wstring&,
                           const Dictionary&) const override {
        return Negate(operands[0]);
    }
};

TEST(Api, RegistrationOfUserFunctions) {
    Function::RegisterUDFDeserializeCallback(L"Nothing", UDFDeserializeCallback(NoOp));
    const UDFDeserializeCallbackPtr callback = Function::GetUDFDeserializeCallback(L"Nothing");
    EXPECT_ALL((*callback)({}, L"", Dictionary()) == nullptr, !Internal::IsNativeUserFunctionRegistered(L"Absent"));
    EXPECT_THROW(Function::RegisterNativeUserFunction(L"Absent", Folder() / "absent", L"Create"), std::runtime_error);
    EXPECT_THROW(Function::NativeUserFunction(L"Absent", {}, Dictionary()), std::invalid_argument);

    // As Python's binding would have saved it.
    Dictionary model = AsComposite(MakeSharedObject<Echo>(InputVariable({1}, kFloat)))->Serialize();
    Dictionary& record = model[L"primitive_functions"].Value<std::vector<DictionaryValue>>()[0].Value<Dictionary>();
    record[L"native"] = false;
    record[L"user_defined_state"].Value<Dictionary>().Add(L"op_name", L"Python", L"state", Dictionary());
    EXPECT_THROW(Function::Deserialize(model), std::runtime_error);
    Internal::RegisterUDFDeserializeCallbackWrapper(Internal::UDFDeserializeCallbackWrapperPtr(new Rebuilder));
    EXPECT_EQ(api::Run(Function::Deserialize(model), {2}), Floats{-2});
    Internal::RegisterUDFDeserializeCallbackWrapper(nullptr);
}

TEST(Api, SeedsAndIds) {
    using namespace Internal;
    SetFixedRandomSeed(7);
    EXPECT_ALL(IsRandomSeedFixed(), GenerateRandomSeed() == 7, GetRandomSeed() == 7);
    ResetRandomSeed();
    EXPECT_ALL(!IsRandomSeedFixed(), NewUniqueId() != NewUniqueId(),
               GenerateUid(VariableKind::Input) != GenerateUid(L"Input"));
}

// The number of switches that fail. They cannot be undone, so this runs in a process of its own.
int ThrowOneWaySwitches() {
    using namespace Internal;
    ForceDeterministicAlgorithms();
    EnableReversingTensorShapesInErrorMessages();
    AlwaysAllowSettingDefaultDevice();
    AllowRenamingFunctions();
    EnableSynchronousGPUKernelExecution();
    SetAutomaticUnpackingOfPackedValues(true);
    PrintBuiltInfo();
    const FunctionPtr f = Negate(InputVariable({1}, kFloat), L"old");
    f->SetName(L"new");
    EXPECT_ALL(ShouldForceDeterministicAlgorithms(), IsReversingTensorShapesInErrorMessagesEnabled(),
               IsSettingDefaultDeviceAlwaysAllowed(), IsRenamingFunctionsAllowed(),
               IsSynchronousGPUKernelExecutionEnabled(), IsAutomaticUnpackingOfPackedValuesDisabled(),
               NDShape({1, 2}).AsString() == L"[2 x 1]", f->Name() == L"new",
               InputVariable({1, 2}, kFloat, L"x").AsString() == L"Input('x', [#, *], [2 x 1])");
    return testing::Test::HasFailure() ? 1 : 0;
}

TEST(Api, Switches) {
    using namespace Internal;
    testing::FLAGS_gtest_death_test_style = "threadsafe";
    EXPECT_EXIT(std::exit(ThrowOneWaySwitches()), testing::ExitedWithCode(0), "libcntkcore");
    DisableForwardValuesSharing();
    SetComputationNetworkTraceLevel(2);
    EXPECT_ALL(!GetCompilerOptions().shareBuffers, GetCompilerOptions().printPrograms,
               GetComputationNetworkTraceLevel() == 2);
    EnableForwardValuesSharing();
    SetComputationNetworkTraceLevel(0);
    for (const auto idle : {EnableGradientAccumulationOptimization, DisableGradientAccumulationOptimization,
                            EnableCPUEvalOptimization, DisableCPUEvalOptimization})
        idle();
    SetGPUMemoryAllocationTraceLevel(1);
    SetMathLibTraceLevel(1);
    EXPECT_ALL(GetCompilerOptions().shareBuffers, !GetCompilerOptions().printPrograms);
}

TEST(Api, TheProfilerCountsOnlyWhileEnabled) {
    using namespace Internal;
    const Folder folder;
    const Variable x = InputVariable({1}, kFloat);
    StartProfiler(folder / "profile", false, DefaultProfilerBufferSize);
    api::Run(Exp(x, L"before"), {1});
    EnableProfiler();
    api::Run(Exp(x, L"during"), {1});
    DisableProfiler();
    api::Run(Exp(x, L"after"), {1});
    StopProfiler();
    std::string report;
    std::getline(std::ifstream(folder.Narrow("profile/kernels.txt")), report, '\0');
    EXPECT_ALL(report.find("during") != report.npos, report.find("before") == report.npos,
               report.find("after") == report.npos);

    const FunctionPtr timed = Exp(x, L"timed");
    EnableNodeTiming();
    api::Run(timed, {1});
    DisableNodeTimeing();
    testing::internal::CaptureStderr();
    timed->PrintNodeTiming();
    EXPECT_NE(testing::internal::GetCapturedStderr().find("timed"), report.npos);
}

}  // namespace
}  // namespace api
