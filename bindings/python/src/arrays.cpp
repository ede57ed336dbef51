// NDArrayView and Value, to and from NumPy.
#include <nanobind/ndarray.h>

#include "bindings.h"

namespace CNTK::python {
namespace {

using Elements = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<const SparseIndexType, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr nb::dlpack::dtype kHalf = {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
constexpr std::pair<DataType, nb::dlpack::dtype> kElementTypes[] = {{DataType::Float, nb::dtype<float>()},
                                                                    {DataType::Double, nb::dtype<double>()},
                                                                    {DataType::Float16, kHalf},
                                                                    {DataType::Int8, nb::dtype<std::int8_t>()},
                                                                    {DataType::Int16, nb::dtype<std::int16_t>()},
                                                                    {DataType::Int32, nb::dtype<std::int32_t>()},
                                                                    {DataType::Int64, nb::dtype<std::int64_t>()},
                                                                    {DataType::UInt8, nb::dtype<std::uint8_t>()},
                                                                    {DataType::Bool, nb::dtype<bool>()}};

DataType TypeOf(const Elements& array) {
    for (const auto& [type, dtype] : kElementTypes)
        if (dtype == array.dtype()) return type;
    throw std::invalid_argument(
        "An array's elements must be float32, float64, float16, signed integers, uint8 or bool.");
}

// Returns `visit(T())` for the type of the elements.
template <typename Visit>
auto WithElementType(DataType type, const Visit& visit) {
    switch (type) {
        case DataType::Double: return visit(double{});
        case DataType::Float16: return visit(float16{});
        case DataType::Int8: return visit(std::int8_t{});
        case DataType::Int16: return visit(std::int16_t{});
        case DataType::Int32: return visit(std::int32_t{});
        case DataType::Int64: return visit(std::int64_t{});
        case DataType::UInt8: return visit(std::uint8_t{});
        case DataType::Bool: return visit(bool{});
        default: return visit(float{});
    }
}

nb::object AsNumPy(DataType type, const NDShape& shape, void* data, nb::handle owner) {
    const std::vector<size_t> sizes(shape.Dimensions().rbegin(), shape.Dimensions().rend());
    const auto* entry = std::ranges::find(kElementTypes, type, [](const auto& each) { return each.first; });
    // Without an owner, nanobind copies.
    return nb::ndarray<nb::numpy>(data, sizes.size(), sizes.data(), owner, nullptr, entry->second).cast();
}

// Gives away a dense view on the CPU that nothing else shares.
nb::object MoveToNumPy(const NDArrayViewPtr& view) {
    void* data =
        WithElementType(view->GetDataType(), [&]<typename T>(T) -> void* { return view->WritableDataBuffer<T>(); });
    return AsNumPy(view->GetDataType(), view->Shape(), data, NewHandle(view));
}

NDArrayViewPtr CopyOnCpu(const NDArrayView& view, StorageFormat format) {
    const WithoutGil scope;
    auto copy = std::make_shared<NDArrayView>(view.GetDataType(), format, view.Shape(), DeviceDescriptor::CPUDevice());
    copy->CopyFrom(view);
    return copy;
}

// Python's compressed rows are the library's compressed columns.
NDArrayViewPtr FromRows(const NDShape& shape, const Indices& starts, const Indices& columns, const Elements& values,
                        const DeviceDescriptor& device, bool readOnly) {
    if (shape.Rank() == 0 || starts.size() != shape.SubShape(1).TotalSize() + 1 || columns.size() != values.size())
        InvalidArgument("A CSR matrix of %zu rows, %zu indices and %zu values does not make the shape %S.",
                        starts.size() - 1, columns.size(), values.size(), shape.AsString().c_str());
    return std::make_shared<NDArrayView>(TypeOf(values), shape, starts.data(), columns.data(), values.data(),
                                         values.size(), device, readOnly);
}

nb::tuple ToRows(const NDArrayView& view) {
    const NDArrayViewPtr copy = CopyOnCpu(view, StorageFormat::SparseCSC);
    const size_t rows = view.Shape().SubShape(std::min<size_t>(view.Shape().Rank(), 1)).TotalSize();
    const auto indices = [](const SparseIndexType* data, size_t count) {
        return nb::ndarray<nb::numpy, SparseIndexType>(const_cast<SparseIndexType*>(data), {count}).cast();
    };
    return WithElementType(view.GetDataType(), [&]<typename T>(T) {
        const auto [values, starts, columns, count] = copy->SparseCSCDataBuffers<T>();
        return nb::make_tuple(AsNumPy(view.GetDataType(), {count}, const_cast<T*>(values), {}), indices(columns, count),
                              indices(starts, rows + 1));
    });
}

nb::object MaskOf(const Value& value) {
    const NDMaskPtr mask = value.Mask();
    return mask ? AsNumPy(DataType::Int8, mask->Shape(), const_cast<MaskKind*>(mask->DataBuffer()), {}) : nb::none();
}

ValuePtr FromSequences(const NDShape& sample, const nb::list& sequences, const std::vector<bool>& starts,
                       const DeviceDescriptor& device, bool readOnly) {
    std::vector<NDArrayViewPtr> views(sequences.size());
    for (size_t i = 0; i < views.size(); ++i)
        if (!Unwrap(HandleOf(sequences[i]), views[i])) views[i] = Borrow(sequences[i], /*readOnly=*/true);
    return Unlocked([&] { return Value::Create(sample, views, starts, device, readOnly, /*forceCopy=*/true); });
}

ValuePtr OneHot(DataType type, const NDShape& sample, const std::vector<std::vector<size_t>>& sequences,
                const DeviceDescriptor& device) {
    return WithElementType(type, [&]<typename T>(T) { return Value::Create<T>(sample, sequences, device); });
}

void BindViews(nb::module_ module) {
    module.def("borrow", Borrow)
        .def("from_rows", FromRows)
        .def("zeros", [](DataType type, const NDShape& shape,
                         const DeviceDescriptor& device) { return std::make_shared<NDArrayView>(type, shape, device); })
        .def("to_numpy", CopyToNumPy)
        .def("to_rows", ToRows)
        .def("shape", &NDArrayView::Shape)
        .def("data_type", &NDArrayView::GetDataType)
        .def("storage_format", &NDArrayView::GetStorageFormat)
        .def("device", &NDArrayView::Device)
        .def("is_read_only", &NDArrayView::IsReadOnly)
        .def("is_slice_view", &NDArrayView::IsSliceView)
        .def("text", &NDArrayView::AsString)
        .def("alias", &NDArrayView::Alias)
        .def("as_shape", &NDArrayView::AsShape)
        .def("slice_view", &NDArrayView::SliceView)
        .def("fill", nb::overload_cast<double>(&NDArrayView::SetValue), kReleasesGil)
        .def("copy_from", &NDArrayView::CopyFrom, kReleasesGil)
        .def("change_device", &NDArrayView::ChangeDevice)
        .def("clone", nb::overload_cast<const DeviceDescriptor&, bool>(&NDArrayView::DeepClone, nb::const_),
             kReleasesGil)
        .def("random_uniform",
             [](DataType type, const NDShape& shape, double low, double high, unsigned long seed,
                const DeviceDescriptor& device) {
                 return WithElementType(type, [&]<typename T>(T) {
                     return NDArrayView::RandomUniform<T>(shape, low, high, seed, device);
                 });
             })
        .def("are_equal",
             nb::overload_cast<const NDArrayView&, const NDArrayView&, double, double>(Internal::AreEqual));
}

void BindValues(nb::module_ module) {
    module.def("from_view", [](const NDArrayViewPtr& view) { return std::make_shared<Value>(view); })
        .def("from_sequences", FromSequences)
        .def("one_hot", OneHot, kReleasesGil)
        .def("data", &Value::Data)
        .def("mask", MaskOf)
        .def("masked_count", &Value::MaskedCount)
        .def("is_valid", &Value::IsValid)
        .def("text", &Value::AsString)
        .def("alias", &Value::Alias)
        .def("clone", nb::overload_cast<bool>(&Value::DeepClone, nb::const_), kReleasesGil)
        .def("copy_from", &Value::CopyFrom)
        .def("erase", &Value::Erase)
        .def("unpack",
             [](const Value& value, const Variable& variable) {
                 return value.UnpackVariableValue(variable, true, DeviceDescriptor::CPUDevice()).first;
             })
        .def("are_equal", nb::overload_cast<const Value&, const Value&, double, double>(Internal::AreEqual));
    module.attr("ONE_HOT_SKIP") = Value::OneHotSkip;
}

}  // namespace

NDArrayViewPtr Borrow(nb::handle array, bool readOnly) {
    Elements elements;
    if (!nb::try_cast(array, elements, /*convert=*/false)) throw nb::type_error("A contiguous NumPy array is needed.");
    std::vector<size_t> sizes(elements.ndim());
    std::reverse_copy(elements.shape_ptr(), elements.shape_ptr() + sizes.size(), sizes.begin());
    return std::make_shared<NDArrayView>(TypeOf(elements), sizes, const_cast<void*>(elements.data()), elements.nbytes(),
                                         Keep(array), readOnly);
}

nb::object CopyToNumPy(const NDArrayView& view) { return MoveToNumPy(CopyOnCpu(view, StorageFormat::Dense)); }

ValueMap Arguments(const nb::dict& given) {
    ValueMap arguments;
    for (const auto& [variable, data] : given) {
        ValuePtr& value = arguments[nb::cast<Variable>(variable)];
        // Another Value over the same data, since another thread may erase this one.
        value = PyObject_CheckBuffer(data.ptr()) != 0 ? std::make_shared<Value>(Borrow(data, /*readOnly=*/true))
                                                      : nb::cast<ValuePtr>(data)->Alias();
    }
    return arguments;
}

ValueMap Wanted(const std::vector<Variable>& variables) {
    ValueMap wanted;
    for (const Variable& variable : variables) wanted[variable] = nullptr;
    return wanted;
}

nb::list Results(const ValueMap& computed, const std::vector<Variable>& variables, bool asNumPy) {
    nb::list results;
    for (const Variable& variable : variables) {
        const ValuePtr& value = computed.at(variable);
        if (!asNumPy || !value || value->IsSparse() || variable.HasSequenceAxis())
            results.append(value);
        else
            results.append(value->Device().Type() == DeviceKind::CPU ? MoveToNumPy(value->Data())
                                                                     : CopyToNumPy(*value->Data()));
    }
    return results;
}

void BindArrays(nb::module_ module) {
    BindViews(module.def_submodule("view"));
    BindValues(module.def_submodule("value"));
}

}  // namespace CNTK::python
