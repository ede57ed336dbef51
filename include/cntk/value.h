// Value.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cntk/array.h"
#include "cntk/mask.h"

namespace CNTK {

/// What a variable holds for one minibatch: an array shaped [sample x steps x sequences], and perhaps a mask over its
/// last axes. Without a mask every sequence has full length and begins here.
///
/// The factories copy their data. `starts` has a flag per sequence, false for one that continues the previous
/// minibatch's; empty means that all begin here. One-hot data gives a SparseCSC Value.
class CNTK_API Value : public ReferenceCount, public std::enable_shared_from_this<Value> {
public:
    /// As a one-hot index, stands for the zero vector.
    static const size_t OneHotSkip;

    explicit Value(const NDArrayViewPtr& data) : Value(data, nullptr) {}
    /// The mask may be null.
    Value(const NDArrayViewPtr& data, const NDMaskPtr& mask);

    /// From one view per sequence, each shaped [sample x steps], all dense or all SparseCSC. Unless a copy is forced,
    /// a single sequence is shared.
    static ValuePtr Create(const NDShape& sample, const std::vector<NDArrayViewPtr>& sequences,
                           const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly,
                           bool forceCopy);
    static ValuePtr Create(const NDShape& sample, const std::vector<NDArrayViewPtr>& sequences,
                           const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly = false) {
        return Create(sample, sequences, starts, device, readOnly, false);
    }
    static ValuePtr Create(const NDShape& sample, const std::vector<NDArrayViewPtr>& sequences,
                           const DeviceDescriptor& device, bool readOnly = false) {
        return Create(sample, sequences, {}, device, readOnly);
    }

    /// From dense sequences, each with its samples end to end.
    template <typename T>
    static ValuePtr Create(const NDShape& sample, const std::vector<std::vector<T>>& sequences,
                           const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly = false) {
        std::vector<NDArrayViewPtr> views;
        views.reserve(sequences.size());
        for (const std::vector<T>& sequence : sequences) views.push_back(Borrow(sample, sequence));
        return Create(sample, views, starts, device, readOnly, true);
    }
    template <typename T>
    static ValuePtr Create(const NDShape& sample, const std::vector<std::vector<T>>& sequences,
                           const DeviceDescriptor& device, bool readOnly = false) {
        return Create(sample, sequences, {}, device, readOnly);
    }

    /// From one-hot indices along the sample's first axis: one index for each position of its other axes, per step.
    template <typename T>
    static ValuePtr Create(const NDShape& sample, const std::vector<std::vector<size_t>>& sequences,
                           const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly = false) {
        return CreateOneHot(AsDataType<T>(), sample, sequences, starts, device, readOnly);
    }
    template <typename T>
    static ValuePtr Create(const NDShape& sample, const std::vector<std::vector<size_t>>& sequences,
                           const DeviceDescriptor& device, bool readOnly = false) {
        return CreateOneHot(AsDataType<T>(), sample, sequences, {}, device, readOnly);
    }
    template <typename T>
    static ValuePtr Create(size_t dimension, const std::vector<std::vector<size_t>>& sequences,
                           const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly = false) {
        return CreateOneHot(AsDataType<T>(), {dimension}, sequences, starts, device, readOnly);
    }
    template <typename T>
    static ValuePtr Create(size_t dimension, const std::vector<std::vector<size_t>>& sequences,
                           const DeviceDescriptor& device, bool readOnly = false) {
        return CreateOneHot(AsDataType<T>(), {dimension}, sequences, {}, device, readOnly);
    }

    /// A batch of one-step sequences, from dense samples end to end.
    template <typename T>
    static ValuePtr CreateBatch(const NDShape& sample, const std::vector<T>& samples, const DeviceDescriptor& device,
                                bool readOnly = false) {
        return StepsAsBatch(*Borrow(sample, samples)->DeepClone(device), readOnly);
    }
    /// A batch of one-step sequences, from one-hot indices.
    template <typename T>
    static ValuePtr CreateBatch(size_t dimension, const std::vector<size_t>& indices, const DeviceDescriptor& device,
                                bool readOnly = false) {
        return StepsAsBatch(*OneHotSteps(AsDataType<T>(), {dimension}, indices, device), readOnly);
    }

