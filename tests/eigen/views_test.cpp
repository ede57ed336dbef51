#include <gtest/gtest.h>

#include "CNTKLibrary.h"
#include "cntk/eigen.h"

namespace CNTK {
namespace {

TEST(AsEigen, ShowsTheFirstAxisByAllTheOthers) {
    std::vector<float> numbers = {1, 2, 3, 4, 5, 6, 7, 8};
    const NDArrayView array({2, 2, 2}, numbers);
    const auto matrix = AsEigen<float>(array);
    EXPECT_EQ(matrix.data(), numbers.data());
    EXPECT_EQ(matrix.rows(), 2);
    EXPECT_EQ(matrix.cols(), 4);
    EXPECT_EQ(matrix(1, 2), 6);
    EXPECT_EQ(AsEigen<double>(NDArrayView(7.0, NDShape(), DeviceDescriptor::CPUDevice())).sum(), 7);
}

TEST(AsEigen, RefusesWhatItCannotShow) {
    const DeviceDescriptor cpu = DeviceDescriptor::CPUDevice();
    NDArrayView readOnly(1.0F, {2}, cpu, /*readOnly=*/true);
    EXPECT_THROW(AsEigen<double>(readOnly), std::exception);
    EXPECT_THROW(AsWritableEigen<float>(readOnly), std::exception);
    EXPECT_THROW(AsEigen<float>(NDArrayView(DataType::Float, StorageFormat::SparseCSC, {2, 2}, cpu)), std::exception);
}

TEST(FromEigen, BorrowsMatricesVectorsAndWholeColumns) {
    Eigen::MatrixXd matrix(2, 3);
    matrix << 1, 2, 3, 4, 5, 6;
    EXPECT_EQ(FromEigen(matrix)->Shape(), NDShape({2, 3}));
    EXPECT_EQ(FromEigen(matrix.col(1))->Shape(), NDShape({2}));
    EXPECT_EQ(FromEigen(matrix.rightCols(2))->DataBuffer<double>(), &matrix(0, 1));
    FromEigen(matrix.col(2))->SetValue(9.0);
    EXPECT_EQ(matrix.sum(), 1 + 2 + 4 + 5 + 9 + 9);

    const Eigen::MatrixXd& constant = matrix;
    EXPECT_TRUE(FromEigen(constant)->IsReadOnly());
    EXPECT_FALSE(FromEigen(matrix)->IsReadOnly());
}

TEST(FromEigen, RefusesGapsAndRowMajorOrder) {
    Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(3, 3);
    Eigen::Matrix<float, 2, 3, Eigen::RowMajor> byRows = matrix.topRows(2);
    EXPECT_THROW(FromEigen(matrix.topRows(2)), std::invalid_argument);
    EXPECT_THROW(FromEigen(matrix.row(1)), std::invalid_argument);
    EXPECT_THROW(FromEigen(byRows), std::invalid_argument);
    EXPECT_EQ(FromEigen(byRows.transpose())->Shape(), NDShape({3, 2}));
}

TEST(EigenViews, FeedAModelAndChangeItsWeights) {
    const DeviceDescriptor cpu = DeviceDescriptor::CPUDevice();
    const Parameter w({2, 3}, 0.0F, cpu);
    const Variable x = InputVariable({3}, DataType::Float, L"x", {Axis::DefaultBatchAxis()});
    const FunctionPtr y = Times(w, x);
    Eigen::Matrix<float, 3, 2> samples;
    samples << 1, 0, 2, 1, 3, -1;

    auto weights = AsWritableEigen<float>(*w.Value());
    for (const float scale : {1.0F, 2.0F, 3.0F}) {
        weights << scale, 0, 1, 0, scale, 0;
        std::unordered_map<Variable, ValuePtr> outputs = {{y, nullptr}};
        y->Evaluate({{x, std::make_shared<Value>(FromEigen(samples))}}, outputs, cpu);
        EXPECT_EQ(AsEigen<float>(*outputs.at(y)->Data()),
                  (Eigen::Matrix2f() << scale + 3, -1, 2 * scale, scale).finished());
    }
}

}  // namespace
}  // namespace CNTK
