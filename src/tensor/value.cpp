#include "cntk/value.h"

#include <algorithm>

#include "core/data_type.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"
#include "tensor/sparse.h"

namespace CNTK {

using namespace detail;

namespace {

size_t StepsOf(const NDArrayViewPtr& sequence, const NDShape& sample, const NDArrayViewPtr& first) {
    if (!sequence) Reject("Value::Create: a sequence is null.");
    if (sequence->GetDataType() != first->GetDataType() || sequence->GetStorageFormat() != first->GetStorageFormat())
        Reject("Value::Create: the sequences differ in data type or storage format.");
    const NDShape& shape = sequence->Shape();
    if (shape == sample) return 1;
    // Single numbers may leave their own axis out.
    if (sample == NDShape{1} && shape.Rank() == 1 && !sequence->IsSparse()) return shape[0];
    if (shape.Rank() != sample.Rank() + 1 || shape.SubShape(0, sample.Rank()) != sample)
        Reject("Value::Create: a sequence has the shape {}, which is not {} followed by its steps.", shape, sample);
    return shape[sample.Rank()];
}

NDArrayViewPtr PadDense(const std::vector<NDArrayViewPtr>& sequences, const NDShape& shape,
                        const DeviceDescriptor& device) {
    auto padded = std::make_shared<NDArrayView>(sequences[0]->GetDataType(), shape, device);
    std::byte* next = padded->State().WritableDense();
    for (const NDArrayViewPtr& sequence : sequences) {
        std::copy_n(sequence->State().Dense(), sequence->State().DenseBytes(), next);
        next += padded->State().DenseBytes() / sequences.size();
    }
    return padded;
}

NDArrayViewPtr PadSparse(const std::vector<NDArrayViewPtr>& sequences, const NDShape& shape,
                         const DeviceDescriptor& device) {
    if (shape.Rank() == 2) Reject("Value::Create: sparse samples need at least one axis.");
    const size_t columnsEach = shape.SubShape(1, shape.Rank() - 1).TotalSize();
    SparseEntries entries = NoEntries(StorageFormat::SparseCSC, 0);
    for (const NDArrayViewPtr& sequence : sequences) {
        const size_t columns = sequence->State().Columns();
        AppendColumns(entries, InFormat(*sequence, StorageFormat::SparseCSC)->State(), 0, columns);
        const SparseIndexType end = entries.perColumn.back();
        entries.perColumn.resize(entries.perColumn.size() + columnsEach - columns, end);
    }
    return SparseArray(sequences[0]->GetDataType(), StorageFormat::SparseCSC, shape, std::move(entries), device);
}

}  // namespace

const size_t Value::OneHotSkip = 0xffffffff;

Value::Value(const NDArrayViewPtr& data, const NDMaskPtr& mask) : m_data(data), m_mask(mask) {
    if (!data || !mask) return;
    const NDShape &shape = data->Shape(), &covered = mask->Shape();
    if (covered.Rank() > shape.Rank() || shape.SubShape(shape.Rank() - covered.Rank()) != covered)
        Reject("Value: the mask {} does not match the last axes of the data {}.", covered, shape);
}

ValuePtr Value::Create(const NDShape& sample, const std::vector<NDArrayViewPtr>& sequences,
                       const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly, bool forceCopy) {
    if (sequences.empty()) Reject("Value::Create: there must be at least one sequence.");
    if (!starts.empty() && starts.size() != sequences.size())
        Reject("Value::Create: there are {} start flags for {} sequences.", starts.size(), sequences.size());
    // Unbound dimensions take their size from the data.
    NDShape bound = sample;
    if (sequences[0] && sequences[0]->Shape().Rank() >= sample.Rank())
        for (size_t axis = 0; axis < sample.Rank(); ++axis)
            if (NDShape{sample[axis]}.HasUnboundDimension()) bound[axis] = sequences[0]->Shape()[axis];

    std::vector<size_t> lengths;
    lengths.reserve(sequences.size());
    for (const NDArrayViewPtr& sequence : sequences) lengths.push_back(StepsOf(sequence, bound, sequences[0]));
    const size_t steps = std::ranges::max(lengths);
    const NDShape shape = bound.AppendShape({steps, sequences.size()});

    NDArrayViewPtr data;
    if (sequences.size() == 1 && !forceCopy && sequences[0]->Device() == device)
        data = sequences[0]->AsShape(shape);
    else
        data = sequences[0]->IsSparse() ? PadSparse(sequences, shape, device) : PadDense(sequences, shape, device);
    return std::make_shared<Value>(data->Alias(readOnly), MaskFor(lengths, starts, steps));
}

NDShape Value::StepsShape(const NDShape& sample, size_t elementCount) {
    const size_t size = sample.TotalSize();
    if (size == 0 || elementCount % size != 0)
        Reject("Value: {} numbers are not a whole number of samples of shape {}.", elementCount, sample);
    return sample.AppendShape({elementCount / size});
}

ValuePtr Value::StepsAsBatch(const NDArrayView& steps, bool readOnly) {
    std::vector<size_t> shape = steps.Shape().Dimensions();
    if (shape.back() == 0) Reject("Value::CreateBatch: there must be at least one sample.");
    shape.insert(shape.end() - 1, 1);
    return std::make_shared<Value>(steps.AsShape(shape)->Alias(readOnly));
}

NDArrayViewPtr Value::OneHotSteps(DataType type, const NDShape& sample, const std::vector<size_t>& indices,
                                  const DeviceDescriptor& device) {
    if (sample.Rank() == 0) Reject("Value: one-hot samples need at least one axis.");
    std::vector<SparseIndexType> starts = {0}, rows;
    for (const size_t index : indices) {
        if (index != OneHotSkip) {
            if (index >= sample[0])
                Reject("Value: the one-hot index {} is not below the dimension {}.", index, sample[0]);
            rows.push_back(static_cast<SparseIndexType>(index));
        }
        starts.push_back(static_cast<SparseIndexType>(rows.size()));
    }
    const NDShape shape = NDShape{sample[0]}.AppendShape(StepsShape(sample.SubShape(1), indices.size()));
    const NDArrayView ones(1.0, type, {rows.size()}, DeviceDescriptor::CPUDevice());
    return std::make_shared<NDArrayView>(type, shape, starts.data(), rows.data(), ones.State().Dense(), rows.size(),
                                         device);
}

ValuePtr Value::CreateOneHot(DataType type, const NDShape& sample, const std::vector<std::vector<size_t>>& sequences,
                             const std::vector<bool>& starts, const DeviceDescriptor& device, bool readOnly) {
    std::vector<NDArrayViewPtr> views;
    views.reserve(sequences.size());
    for (const std::vector<size_t>& indices : sequences) views.push_back(OneHotSteps(type, sample, indices, device));
    return Create(sample, views, starts, device, readOnly, false);
}

size_t Value::MaskedCount() const { return Mask() ? Mask()->MaskedCount() : 0; }

NDArrayViewPtr Value::Data() const {
    if (!m_data) Fail("This Value holds no data: it was erased, or made from a null view.");
    return m_data;
}

ValuePtr Value::DeepClone(bool readOnly) const {
    return std::make_shared<Value>(Data()->DeepClone(readOnly), Mask() ? Mask()->DeepClone() : nullptr);
}

ValuePtr Value::Alias(bool readOnly) const {
    return std::make_shared<Value>(Data()->Alias(readOnly), Mask() ? Mask()->Alias() : nullptr);
}

void Value::CopyFrom(const Value& source) {
    if (source.Mask() && !Mask())
        Reject("Value {}: it has no mask, so it cannot be copied from a Value with one.", Shape());
    Data()->CopyFrom(*source.Data());
    if (source.Mask()) {
        Mask()->CopyFrom(*source.Mask());
    } else if (Mask()) {
        Mask()->Clear();
        Mask()->MarkSequenceBegin({}, NDShape(std::min<size_t>(1, Mask()->Shape().Rank()), 1));
    }
}

void Value::Erase() {
    m_data = nullptr;
    m_mask = nullptr;
}

std::wstring Value::AsString() const {
    return IsValid() ? L"Value(" + Shape().AsString() + L", " + Device().AsString() + L")" : L"Value(erased)";
}

}  // namespace CNTK
