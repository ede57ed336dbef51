// Plain access to the elements of a tensor with any strides.
#pragma once

#include <span>

#include "ir/tensor.h"

namespace CNTK::backend {

/// The offset of the `position`-th element of an array of `sizes`. Where the tensor has size 1, it is repeated.
inline ir::Index OffsetOf(const ir::Tensor& tensor, std::span<const ir::Index> sizes, ir::Index position) {
    ir::Index offset = 0;
    for (int axis = 0; position > 0; position /= sizes[axis++])
        if (tensor.sizes[axis] != 1) offset += position % sizes[axis] * tensor.strides[axis];
    return offset;
}

inline ir::Index OffsetOf(const ir::Tensor& tensor, ir::Index position) {
    return OffsetOf(tensor, tensor.Sizes(), position);
}

/// Whether the elements lie side by side, with axis 0 varying fastest.
inline bool IsContiguous(const ir::Tensor& tensor) {
    ir::Index stride = 1;
    for (int axis = 0; axis < tensor.rank; stride *= tensor.sizes[axis++])
        if (tensor.sizes[axis] != 1 && tensor.strides[axis] != stride) return false;
    return true;
}

/// A matrix inside a tensor.
template <typename T>
struct Matrix {
    T* data;
    ir::Index rowStride, columnStride;

    T& operator()(ir::Index row, ir::Index column) const { return data[row * rowStride + column * columnStride]; }
    Matrix<const T> Const() const { return {data, rowStride, columnStride}; }
    Matrix Transposed() const { return {data, columnStride, rowStride}; }
    /// A matrix without elements may have no address.
    Matrix From(ir::Index row, ir::Index column) const {
        return {data != nullptr ? &(*this)(row, column) : nullptr, rowStride, columnStride};
    }
};

/// One matrix of a tensor shaped [rows x columns x batch]. A batch of 1 serves for every item.
template <typename T>
Matrix<T> MatrixOf(const ir::Tensor& tensor, ir::Index item = 0) {
    const ir::Index offset = tensor.rank < 3 || tensor.sizes[2] == 1 ? 0 : item * tensor.strides[2];
    return {tensor.As<T>() + offset, tensor.strides[0], tensor.strides[1]};
}

}  // namespace CNTK::backend
