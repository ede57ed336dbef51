// Views between NDArrayView and Eigen 3.4 or later, without a copy. Both are column-major.
//
// CNTKLibrary.h leaves this header out. A program that includes it puts Eigen on its own include path, and may use any
// version of it.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <type_traits>
#include <utility>

#include "cntk/array.h"
#include "cntk/error.h"

namespace CNTK {

template <typename T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

namespace detail {

template <typename Map, typename Elements>
Map EigenMapOf(const NDArrayView& array, const Elements& elements) {
    if (array.Device().Type() != DeviceKind::CPU)
        InvalidArgument("AsEigen: the array is on a GPU. Use DeepClone or ChangeDevice to bring it to the CPU.");
    const NDShape& shape = array.Shape();
    const size_t rows = shape.Rank() == 0 ? 1 : shape[0],
                 columns = shape.Rank() == 0 ? 1 : shape.SubShape(1).TotalSize();
    return Map(elements(), static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(columns));
}

}  // namespace detail

/// A dense array on the CPU as a matrix: its first axis by all the others. `T` must be its element type. The array must
/// outlive the view.
template <typename T>
Eigen::Map<const EigenMatrix<T>> AsEigen(const NDArrayView& array) {
    return detail::EigenMapOf<Eigen::Map<const EigenMatrix<T>>>(array, [&] { return array.DataBuffer<T>(); });
}

/// The same, for writing. As after WritableDataBuffer, the library then keeps no packed form of these elements.
template <typename T>
Eigen::Map<EigenMatrix<T>> AsWritableEigen(NDArrayView& array) {
    return detail::EigenMapOf<Eigen::Map<EigenMatrix<T>>>(array, [&] { return array.WritableDataBuffer<T>(); });
}

/// An array that borrows the elements of a matrix, array, map or block, which must outlive it and keep its size. It is
/// read-only if they are. A type that is always one column gives the shape [rows], and any other [rows x columns].
/// Throws unless the elements lie side by side, column after column: of a row-major matrix, pass the transpose.
template <typename Dense>
NDArrayViewPtr FromEigen(Dense&& matrix) {
    using Plain = std::decay_t<Dense>;
    static_assert(
        std::is_lvalue_reference<Dense>::value || !std::is_base_of<Eigen::PlainObjectBase<Plain>, Plain>::value,
        "FromEigen borrows its elements, so a temporary matrix will not do.");
    const auto rows = static_cast<size_t>(matrix.rows()), columns = static_cast<size_t>(matrix.cols());
    if (matrix.size() > 0 &&
        ((rows > 1 && matrix.rowStride() != 1) || (columns > 1 && matrix.colStride() != matrix.rows())))
        InvalidArgument(
            "FromEigen: the elements of this %zu x %zu matrix do not lie column after column, without gaps.", rows,
            columns);
    const NDShape shape = Plain::ColsAtCompileTime == 1 ? NDShape{rows} : NDShape{rows, columns};
    return std::make_shared<NDArrayView>(shape, matrix.data(), rows * columns, DeviceDescriptor::CPUDevice());
}

}  // namespace CNTK
