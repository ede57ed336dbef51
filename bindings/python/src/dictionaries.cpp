// Dictionary and DictionaryValue. Nested ones are converted a level at a time, by the package.
#include "bindings.h"

namespace CNTK::python {
namespace {

nb::object Contents(const DictionaryValue& value) {
    using Type = DictionaryValue::Type;
    switch (value.ValueType()) {
        case Type::Bool: return nb::cast(value.Value<bool>());
        case Type::Int: return nb::cast(value.Value<int>());
        case Type::SizeT: return nb::cast(value.Value<size_t>());
        case Type::Float: return nb::cast(value.Value<float>());
        case Type::Double: return nb::cast(value.Value<double>());
        case Type::String: return nb::cast(value.Value<std::wstring>());
        case Type::NDShape: return nb::cast(value.Value<NDShape>());
        case Type::Axis: return nb::cast(value.Value<Axis>());
        case Type::Vector: return nb::cast(value.Value<std::vector<DictionaryValue>>());
        case Type::Dictionary: return nb::cast(value.Value<Dictionary>());
        case Type::NDArrayView: return CopyToNumPy(value.Value<NDArrayView>());
        case Type::TrainingParameterSchedule: return nb::cast(value.Value<LearningRateSchedule>());
        case Type::None: break;
    }
    return nb::none();
}

template <typename T>
DictionaryValue Holding(T contents) {
    return DictionaryValue(contents);
}

}  // namespace

void BindDictionaries(nb::module_ module) {
    module.def("none", [] { return DictionaryValue(); })
        .def("of_bool", Holding<bool>)
        .def("of_int", Holding<int>)
        .def("of_size", Holding<size_t>)
        .def("of_float", Holding<double>)
        .def("of_text", Holding<const std::wstring&>)
        .def("of_axis", Holding<const Axis&>)
        .def("of_list", Holding<const std::vector<DictionaryValue>&>)
        .def("of_dictionary", Holding<const Dictionary&>)
        .def("of_view", Holding<const NDArrayView&>)
        .def("of_schedule", Holding<const LearningRateSchedule&>)
        .def("contents", Contents)
        .def("values_equal", [](const DictionaryValue& a, const DictionaryValue& b) { return a == b; })
        .def("save_value", &DictionaryValue::Save, kReleasesGil)
        .def("load_value", &DictionaryValue::Load, kReleasesGil);

    module.def("empty", [] { return Dictionary(); })
        .def("keys", [](const SharedDictionary& self) { return self.Get().Keys(); })
        .def("get",
             [](const SharedDictionary& self, const std::wstring& key) {
                 if (!self.Get().Contains(key)) {
                     PyErr_SetObject(PyExc_KeyError, nb::cast(key).ptr());
                     throw nb::python_error();
                 }
                 return self.Get()[key];
             })
        .def("set", [](const SharedDictionary& self, const std::wstring& key,
                       const DictionaryValue& value) { self.Get()[key] = value; })
        .def("add", [](const SharedDictionary& self, const Dictionary& other) { self.Get().Add(other); })
        .def("equal", [](const SharedDictionary& a, const SharedDictionary& b) { return a.Get() == b.Get(); })
        .def("save", [](const Dictionary& copy, const std::wstring& path) { Unlocked([&] { copy.Save(path); }); })
        .def("load", &Dictionary::Load, kReleasesGil);
}

}  // namespace CNTK::python
