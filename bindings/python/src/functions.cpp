// Function: looking at it, changing it, storing it and running it.
#include "bindings.h"

namespace CNTK::python {
namespace {

void BindLooking(nb::module_& module) {
    module.def("name", &Function::Name)
        .def("uid", &Function::Uid)
        .def("op_name", &Function::OpName)
        .def("identity", [](const Function& self) { return reinterpret_cast<std::uintptr_t>(&self); })
        .def("attributes", &Function::Attributes)
        .def("custom_attributes", [](const FunctionPtr& self) { return SharedDictionary{.function = self}; })
        .def("is_composite", &Function::IsComposite)
        .def("is_block", &Function::IsBlock)
        .def("root", &Function::RootFunction)
        .def("block_root", &Function::BlockRoot)
        .def("block_arguments", &Function::BlockArgumentsMapping)
        .def("inputs", &Function::Inputs)
        .def("arguments", &Function::Arguments)
        .def("parameters", &Function::Parameters)
        .def("constants", &Function::Constants)
        .def("placeholders", &Function::Placeholders)
        .def("outputs", &Function::Outputs)
        .def("output", &Function::Output);
}

void BindChanging(nb::module_& module) {
    using Replacements = const std::unordered_map<Variable, Variable>&;
    module.def("set_name", &Function::SetName)
        .def("set_attribute", &Function::SetAttribute)
        .def("reset_custom_attributes", &Function::ResetCustomAttributes)
        .def("replace_placeholders", &Function::ReplacePlaceholders)
        .def("replace_placeholder", &Function::ReplacePlaceholder)
        .def("clone", nb::overload_cast<ParameterCloningMethod, Replacements>(&Function::Clone, nb::const_))
        .def("clone_flattened", &Function::CloneFlattened);
}

void BindStoring(nb::module_& module) {
    module
        .def("save", nb::overload_cast<const std::wstring&, ModelFormat, bool>(&Function::Save, nb::const_),
             kReleasesGil)
        .def("save_legacy", Internal::SaveAsLegacyModel, kReleasesGil)
        .def("to_bytes",
             [](const Function& self) {
                 std::vector<unsigned char> bytes;
                 Unlocked([&] { self.Save(bytes); });
                 return nb::bytes(bytes.data(), bytes.size());
             })
        .def("load", nb::overload_cast<const std::wstring&, const DeviceDescriptor&, ModelFormat>(&Function::Load),
             kReleasesGil)
        .def("from_bytes",
             [](const nb::bytes& bytes, const DeviceDescriptor& device) {
                 const std::string_view contents(bytes.c_str(), bytes.size());
                 return Unlocked([&] { return Function::Load(contents.data(), contents.size(), device); });
             })
        .def("serialize", &Function::Serialize, kReleasesGil)
        .def("restore", &Function::Restore, kReleasesGil)
        .def("register_native", &Function::RegisterNativeUserFunction)
        .def("is_native_registered", Internal::IsNativeUserFunctionRegistered)
        .def("native", &Function::NativeUserFunction);
}

nb::tuple Forward(Function& self, const nb::dict& given, const std::vector<Variable>& outputs,
                  const std::vector<Variable>& retained, const DeviceDescriptor& device, bool asNumPy) {
    const ValueMap arguments = Arguments(given);
    ValueMap computed = Wanted(outputs);
    for (const Variable& root : retained) computed[root] = nullptr;
    const BackPropStatePtr state =
        Unlocked([&] { return self.Forward(arguments, computed, device, {retained.begin(), retained.end()}); });
    return nb::make_tuple(state, Results(computed, outputs, asNumPy));
}

nb::list Backward(Function& self, const BackPropStatePtr& state, const nb::dict& given,
                  const std::vector<Variable>& leaves, bool asNumPy) {
    const ValueMap roots = Arguments(given);
    ValueMap gradients = Wanted(leaves);
    Unlocked([&] { self.Backward(state, roots, gradients); });
    return Results(gradients, leaves, asNumPy);
}

nb::tuple Gradients(Function& self, const nb::dict& given, const Variable& root, const std::vector<Variable>& leaves,
                    const std::vector<Variable>& outputs, const DeviceDescriptor& device, bool asNumPy) {
    const ValueMap arguments = Arguments(given);
    ValueMap gradients = Wanted(leaves), computed = Wanted(outputs);
    Unlocked([&] { self.Gradients(arguments, root, gradients, computed, device); });
    return nb::make_tuple(Results(gradients, leaves, asNumPy), Results(computed, outputs, asNumPy));
}

}  // namespace

void BindFunctions(nb::module_ module) {
    BindLooking(module);
    BindChanging(module);
    BindStoring(module);
    module.def("forward", Forward).def("backward", Backward).def("gradients", Gradients);
}

}  // namespace CNTK::python
