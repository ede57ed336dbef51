#include "serialize/model/user_functions.h"

#include <memory>
#include <unordered_map>

#include "cntk/bindings.h"
#include "cntk/ops/structure.h"
#include "core/immortal.h"
#include "core/mutex.h"
#include "core/platform/shared_library.h"
#include "graph/function_state.h"
#include "graph/user_code.h"

namespace CNTK {

using namespace detail;

namespace {

constexpr const wchar_t* kIsNative = L"native";
constexpr const wchar_t* kState = L"user_defined_state";
constexpr RecordType kNativeState{L"NativeUserDefinedFunction", 1};

template <typename T>
class Registry {
public:
    /// Null if there is none.
    std::shared_ptr<T> Find(const std::wstring& opName) {
        const std::scoped_lock lock(m_mutex);
        return m_items.contains(opName) ? m_items.at(opName) : nullptr;
    }
    void Set(const std::wstring& opName, T item) {
        // The item that is replaced outlives the lock, since its destructor is the user's.
        auto swapped = std::make_shared<T>(std::move(item));
        const std::scoped_lock lock(m_mutex);
        m_items[opName].swap(swapped);
    }

private:
    Mutex m_mutex;
    std::unordered_map<std::wstring, std::shared_ptr<T>> m_items;
};

// There is one for all op names, registered under the empty one.
using Wrapper = Internal::UDFDeserializeCallbackWrapperPtr;

struct NativeFactory {
    using Create = Function* (*)(const Variable*, size_t, const Dictionary*, const wchar_t*);

    std::wstring module, symbol;
    Create create;
};

// A program may register things from its own static initializers, and load models while it exits.
template <typename T>
Registry<T>& Registered() {
    return detail::Immortal([] { return Registry<T>(); });
}

NativeFactory FactoryToRecord(const Function& function) {
    if (const auto factory = Registered<NativeFactory>().Find(function.OpName())) return *factory;
    Throw<std::logic_error>("{} cannot be saved: it must override ModuleName and DeserializeMethodName.",
                            Describe(function));
}

struct OriginAccess : Function {
    static bool Native(const Function& function) { return (function.*&OriginAccess::IsNative)(); }
    static std::wstring Module(const Function& function) { return (function.*&OriginAccess::ModuleName)(); }
    static std::wstring Method(const Function& function) { return (function.*&OriginAccess::DeserializeMethodName)(); }
};

Dictionary NativeState(const Function& function) {
    Dictionary state;
    state.Add(key::kVersion, kNativeState.version, key::kType, kNativeState.name, key::kOp, function.OpName());
    state[L"module"] = OriginAccess::Module(function);
    state[L"deserialize_method"] = OriginAccess::Method(function);
    state[kState] = function.Serialize();
    return state;
}

}  // namespace

Dictionary detail::UserFunctionEntries(const Function& function) {
    const UserCode scope;
    const bool isNative = OriginAccess::Native(function);
    Dictionary entries;
    entries.Add(kIsNative, isNative, kState, isNative ? NativeState(function) : function.Serialize());
    return entries;
}

FunctionPtr detail::ReadUserFunction(const Record& record, const std::vector<Variable>& operands) {
    // Those written in Python have other keys, and a callback can stand in for them too.
    const bool isNative = record.Has(kIsNative) && record.Get<bool>(kIsNative);
    const auto& opName = record.Inner(kState).Get<std::wstring>(isNative ? key::kOp : L"op_name");
    const auto& state = record.Inner(kState).Get<Dictionary>(isNative ? kState : L"state");
    const auto rebuild = [&](auto& callback, const Dictionary& saved) {
        const FunctionPtr function = CallUser([&, name = record.Name()] { return callback(operands, name, saved); });
        if (!function) Fail("the callback for '{}' returned null.", Utf8(opName));
        return AsComposite(function);
    };
    if (const UDFDeserializeCallbackPtr callback = Function::GetUDFDeserializeCallback(opName))
        return rebuild(*callback, state);
    if (const auto wrapper = Registered<Wrapper>().Find(L""); !isNative && wrapper && *wrapper)
        return rebuild(**wrapper, record.Get<Dictionary>(kState));
    if (!Registered<NativeFactory>().Find(opName))
        Fail("it is the user-defined Function '{}'. Call Function::RegisterUDFDeserializeCallback for it first.",
             Utf8(opName));
    return Function::NativeUserFunction(opName, operands, state, record.Name());
}

std::wstring Function::ModuleName() const { return FactoryToRecord(*this).module; }
std::wstring Function::DeserializeMethodName() const { return FactoryToRecord(*this).symbol; }

void Function::RegisterUDFDeserializeCallback(const std::wstring& opName, const UDFDeserializeCallback& callback) {
    if (!callback) Reject("RegisterUDFDeserializeCallback: the callback for '{}' is empty.", Utf8(opName));
    Registered<UDFDeserializeCallback>().Set(opName, callback);
}

UDFDeserializeCallbackPtr Function::GetUDFDeserializeCallback(const std::wstring& opName) {
    return Registered<UDFDeserializeCallback>().Find(opName);
}

void Internal::RegisterUDFDeserializeCallbackWrapper(Wrapper wrapper) {
    Registered<Wrapper>().Set(L"", std::move(wrapper));
}

bool Internal::IsNativeUserFunctionRegistered(const std::wstring& opName) {
    return Registered<NativeFactory>().Find(opName) != nullptr;
}

void Function::RegisterNativeUserFunction(const std::wstring& opName, const std::wstring& module,
                                          const std::wstring& factory) {
    if (Registered<NativeFactory>().Find(opName))
        Reject("RegisterNativeUserFunction: '{}' is registered already.", Utf8(opName));
    // The library stays open for good, since its Functions may outlive anything that could close it.
    void* symbol = WithContext([&] { return platform::LoadSymbol(Utf8(module), Utf8(factory)); },
                               [&] { return fmt::format("RegisterNativeUserFunction '{}'", Utf8(opName)); });
    Registered<NativeFactory>().Set(opName, {module, factory, reinterpret_cast<NativeFactory::Create>(symbol)});
}

FunctionPtr Function::NativeUserFunction(const std::wstring& opName, const std::vector<Variable>& operands,
                                         const Dictionary& attributes, const std::wstring& name) {
    const auto factory = Registered<NativeFactory>().Find(opName);
    if (!factory) Reject("NativeUserFunction: '{}' has not been given to RegisterNativeUserFunction.", Utf8(opName));
    const FunctionPtr function(
        CallUser([&] { return factory->create(operands.data(), operands.size(), &attributes, name.c_str()); }));
    if (!function) Fail("NativeUserFunction: the factory for '{}' returned null.", Utf8(opName));
    return AsComposite(function, name);
}

}  // namespace CNTK
