#include "support/testing.h"

namespace CNTK::test {
namespace {

using Indices = std::vector<SparseIndexType>;
using Words = std::vector<std::vector<size_t>>;

TEST(NDShape, CountsAndPrints) {
    const NDShape shape = {2, NDShape::InferredDimension, NDShape::FreeDimension};
    EXPECT_EQ(shape.AsString(), L"[2 x ? x *]");
    EXPECT_EQ(shape.SubShape(0, 1).AppendShape({3}).TotalSize(), 6);
    EXPECT_EQ(NDShape().TotalSize(), 1);
    EXPECT_THROW(shape.TotalSize(), std::runtime_error);
    EXPECT_THROW(shape.SubShape(2, 4), std::invalid_argument);
    EXPECT_ANY_THROW(NDShape(3, size_t{1} << 30).TotalSize());
}

TEST(NDArrayView, ViewsShareMemoryAndClonesDoNot) {
    std::vector<double> memory = {1, 2, 3, 4, 5, 6};
    const NDArrayView array({2, 3}, memory);
    const NDArrayViewPtr clone = array.DeepClone();
    array.SliceView({0, 1}, {2})->SetValue(9.0);
    EXPECT_EQ(memory, (Numbers{1, 2, 9, 9, 5, 6}));
    EXPECT_EQ(NumbersOf(clone), (Numbers{1, 2, 3, 4, 5, 6}));
    ExpectThrows([&] { array.Alias(true)->SetValue(0.0); }, {"read-only"});
    ExpectThrows([&] { array.DataBuffer<float>(); }, {"Double", "Float"});
    ExpectThrows([&] { NDArrayView({7}, memory); }, {"[7]", "56 bytes"});
}

TEST(NDArrayView, AnEmptySliceMayStartAtTheEnd) {
    for (const StorageFormat format : {StorageFormat::Dense, StorageFormat::SparseCSC}) {
        const NDArrayView array(DataType::Float, format, {2, 3000, 1}, Cpu());
        const NDArrayViewPtr slice = array.SliceView({0, 3000, 1}, {2, 0, 0});
        EXPECT_EQ(slice->Shape(), NDShape({2, 0, 0}));
        EXPECT_EQ(NumbersOf(slice), Numbers());
    }
}

TEST(NDArrayView, HoldsEveryElementType) {
    for (const DataType type :
         {DataType::Float, DataType::Double, DataType::Float16, DataType::Int8, DataType::Int16}) {
        EXPECT_EQ(NumbersOf(std::make_shared<NDArrayView>(-3.0, type, NDShape{2})), (Numbers{-3, -3}));
        Bench bench(type);
        bench.ExpectValues(bench.Fixed({2}, {5, -7}), {2}, {5, -7});
    }
}

TEST(NDArrayView, ChecksAndConvertsCompressedColumns) {
    const Numbers values = {7, 8};
    const auto make = [&](const Indices& starts, const Indices& rows) {
        return std::make_shared<NDArrayView>(NDShape{2, 2}, starts.data(), rows.data(), values.data(), 2, Cpu());
    };
    EXPECT_EQ(NumbersOf(make({0, 1, 2}, {1, 0})), (Numbers{0, 7, 8, 0}));
    ExpectThrows([&] { make({0, 1, 2}, {1, 2}); }, {"row index 2"});
    ExpectThrows([&] { make({0, 3, 2}, {1, 0}); }, {"column starts"});
}

TEST(Value, PadsAndMasksOnlyWhenItMust) {
    const Sequences ragged = {{1, 2, 3, 4}, {5, 6}};
    const ValuePtr value = Value::Create({2}, ragged, {true, false}, Cpu());
    EXPECT_EQ(value->Shape(), NDShape({2, 2, 2}));
    using enum MaskKind;
    EXPECT_EQ(std::vector(value->Mask()->DataBuffer(), value->Mask()->DataBuffer() + 4),
              (std::vector{SequenceBegin, Valid, Valid, Invalid}));
    Sequences copied;
    value->CopyVariableValueTo(InputVariable({2}, DataType::Double), copied);
    EXPECT_EQ(copied, ragged);
    EXPECT_EQ(Value::CreateBatch({2}, ragged[0], Cpu())->Mask(), nullptr);
    ExpectThrows([&] { Value::Create({3}, ragged, Cpu()); }, {"whole number of samples"});
}

TEST(Value, OneHotRoundTrip) {
    const Words words = {{2, Value::OneHotSkip}, {0}};
    const ValuePtr value = Value::Create<float>(3, words, Cpu());
    EXPECT_TRUE(value->IsSparse());
    EXPECT_EQ(SequencesOf(value), (Sequences{{0, 0, 1, 0, 0, 0}, {1, 0, 0}}));
    Words copied;
    value->CopyVariableValueTo(InputVariable({3}, true, DataType::Float), copied);
    EXPECT_EQ(copied, words);
    ExpectThrows([&] { Value::Create<float>(2, words, Cpu()); }, {"index 2"});
}

TEST(NDMask, MayHideOnlyTheLastSteps) {
    Bench bench;
    const auto mask = std::make_shared<NDMask>(NDShape{3, 1});
    const Variable x = bench.Feed(InputVariable({1}, DataType::Double, L"x"),
                                  std::make_shared<Value>(Array({1, 3, 1}, {1, 2, 3}), mask));
    mask->MarkSequenceBegin({0, 0});
    mask->MaskSection({1}, {1});
    ExpectThrows([&] { bench.Evaluate(x); }, {"'x'", "hole"});
    mask->MaskSection({1}, {});
    bench.ExpectValues(x, {1}, {1});
}

TEST(Dictionary, CopiesDeeplyAndKeepsTypes) {
    Dictionary inner, outer;
    inner[L"size"] = size_t{3};
    outer.Add(L"inner", inner, L"text", L"café");
    Dictionary copy = outer;
    EXPECT_EQ(copy, outer);
    copy[L"inner"].Value<Dictionary>()[L"size"] = size_t{4};
    EXPECT_NE(copy, outer);
    ExpectThrows([&] { inner[L"size"].Value<int>(); }, {"SizeT", "Int"});
    EXPECT_THROW(std::as_const(inner)[L"absent"], std::out_of_range);
}

TEST(DeviceDescriptor, SaysWhyThereIsNoGpu) {
    EXPECT_EQ(DeviceDescriptor::AllDevices().back(), Cpu());
    ExpectThrows([] { DeviceDescriptor::GPUDevice(0); }, {"GPU"});
}

TEST(NDArrayView, KeepsItsLenderUntilTheLastViewGoes) {
    auto numbers = std::make_shared<std::vector<float>>(std::vector<float>{1, 2});
    const std::weak_ptr<void> lender = numbers;
    float* data = numbers->data();
    NDArrayViewPtr part =
        NDArrayView(DataType::Float, {2}, data, 2 * sizeof(float), std::move(numbers)).SliceView({1}, {1});
    EXPECT_EQ(part->AsScalar<float>(), 2);
    EXPECT_FALSE(lender.expired());
    part = nullptr;
    EXPECT_TRUE(lender.expired());
}

TEST(Value, SequencesOfSingleNumbersMayLeaveOutTheirAxis) {
    const ValuePtr value = Value::Create({1}, {Array({3}, {1, 2, 3}), Array({1}, {4})}, TestedDevice());
    EXPECT_EQ(value->Shape(), NDShape({1, 3, 2}));
    EXPECT_EQ(NumbersOf(value), (Numbers{1, 2, 3, 4}));
}

}  // namespace
}  // namespace CNTK::test
