// The members of Value that need a Variable.
#include "cntk/value.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK {

using namespace detail;

std::pair<std::vector<NDArrayViewPtr>, std::vector<bool>> Value::UnpackVariableValue(
    const Variable& variable, bool allowSegments, const DeviceDescriptor& device) const {
    const Value plain(Data(), Mask());  // In a subclass, these two are the user's code.
    const Batch batch = WithContext([&] { return ReadBatch(plain, variable.Shape(), variable.DynamicAxes().size()); },
                                    [&] { return "The Value does not fit " + Describe(variable); });
    const NDArrayViewPtr data = plain.Data()->AsShape(batch.sample.AppendShape({batch.steps, batch.lengths.size()}));
    std::vector<NDArrayViewPtr> sequences;
    std::vector<size_t> offset(data->Shape().Rank());
    for (size_t i = 0; i < batch.lengths.size(); ++i) {
        if (!allowSegments && !batch.starts[i])
            Fail("The Value's sequence {} continues an earlier one, so it is not whole.", i);
        offset.back() = i;
        sequences.push_back(data->SliceView(offset, batch.sample.AppendShape({batch.lengths[i]}).Dimensions()));
        sequences.back()->ChangeDevice(device);
    }
    return {sequences, batch.starts};
}

void Value::CopyVariableValueTo(const Variable& variable, std::vector<std::vector<size_t>>& sequences) const {
    if (variable.Shape().Rank() == 0) Reject("{} has no axis along which it could be one-hot.", Describe(variable));
    std::vector<std::vector<size_t>> result;
    for (const NDArrayViewPtr& view : UnpackVariableValue(variable, true, DeviceDescriptor::CPUDevice()).first) {
        const NDArrayViewPtr compressed = InFormat(*view, StorageFormat::SparseCSC);
        const SparseEntries& entries = compressed->State().storage->sparse;
        std::vector<size_t>& indices = result.emplace_back();
        for (size_t column = 0; column + 1 < entries.perColumn.size(); ++column) {
            const SparseIndexType first = entries.perColumn[column], count = entries.perColumn[column + 1] - first;
            if (count > 1)
                Fail("The Value of {} is not one-hot: a sample of sequence {} has {} non-zeros.", Describe(variable),
                     result.size() - 1, count);
            indices.push_back(count == 0 ? OneHotSkip : entries.perEntry[first]);
        }
    }
    sequences = std::move(result);
}

NDArrayViewPtr Value::CompressOnlySequence(const Variable& variable, size_t& length) const {
    const std::vector<NDArrayViewPtr> sequences =
        UnpackVariableValue(variable, true, DeviceDescriptor::CPUDevice()).first;
    if (sequences.size() != 1)
        Fail("The Value of {} has {} sequences; only one can be copied out as compressed columns.", Describe(variable),
             sequences.size());
    const ArrayState& sequence = sequences[0]->State();
    length = sequence.shape.Dimensions().back();
    return InFormat(*sequences[0]->AsShape({sequence.Rows(), sequence.Columns()}), StorageFormat::SparseCSC);
}

}  // namespace CNTK
