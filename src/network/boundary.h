// Where the API's padded Values meet a program's packed tensors.
#pragma once

#include "cntk/value.h"
#include "ir/sequence_layout.h"
#include "ir/tensor.h"
#include "ops/lower_context.h"

namespace CNTK::network {

/// A variable with the type and axes of its Value: the sample's, then one for each dynamic axis.
ir::Value AsValueLaysItOut(const ops::Operand& operand, const Variable& variable);

/// The inverse. `layout` is empty unless the variable has a sequence axis.
ops::Operand AsProgramLaysItOut(const ir::Value& padded, const Variable& variable, const ir::Value& layout);

NDShape ShapeOf(const ir::Tensor& tensor);

/// Null if none is needed. `layout` is null unless the tensor's last two axes are steps and sequences.
NDMaskPtr MaskOf(const ir::Tensor& tensor, const ir::SequenceLayout* layout);

/// A Value that borrows the tensor's memory, which lies on the device.
ValuePtr Borrowed(const ir::Tensor& tensor, const ir::SequenceLayout* layout, const DeviceDescriptor& device);

/// A SparseCSC array on the CPU, shaped [sample x cells], from the three lists of an ir::Sparse. Each cell names the
/// sample that it shows, or is negative for padding.
NDArrayViewPtr SparseSamples(const ir::Tensor& weights, std::span<const ir::Index> rows,
                             std::span<const ir::Index> columns, const NDShape& sample, const ir::Tensor& cells);

/// Throws unless the Value can hold the tensor. Axes of size 1 do not count: old programs give every result a step
/// axis.
void RequireSameForm(const Value& value, const ir::Tensor& tensor);

/// Copies a Value, dense or not, into a tensor of the same form that lies on the device.
void CopyInto(const ir::Tensor& tensor, const DeviceDescriptor& device, const Value& value);

}  // namespace CNTK::network
