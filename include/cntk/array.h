// NDArrayView.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "cntk/data_type.h"
#include "cntk/device.h"
#include "cntk/settings.h"
#include "cntk/shape.h"

namespace CNTK {
namespace detail {

struct ArrayState;

template <typename T>
struct IsContainer : std::false_type {};
template <typename T, typename Allocator>
struct IsContainer<std::vector<T, Allocator>> : std::true_type {};
template <typename T, size_t Size>
struct IsContainer<std::array<T, Size>> : std::true_type {};

template <typename T>
using IfContainer = std::enable_if_t<IsContainer<T>::value>;
template <typename T>
using IfElement = std::enable_if_t<std::is_arithmetic<T>::value || std::is_same<T, float16>::value>;

}  // namespace detail

/// An array of numbers, dense or sparse, in memory that it owns, shares with other views, or borrows.
class CNTK_API NDArrayView final : public ReferenceCount, public std::enable_shared_from_this<NDArrayView> {
public:
    /// Borrows `bytes` bytes at `data`, which must outlive the view and its aliases.
    NDArrayView(DataType type, const NDShape& shape, void* data, size_t bytes, const DeviceDescriptor& device,
                bool readOnly = false);
    /// Borrows memory on the CPU, and holds `owner` for as long as any view shows it. The last of them may go on any
    /// thread, so the owner's destructor must not call the library, nor wait for a thread that does.
    NDArrayView(DataType type, const NDShape& shape, void* data, size_t bytes, std::shared_ptr<const void> owner,
                bool readOnly = false);
    /// Borrows memory for reading.
    NDArrayView(DataType type, const NDShape& shape, const void* data, size_t bytes, const DeviceDescriptor& device)
        : NDArrayView(type, shape, const_cast<void*>(data), bytes, device, true) {}
    /// Borrows `count` elements.
    template <typename T>
    NDArrayView(const NDShape& shape, T* data, size_t count, const DeviceDescriptor& device, bool readOnly = false)
        : NDArrayView(AsDataType<T>(), shape, static_cast<void*>(data), count * sizeof(T), device, readOnly) {}
    /// Borrows `count` elements for reading.
    template <typename T>
    NDArrayView(const NDShape& shape, const T* data, size_t count, const DeviceDescriptor& device)
        : NDArrayView(AsDataType<T>(), shape, static_cast<const void*>(data), count * sizeof(T), device) {}
    /// Borrows the start of a `std::vector` or `std::array`.
    template <typename Container, typename = detail::IfContainer<Container>>
    NDArrayView(const NDShape& shape, Container& elements, bool readOnly = false)
        : NDArrayView(shape, elements.data(), elements.size(), DeviceDescriptor::CPUDevice(), readOnly) {}
    /// Borrows, for reading, a `std::vector` or `std::array` of exactly the shape's size.
    template <typename Container, typename = detail::IfContainer<Container>>
    NDArrayView(const NDShape& shape, const Container& elements)
        : NDArrayView(shape, elements.data(), elements.size(), DeviceDescriptor::CPUDevice()) {
        if (elements.size() != shape.TotalSize())
            InvalidArgument("NDArrayView: %zu elements do not make the shape %S.", elements.size(),
                            shape.AsString().c_str());
    }

    /// Copies compressed sparse columns. `columnStarts` has one entry more than there are columns.
    NDArrayView(DataType type, const NDShape& shape, const SparseIndexType* columnStarts,
                const SparseIndexType* rowIndices, const void* values, size_t nonZeroCount,
                const DeviceDescriptor& device, bool readOnly = false);
    template <typename T>
    NDArrayView(const NDShape& shape, const SparseIndexType* columnStarts, const SparseIndexType* rowIndices,
                const T* values, size_t nonZeroCount, const DeviceDescriptor& device, bool readOnly = false)
        : NDArrayView(AsDataType<T>(), shape, columnStarts, rowIndices, values, nonZeroCount, device, readOnly) {}

    /// Allocates zeros.
    NDArrayView(DataType type, StorageFormat format, const NDShape& shape, const DeviceDescriptor& device);
    NDArrayView(DataType type, const NDShape& shape, const DeviceDescriptor& device)
        : NDArrayView(type, StorageFormat::Dense, shape, device) {}
    /// Allocates and fills.
    explicit NDArrayView(double fill, DataType type = DataType::Float, const NDShape& shape = {1},
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(), bool readOnly = false);
    /// Allocates elements of type `T`, and fills them.
    template <typename T, typename = detail::IfElement<T>>
    explicit NDArrayView(const T& fill, const NDShape& shape = {1},
                         const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(), bool readOnly = false)
        : NDArrayView(static_cast<double>(fill), AsDataType<T>(), shape, device, readOnly) {}

    ~NDArrayView() override;

    DeviceDescriptor Device() const;
    DataType GetDataType() const;
    StorageFormat GetStorageFormat() const;
    const NDShape& Shape() const;
    bool IsSparse() const { return IsSparseStorageFormat(GetStorageFormat()); }
    bool IsReadOnly() const;
    /// Whether this view shows only part of its storage.
    bool IsSliceView() const;

