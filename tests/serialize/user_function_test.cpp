// User-defined Functions in files.
#include <dlfcn.h>

#include "fixtures.h"
#include "scale_function.h"

namespace CNTK::test {
namespace {

constexpr const wchar_t* kLibrary = L"" NATIVE_SCALE;

// Its files name a library that exists, and a factory that is in it.
class SavableScale final : public Scale {
    using Scale::Scale;
    std::wstring ModuleName() const override { return kLibrary; }
    std::wstring DeserializeMethodName() const override { return L"CreateScale"; }
};

Dictionary Factor(float factor) {
    Dictionary attributes;
    attributes[L"factor"] = factor;
    return attributes;
}

FunctionPtr Tripled(const std::wstring& opName, const Variable& operand) {
    return AsComposite(MakeSharedObject<SavableScale>(opName, std::vector{operand}, Factor(3), L"tripled"));
}

void Register(const std::wstring& opName) {
    Function::RegisterUDFDeserializeCallback(opName,
                                             [opName](const auto& operands, const auto& name, const auto& state) {
                                                 return MakeSharedObject<SavableScale>(opName, operands, state, name);
                                             });
}

bool LibraryIsOpen() { return dlopen(NATIVE_SCALE, RTLD_NOW | RTLD_NOLOAD) != nullptr; }

TEST(UserFunctions, ACallbackRebuildsThemEvenInALoop) {
    Register(L"Looped");
    const Variable x = Pairs(), previous = PlaceholderVariable({2}, x.DynamicAxes());
    const FunctionPtr state = Tripled(L"Looped", Plus(x, previous));
    const FunctionPtr loaded = Reloaded(state->ReplacePlaceholder(PastValue(state)));
    EXPECT_EQ(loaded->RootFunction()->Name(), L"tripled");
    ExpectNear(Outcome(loaded), {3, 6, 18, 30, 69, 108});
}

TEST(UserFunctions, ACallbackCanStandInForPython) {
    Dictionary model = Tripled(L"Any", Pairs())->Serialize(), python;
    python.Add(L"version", 1, L"module", L"layers", L"class", L"Doubler", L"op_name", L"FromPython", L"state",
               Factor(2));
    RecordWith(model, L"primitive_functions", L"name", L"tripled").Add(L"native", false, L"user_defined_state", python);
    Register(L"FromPython");
    ExpectNear(Outcome(Function::Deserialize(model)), {2, 4, 6, 8, 10, 12});
}

TEST(UserFunctions, SavingNeedsTheirOrigin) {
    const FunctionPtr model = AsComposite(MakeSharedObject<Scale>(L"Bare", std::vector{Pairs()}, Factor(3), L""));
    ExpectThrows([&] { BytesOf(model); }, {"override ModuleName"});
}

TEST(UserFunctions, OnlyTheProgramCanOpenALibrary) {
    const std::string bytes = BytesOf(Tripled(L"NativeScale", Pairs()));
    ExpectThrows([&] { FromBytes(bytes); }, {"'NativeScale'"});
    EXPECT_FALSE(LibraryIsOpen());

    EXPECT_THROW(Function::NativeUserFunction(L"NativeScale", {Pairs()}, Factor(2)), std::invalid_argument);
    EXPECT_THROW(Function::RegisterNativeUserFunction(L"NativeScale", L"./absent", L"CreateScale"), std::runtime_error);
    EXPECT_THROW(Function::RegisterNativeUserFunction(L"NativeScale", kLibrary, L"Absent"), std::runtime_error);
    Function::RegisterNativeUserFunction(L"NativeScale", kLibrary, L"CreateScale");
    EXPECT_THROW(Function::RegisterNativeUserFunction(L"NativeScale", kLibrary, L"CreateScale"), std::invalid_argument);
    EXPECT_TRUE(LibraryIsOpen());

    ExpectNear(Outcome(FromBytes(bytes)), {3, 6, 9, 12, 15, 18});
    const FunctionPtr doubled = Function::NativeUserFunction(L"NativeScale", {Pairs()}, Factor(2));
    ExpectNear(Outcome(Reloaded(doubled)), {2, 4, 6, 8, 10, 12});
}

}  // namespace
}  // namespace CNTK::test