    /// In `CreateBatch<float>({2}, {1, 0}, device)` the braces make no shape: as in CNTK, that is the one-hot form. So
    /// it warns. With real numbers in the list, it is the dense one.
    template <typename T, typename Integer, std::enable_if_t<std::is_integral<Integer>::value, int> = 0>
    [[deprecated("These are one-hot indices. Drop the braces around the size, or write NDShape{...} for dense data.")]]
    static ValuePtr CreateBatch(const size_t (&dimension)[1], std::initializer_list<Integer> indices,
                                const DeviceDescriptor& device, bool readOnly = false) {
        return CreateBatch<T>(dimension[0], std::vector<size_t>(indices.begin(), indices.end()), device, readOnly);
    }
    template <typename T, typename Real, std::enable_if_t<std::is_floating_point<Real>::value, int> = 0>
    static ValuePtr CreateBatch(const size_t (&size)[1], std::initializer_list<Real> samples,
                                const DeviceDescriptor& device, bool readOnly = false) {
        return CreateBatch(NDShape{size[0]}, std::vector<T>(samples.begin(), samples.end()), device, readOnly);
    }

    /// One dense sequence.
    template <typename T>
    static ValuePtr CreateSequence(const NDShape& sample, const std::vector<T>& samples, bool start,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        return Create(sample, {Borrow(sample, samples)}, {start}, device, readOnly, true);
    }
    template <typename T>
    static ValuePtr CreateSequence(const NDShape& sample, const std::vector<T>& samples, const DeviceDescriptor& device,
                                   bool readOnly = false) {
        return CreateSequence(sample, samples, true, device, readOnly);
    }
    /// One sequence of one-hot indices.
    template <typename T>
    static ValuePtr CreateSequence(size_t dimension, const std::vector<size_t>& indices, bool start,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        return CreateOneHot(AsDataType<T>(), {dimension}, {indices}, {start}, device, readOnly);
    }
    template <typename T>
    static ValuePtr CreateSequence(size_t dimension, const std::vector<size_t>& indices, const DeviceDescriptor& device,
                                   bool readOnly = false) {
        return CreateSequence<T>(dimension, indices, true, device, readOnly);
    }
    /// One sequence of `length` steps, from compressed sparse columns.
    template <typename T>
    static ValuePtr CreateSequence(const NDShape& sample, size_t length, const SparseIndexType* columnStarts,
                                   const SparseIndexType* rowIndices, const T* values, size_t nonZeroCount, bool start,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        const std::vector<NDArrayViewPtr> views = {MakeSharedObject<NDArrayView>(
            sample.AppendShape({length}), columnStarts, rowIndices, values, nonZeroCount, device)};
        return Create(sample, views, {start}, device, readOnly, false);
    }
    template <typename T>
    static ValuePtr CreateSequence(const NDShape& sample, size_t length, const SparseIndexType* columnStarts,
                                   const SparseIndexType* rowIndices, const T* values, size_t nonZeroCount,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        return CreateSequence(sample, length, columnStarts, rowIndices, values, nonZeroCount, true, device, readOnly);
    }
    template <typename T>
    static ValuePtr CreateSequence(size_t dimension, size_t length, const SparseIndexType* columnStarts,
                                   const SparseIndexType* rowIndices, const T* values, size_t nonZeroCount, bool start,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        return CreateSequence(NDShape{dimension}, length, columnStarts, rowIndices, values, nonZeroCount, start, device,
                              readOnly);
    }
    template <typename T>
    static ValuePtr CreateSequence(size_t dimension, size_t length, const SparseIndexType* columnStarts,
                                   const SparseIndexType* rowIndices, const T* values, size_t nonZeroCount,
                                   const DeviceDescriptor& device, bool readOnly = false) {
        return CreateSequence(dimension, length, columnStarts, rowIndices, values, nonZeroCount, true, device,
                              readOnly);
    }

    /// Other names for the dense and the one-hot Create.
    template <typename T>
    static ValuePtr CreateBatchOfSequences(const NDShape& sample, const std::vector<std::vector<T>>& sequences,
                                           const std::vector<bool>& starts, const DeviceDescriptor& device,
                                           bool readOnly = false) {
        return Create(sample, sequences, starts, device, readOnly);
    }
    template <typename T>
    static ValuePtr CreateBatchOfSequences(const NDShape& sample, const std::vector<std::vector<T>>& sequences,
                                           const DeviceDescriptor& device, bool readOnly = false) {
        return Create(sample, sequences, {}, device, readOnly);
    }
    template <typename T>
    static ValuePtr CreateBatchOfSequences(size_t dimension, const std::vector<std::vector<size_t>>& sequences,
                                           const std::vector<bool>& starts, const DeviceDescriptor& device,
                                           bool readOnly = false) {
        return Create<T>(dimension, sequences, starts, device, readOnly);
    }
    template <typename T>
    static ValuePtr CreateBatchOfSequences(size_t dimension, const std::vector<std::vector<size_t>>& sequences,
                                           const DeviceDescriptor& device, bool readOnly = false) {
        return Create<T>(dimension, sequences, device, readOnly);
    }