    /// The elements of a dense view. `T` must be their type.
    template <typename T>
    const T* DataBuffer() const {
        return static_cast<const T*>(Elements(AsDataType<T>()));
    }
    /// The same, for writing. The pointer may be kept and written through at any time, so from now on the library
    /// keeps nothing that it derives from these elements, such as packed weights. CopyFrom has no such cost.
    template <typename T>
    T* WritableDataBuffer() {
        return static_cast<T*>(WritableElements(AsDataType<T>()));
    }
    /// The values, column starts, row indices and number of non-zeros of a SparseCSC view.
    template <typename T>
    std::tuple<const T*, const SparseIndexType*, const SparseIndexType*, size_t> SparseCSCDataBuffers() const {
        const SparseParts parts = Parts(AsDataType<T>(), StorageFormat::SparseCSC);
        return std::make_tuple(static_cast<const T*>(parts.values), parts.perColumn, parts.perEntry, parts.entries);
    }
    /// The values, each block's column, each column's block (-1 for none), and the numbers of blocks, rows and
    /// columns of a SparseBlockCol view.
    template <typename T>
    std::tuple<const void*, const SparseIndexType*, const SparseIndexType*, size_t, size_t, size_t>
    SparseBlockColumnDataBuffers() const {
        const SparseParts parts = Parts(AsDataType<T>(), StorageFormat::SparseBlockCol);
        return std::make_tuple(parts.values, parts.perEntry, parts.perColumn, parts.entries, parts.rows, parts.columns);
    }
    /// Gives a SparseBlockCol view `blockCount` blocks, placed by `columnToBlock`. Columns new to it are zero.
    /// The last argument chose between two methods in CNTK, and makes no difference.
    void AdjustSparseBlockColumn(const SparseIndexType* columnToBlock, size_t blockCount, bool useBlockToColumn);

    /// Fills the view. A sparse view takes only zero.
    void SetValue(double value);
    void SetValue(float value) { SetValue(static_cast<double>(value)); }
    void SetValue(float16 value) { SetValue(static_cast<double>(static_cast<float>(value))); }
    void SetValue(std::int8_t value) { SetValue(static_cast<double>(value)); }
    void SetValue(std::int16_t value) { SetValue(static_cast<double>(value)); }

    /// A copy with storage of its own. The last form keeps the read-only flag.
    NDArrayViewPtr DeepClone(const DeviceDescriptor& device, bool readOnly = false) const;
    NDArrayViewPtr DeepClone(bool readOnly) const { return DeepClone(Device(), readOnly); }
    NDArrayViewPtr DeepClone() const { return DeepClone(IsReadOnly()); }
    /// Another view of the same storage. An alias of a read-only view is read-only.
    NDArrayViewPtr Alias(bool readOnly = false) const;
    /// The same storage under another shape of equal size.
    NDArrayViewPtr AsShape(const NDShape& shape) const;
    /// A contiguous part of the same storage. An inferred extent runs to the end; axes past `extent` are dropped.
    /// A slice of a SparseCSC view takes whole columns, and is a copy.
    NDArrayViewPtr SliceView(const std::vector<size_t>& offset, const std::vector<size_t>& extent,
                             bool readOnly = false) const;

    /// Copies the elements of a view of this shape and type, in any format.
    void CopyFrom(const NDArrayView& source);
    /// Moves the elements to a device.
    void ChangeDevice(const DeviceDescriptor& device);

    /// Normally distributed numbers: the same ones as CNTK draws on the CPU from that seed.
    template <typename T>
    static NDArrayViewPtr RandomNormal(const NDShape& shape, double mean, double deviation,
                                       unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                       const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice()) {
        return DrawNormal(AsDataType<T>(), shape, mean, deviation, seed, device);
    }
    /// Uniformly distributed numbers: the same ones as CNTK draws on the CPU from that seed.
    template <typename T>
    static NDArrayViewPtr RandomUniform(const NDShape& shape, double low, double high,
                                        unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice()) {
        return DrawUniform(AsDataType<T>(), shape, low, high, seed, device);
    }

    /// The only element, converted to `T`. Throws if there are more or fewer.
    template <typename T>
    T AsScalar() const {
        return static_cast<T>(OnlyElement());
    }
    std::wstring AsString() const;

    /// For the library's own use.
    explicit NDArrayView(detail::ArrayState state);
    const detail::ArrayState& State() const { return *m_state; }

private:
    struct SparseParts {
        const void* values;
        const SparseIndexType* perEntry;
        const SparseIndexType* perColumn;
        size_t entries, rows, columns;
    };

    const void* Elements(DataType type) const;
    void* WritableElements(DataType type);
    SparseParts Parts(DataType type, StorageFormat format) const;
    double OnlyElement() const;
    static NDArrayViewPtr DrawNormal(DataType type, const NDShape& shape, double mean, double deviation,
                                     unsigned long seed, const DeviceDescriptor& device);
    static NDArrayViewPtr DrawUniform(DataType type, const NDShape& shape, double low, double high, unsigned long seed,
                                      const DeviceDescriptor& device);

    std::unique_ptr<detail::ArrayState> m_state;
};

}  // namespace CNTK
