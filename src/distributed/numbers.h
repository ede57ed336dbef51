// Arrays as the numbers that workers exchange: floats and doubles.
#pragma once

#include <span>

#include "core/data_type.h"
#include "tensor/array_state.h"

namespace CNTK::distributed {

/// The type in which an array's elements are summed.
inline DataType SummedAs(DataType type) { return type == DataType::Double ? DataType::Double : DataType::Float; }

/// Calls `visit` with a zero of that type.
template <typename Visit>
void WithSummedType(DataType type, const Visit& visit) {
    type == DataType::Double ? visit(double{}) : visit(float{});
}

/// The elements of a dense array of T.
template <typename T>
std::span<T> Elements(NDArrayView& array) {
    return {reinterpret_cast<T*>(array.State().WritableDense()), array.Shape().TotalSize()};
}

/// A writable, dense copy.
inline NDArrayViewPtr DenseCopy(const NDArrayView& array) {
    const NDArrayViewPtr copy = detail::UninitializedArray(array.GetDataType(), array.Shape(), array.Device());
    copy->CopyFrom(array);
    return copy;
}

}  // namespace CNTK::distributed
