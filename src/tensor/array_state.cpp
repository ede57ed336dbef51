#include "tensor/array_state.h"

#include "core/data_type.h"

namespace CNTK::detail {

Storage& ArrayState::Writable() const {
    if (readOnly) Fail("NDArrayView {}: it is read-only, so it cannot be changed.", shape);
    storage->Touch();
    return *storage;
}

NDArrayViewPtr UninitializedArray(DataType type, const NDShape& shape, const DeviceDescriptor& device) {
    auto storage = std::make_shared<Storage>();
    storage->denseCount = shape.TotalSize();
    storage->owned.Reserve(std::max<size_t>(1, storage->denseCount * DataTypeSize(type)));
    storage->dense = storage->owned.Data();
    storage->version = NewVersion();
    return std::make_shared<NDArrayView>(ArrayState{type, StorageFormat::Dense, shape, device, std::move(storage)});
}

NDArrayViewPtr SparseArray(DataType type, StorageFormat format, const NDShape& shape, SparseEntries entries,
                           const DeviceDescriptor& device) {
    auto storage = std::make_shared<Storage>();
    storage->sparse = std::move(entries);
    return std::make_shared<NDArrayView>(ArrayState{type, format, shape, device, std::move(storage)});
}

NDArrayViewPtr InFormat(const NDArrayView& array, StorageFormat format) {
    if (array.GetStorageFormat() == format) return array.Alias();
    auto copy = std::make_shared<NDArrayView>(array.GetDataType(), format, array.Shape(), array.Device());
    copy->CopyFrom(array);
    return copy;
}

NDArrayViewPtr ConvertedArray(const NDArrayView& array, DataType type) {
    NDArrayViewPtr converted = UninitializedArray(type, array.Shape(), array.Device());
    ConvertElements(array.GetDataType(), InFormat(array, StorageFormat::Dense)->State().Dense(), type,
                    converted->State().WritableDense(), array.Shape().TotalSize());
    return converted;
}

std::vector<double> ToDoubles(const NDArrayView& array) {
    std::vector<double> numbers(array.Shape().TotalSize());
    ConvertElements(array.GetDataType(), InFormat(array, StorageFormat::Dense)->State().Dense(), DataType::Double,
                    numbers.data(), numbers.size());
    return numbers;
}

NDArrayViewPtr FromDoubles(std::span<const double> numbers, DataType type, const NDShape& shape,
                           const DeviceDescriptor& device) {
    return ConvertedArray(NDArrayView(shape, numbers.data(), numbers.size(), device), type);
}

}  // namespace CNTK::detail
