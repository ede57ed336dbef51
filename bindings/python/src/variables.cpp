// Axes, initializers and Variables.
#include "bindings.h"

namespace CNTK::python {
namespace {

void BindAxes(nb::module_ module) {
    module.def("static", [](int index) { return Axis(index); })
        .def("dynamic", [](const std::wstring& name, bool ordered) { return Axis(name, ordered); })
        .def("unique", &Axis::NewUniqueDynamicAxis)
        .def("batch", &Axis::DefaultBatchAxis)
        .def("sequence", &Axis::DefaultDynamicAxis)
        .def("operand_sequence", &Axis::OperandSequenceAxis)
        .def("all", &Axis::AllAxes)
        .def("all_static", &Axis::AllStaticAxes)
        .def("end_static", &Axis::EndStaticAxis)
        .def("unknown", &Axis::UnknownDynamicAxes)
        .def("name", &Axis::Name)
        .def("index", &Axis::StaticAxisIndex)
        .def("is_static", &Axis::IsStaticAxis)
        .def("is_dynamic", &Axis::IsDynamicAxis)
        .def("is_ordered", &Axis::IsOrdered)
        .def("equal", [](const Axis& a, const Axis& b) { return a == b; });
}

void BindInitializers(nb::module_ module) {
    module.def("constant", ConstantInitializer)
        .def("uniform", UniformInitializer)
        .def("truncated_normal", TruncatedNormalInitializer)
        .def("normal", NormalInitializer)
        .def("xavier", XavierInitializer)
        .def("glorot_uniform", GlorotUniformInitializer)
        .def("glorot_normal", GlorotNormalInitializer)
        .def("he_uniform", HeUniformInitializer)
        .def("he_normal", HeNormalInitializer)
        .def("bilinear", BilinearInitializer)
        .def("with_rank", RandomInitializerWithRank);
}

void BindNewVariables(nb::module_& module) {
    using Name = const std::wstring&;
    using Axes = const std::vector<Axis>&;
    module.def("input", nb::overload_cast<const NDShape&, bool, DataType, bool, Name, Axes>(InputVariable))
        .def("placeholder", nb::overload_cast<const NDShape&, DataType, Name, Axes>(PlaceholderVariable))
        .def("output", nb::overload_cast<const NDShape&, DataType, Axes, bool, Name>(OutputVariable))
        .def("parameter",
             [](const NDShape& shape, DataType type, const Dictionary& initializer, const DeviceDescriptor& device,
                Name name) { return Parameter(shape, type, initializer, device, name); })
        .def("parameter_of", [](const NDArrayViewPtr& value, Name name) { return Parameter(value, name); })
        .def("constant", [](const NDShape& shape, DataType type, double fill, const DeviceDescriptor& device,
                            Name name) { return Constant(shape, type, fill, device, name); })
        .def("constant_of", [](const NDArrayViewPtr& value, Name name) { return Constant(value, name); });
}

void SetStoredValue(const Variable& variable, const NDArrayViewPtr& value) {
    variable.IsParameter() ? Parameter(variable).SetValue(value) : Constant(variable).SetValue(value);
}

}  // namespace

void BindVariables(nb::module_ module) {
    BindAxes(module.def_submodule("axis"));
    BindInitializers(module.def_submodule("initializer"));

    nb::module_ variable = module.def_submodule("variable");
    BindNewVariables(variable);
    variable.def("shape", &Variable::Shape)
        .def("dynamic_axes", &Variable::DynamicAxes)
        .def("dimension_names", DimensionNames)
        .def("with_dimension_names", WithDimensionNames)
        .def("kind", &Variable::Kind)
        .def("data_type", &Variable::GetDataType)
        .def("name", &Variable::Name)
        .def("uid", &Variable::Uid)
        .def("text", &Variable::AsString)
        .def("identity", &Variable::GetHashValue)
        .def("is_sparse", &Variable::IsSparse)
        .def("needs_gradient", &Variable::NeedsGradient)
        .def("has_batch_axis", &Variable::HasBatchAxis)
        .def("has_sequence_axis", &Variable::HasSequenceAxis)
        .def("owner", &Variable::Owner)
        .def("time_stamp", &Variable::CurrentValueTimeStamp)
        .def("value", &Variable::GetValue, kReleasesGil)
        .def("set_value", SetStoredValue, kReleasesGil);
}

}  // namespace CNTK::python
