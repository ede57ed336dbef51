#include "network/boundary.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK::network {

ir::Value AsValueLaysItOut(const ops::Operand& operand, const Variable& variable) {
    ir::Value value = ops::AsNumbers(operand.Dense(), variable.GetDataType());
    if (operand.layout) value = Unpack(value, operand.layout);
    if (variable.DynamicAxes().empty()) value = Reshape(value, Leading(value.Dims()));
    return Convert(value, ir::StoredElement(variable.GetDataType()));
}

ops::Operand AsProgramLaysItOut(const ir::Value& padded, const Variable& variable, const ir::Value& layout) {
    const ir::Value value = Convert(padded, ir::ComputedElement(variable.GetDataType()));
    if (layout) return {Pack(value, layout), layout};
    return {variable.DynamicAxes().empty() ? Reshape(value, Append(value.Dims(), 1)) : value};
}

NDShape ShapeOf(const ir::Tensor& tensor) { return std::vector<size_t>(tensor.Sizes().begin(), tensor.Sizes().end()); }

NDMaskPtr MaskOf(const ir::Tensor& tensor, const ir::SequenceLayout* layout) {
    return layout == nullptr ? nullptr
                             : detail::MaskFor(layout->Lengths(), layout->Starts(), tensor.sizes[tensor.rank - 2]);
}

ValuePtr Borrowed(const ir::Tensor& tensor, const ir::SequenceLayout* layout, const DeviceDescriptor& device) {
    auto data = std::make_shared<NDArrayView>(ir::DataTypeOf(tensor.element), ShapeOf(tensor), tensor.data,
                                              tensor.Bytes(), device);
    return std::make_shared<Value>(data, MaskOf(tensor, layout));
}

NDArrayViewPtr SparseSamples(const ir::Tensor& weights, std::span<const ir::Index> rows,
                             std::span<const ir::Index> columns, const NDShape& sample, const ir::Tensor& cells) {
    using ir::Index;
    std::unordered_multimap<Index, Index> cellsOfSample;
    for (Index cell = 0; cell < cells.Count(); ++cell) cellsOfSample.emplace(cells.As<Index>()[cell], cell);

    const auto columnsPerSample = static_cast<Index>(sample.SubShape(1).TotalSize());
    std::vector<std::tuple<Index, Index, size_t>> placed;  // The new column, the row, and the place in the lists.
    for (size_t entry = 0; entry < rows.size(); ++entry) {
        if (rows[entry] < 0 || columns[entry] < 0) continue;
        for (auto [cell, end] = cellsOfSample.equal_range(columns[entry] / columnsPerSample); cell != end; ++cell)
            placed.emplace_back(cell->second * columnsPerSample + columns[entry] % columnsPerSample, rows[entry],
                                entry);
    }
    std::ranges::sort(placed);

    const size_t bytes = SizeOf(weights.element);
    detail::SparseEntries entries{.perColumn = std::vector<SparseIndexType>(cells.Count() * columnsPerSample + 1)};
    for (const auto& [column, row, entry] : placed) {
        entries.values.insert(entries.values.end(), weights.data + entry * bytes, weights.data + (entry + 1) * bytes);
        entries.perEntry.push_back(static_cast<SparseIndexType>(row));
        ++entries.perColumn[column + 1];
    }
    std::partial_sum(entries.perColumn.begin(), entries.perColumn.end(), entries.perColumn.begin());
    return detail::SparseArray(ir::DataTypeOf(weights.element), StorageFormat::SparseCSC,
                               sample.AppendShape(ShapeOf(cells)), std::move(entries), DeviceDescriptor::CPUDevice());
}

void RequireSameForm(const Value& value, const ir::Tensor& tensor) {
    const auto squeezed = [](std::vector<size_t> sizes) {
        std::erase(sizes, 1);
        return sizes;
    };
    const DataType type = ir::DataTypeOf(tensor.element);
    if (value.GetDataType() != type || squeezed(value.Shape().Dimensions()) != squeezed(ShapeOf(tensor).Dimensions()))
        detail::Reject("it must be {} of {}, but is {} of {}.", ShapeOf(tensor), type, value.Shape(),
                       value.GetDataType());
}

void CopyInto(const ir::Tensor& tensor, const DeviceDescriptor& device, const Value& value) {
    RequireSameForm(value, tensor);
    Borrowed(tensor, nullptr, device)->Data()->AsShape(value.Shape())->CopyFrom(*value.Data());
}

}  // namespace CNTK::network