    virtual DeviceDescriptor Device() const { return Data()->Device(); }
    virtual DataType GetDataType() const { return Data()->GetDataType(); }
    virtual StorageFormat GetStorageFormat() const { return Data()->GetStorageFormat(); }
    virtual const NDShape& Shape() const { return Data()->Shape(); }
    virtual bool IsReadOnly() const { return Data()->IsReadOnly(); }
    bool IsSparse() const { return IsSparseStorageFormat(GetStorageFormat()); }
    /// The number of padded steps.
    virtual size_t MaskedCount() const;
    /// Throws `std::runtime_error` after Erase.
    virtual NDArrayViewPtr Data() const;
    /// Null if there is none.
    virtual NDMaskPtr Mask() const { return m_mask; }
    /// False after Erase. A Value that the library returned stays valid for as long as it is held.
    virtual bool IsValid() const { return m_data != nullptr; }

    /// A copy of data and mask. The second form keeps the read-only flag.
    virtual ValuePtr DeepClone(bool readOnly) const;
    ValuePtr DeepClone() const { return DeepClone(IsReadOnly()); }
    /// Another Value over the same data and mask.
    virtual ValuePtr Alias(bool readOnly = false) const;
    /// Copies the data and the mask of a Value of this shape.
    virtual void CopyFrom(const Value& source);
    /// Lets go of data and mask.
    virtual void Erase();

    /// The only element, converted to `T`.
    template <typename T>
    T AsScalar() const {
        return Data()->AsScalar<T>();
    }
    std::wstring AsString() const;

    /// A view of each sequence, without padding, and whether it begins here. `variable` gives the sample's rank.
    /// A continued sequence throws `std::runtime_error` unless segments are allowed.
    std::pair<std::vector<NDArrayViewPtr>, std::vector<bool>> UnpackVariableValue(const Variable& variable,
                                                                                  bool allowSegments,
                                                                                  const DeviceDescriptor& device) const;
    std::vector<NDArrayViewPtr> UnpackVariableValue(const Variable& variable, const DeviceDescriptor& device) const {
        return UnpackVariableValue(variable, false, device).first;
    }

    /// Copies out each sequence, densely and without padding.
    template <typename T>
    void CopyVariableValueTo(const Variable& variable, std::vector<std::vector<T>>& sequences) const {
        const std::vector<NDArrayViewPtr> views =
            UnpackVariableValue(variable, true, DeviceDescriptor::CPUDevice()).first;
        sequences.resize(views.size());
        for (size_t i = 0; i < views.size(); ++i) {
            sequences[i].resize(views[i]->Shape().TotalSize());
            NDArrayView(views[i]->Shape(), sequences[i]).CopyFrom(*views[i]);
        }
    }
    /// Copies out each sequence as one-hot indices. A zero vector gives OneHotSkip; several non-zeros throw.
    void CopyVariableValueTo(const Variable& variable, std::vector<std::vector<size_t>>& sequences) const;
    /// Copies out the only sequence as compressed sparse columns.
    template <typename T>
    void CopyVariableValueTo(const Variable& variable, size_t& length, std::vector<SparseIndexType>& columnStarts,
                             std::vector<SparseIndexType>& rowIndices, std::vector<T>& values,
                             size_t& nonZeroCount) const {
        const NDArrayViewPtr sequence = CompressOnlySequence(variable, length);
        const auto buffers = sequence->SparseCSCDataBuffers<T>();
        nonZeroCount = std::get<3>(buffers);
        values.assign(std::get<0>(buffers), std::get<0>(buffers) + nonZeroCount);
        columnStarts.assign(std::get<1>(buffers), std::get<1>(buffers) + sequence->Shape()[1] + 1);
        rowIndices.assign(std::get<2>(buffers), std::get<2>(buffers) + nonZeroCount);
    }

protected:
    mutable NDArrayViewPtr m_data;
    mutable NDMaskPtr m_mask;

private:
    template <typename T>
    static NDArrayViewPtr Borrow(const NDShape& sample, const std::vector<T>& samples) {
        return MakeSharedObject<NDArrayView>(StepsShape(sample, samples.size()), samples);
    }
    static NDShape StepsShape(const NDShape& sample, size_t elementCount);
    static ValuePtr StepsAsBatch(const NDArrayView& steps, bool readOnly);
    static NDArrayViewPtr OneHotSteps(DataType type, const NDShape& sample, const std::vector<size_t>& indices,
                                      const DeviceDescriptor& device);
    static ValuePtr CreateOneHot(DataType type, const NDShape& sample,
                                 const std::vector<std::vector<size_t>>& sequences, const std::vector<bool>& starts,
                                 const DeviceDescriptor& device, bool readOnly);
    NDArrayViewPtr CompressOnlySequence(const Variable& variable, size_t& length) const;
};

}  // namespace CNTK
