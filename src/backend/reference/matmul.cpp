// Products are Eigen's, so that they share nothing with the kernels that they check.
#include <Eigen/Core>

#include "backend/reference/kernels.h"
#include "ir/operands.h"

namespace CNTK::backend::reference {

using namespace ir;

namespace {

// A batch of 1 serves for every item.
Index CellOf(const Tensor& tensor, Index row, Index column, Index item) {
    return row * tensor.strides[0] + column * tensor.strides[1] + (tensor.sizes[2] == 1 ? 0 : item * tensor.strides[2]);
}

Eigen::MatrixXd ItemOf(const Tensor& tensor, Index item) {
    return Eigen::MatrixXd::NullaryExpr(tensor.sizes[0], tensor.sizes[1], [&](Index row, Index column) {
        return Read(tensor, CellOf(tensor, row, column, item));
    });
}

}  // namespace

void Run(const MatMulOp& /*op*/, const Launch& launch) {
    const MatMulOperands operands{launch.operands};
    const Tensor &a = operands.a, &b = operands.b, &c = launch.results[0];
    const Index batch = a.sizes[2] == 1 ? b.sizes[2] : a.sizes[2];
    for (Index own = 0; own < c.sizes[2]; ++own) {
        Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(c.sizes[0], c.sizes[1]);
        if (operands.bias != nullptr) sum = ItemOf(*operands.bias, own);
        for (Index item = own; item < (c.sizes[2] == 1 ? batch : own + 1); ++item)
            sum.noalias() += ItemOf(a, item) * ItemOf(b, item);
        for (Index column = 0; column < sum.cols(); ++column)
            for (Index row = 0; row < sum.rows(); ++row) Write(c, CellOf(c, row, column, own), sum(row, column));
    }
}

}  // namespace CNTK::backend::reference
