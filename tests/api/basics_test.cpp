// Macros, settings, devices, shapes, arrays, Values, axes and dictionaries.
#include "PrimitiveOpType.h"
#include "api/api.h"

struct CNTK::Test::DeviceSelectionTestFixture {
    static void Reset() { DeviceDescriptor::Reset(); }
};

namespace api {
namespace {

__declspec_noreturn void Unfinished() NOT_IMPLEMENTED

TEST(Api, MacrosAndErrors) {
    EXPECT_THROW(Unfinished(), std::logic_error);
    EXPECT_THROW(CNTK::RuntimeError("%S", L"wide"), std::runtime_error);
    EXPECT_THROW(LogicError("%zu", size_t{1}), std::logic_error);
    EXPECT_THROW(InvalidArgument("no"), std::invalid_argument);
    EXPECT_THROW(ThrowFormatted<std::runtime_error>("no"), std::runtime_error);
    const int pair[2] = {};
    const std::unique_ptr<wchar_t, void (*)(void*)> copy(_wcsdup(L"text"), std::free);
    const std::tuple<LearnersPtr, VariableFieldsPtr, AccumulatorPtr, UserFunctionFactoryPtr, PackedValuePtr,
                     PackedValueWeakPtr>
        opaque;
    UNUSED(opaque);
    EXPECT_ALL(_countof(pair) == 2, copy.get() == std::wstring(L"text"),
               static_cast<int>(PrimitiveOpType::UnknownOP) == 98);
}

TEST(Api, HalvesRoundToEvenAndComeBackExactly) {
    for (unsigned short bits = 0; bits < 0x7C00; ++bits) {
        const unsigned short next = bits + 1;
        float low = 0, high = 0;
        float16ToFloat(&bits, &low);
        float16ToFloat(&next, &high);
        const float middle = next == 0x7C00 ? 65520 : (low + high) / 2;
        float numbers[] = {-low, std::nextafter(middle, 0.0F), middle, std::nextafter(middle, 1e9F)};
        const int expected[] = {bits | 0x8000, bits, bits + bits % 2, next};
        for (size_t i = 0; i < 4; ++i) {
            unsigned short rounded = 0;
            floatToFloat16(&numbers[i], &rounded);
            ASSERT_EQ(rounded, expected[i]) << numbers[i];
        }
    }
    EXPECT_ALL(float16(1) == float16::create(1.0), float16(size_t{2}) != float16::create(1.0F), float{float16()} == 0,
               float{float16(-0.375)} == -0.375F, float{float16(6e-8)} == std::ldexp(1.0F, -24),
               std::isinf(float{float16(1e9)}), std::isnan(float{float16(std::nan(""))}));
}

TEST(Api, SettingsAndDevices) {
    SetTraceLevel(GetTraceLevel());
    SetCheckedMode(GetCheckedMode());
    SetMaxNumCPUThreads(GetMaxNumCPUThreads());
    SetDefaultUnitGainValue(DefaultUnitGainValue());
    EXPECT_ALL(Internal::MaxNumCPUThreadsSet(), DataTypeName(AsDataType<char>()) == std::string("Int8"),
               DataTypeSize(DataType::Double) == 8, IsSparseStorageFormat(StorageFormat::SparseBlockCol),
               DeviceKindName(kCpu.Type()) == kCpu.AsString(), kCpu.Id() == 0, !kCpu.IsLocked(),
               DeviceDescriptor::AllDevices().back() == kCpu);
    EXPECT_ANY_THROW(DeviceDescriptor::GetGPUProperties(kCpu));
    EXPECT_ANY_THROW(DeviceDescriptor::GPUDevice(999));
    const GPUProperties gpu{0, 9, 0, 128, "name", 1};
    EXPECT_EQ(gpu.deviceId + gpu.versionMajor + gpu.versionMinor + gpu.cudaCores + gpu.totalMemory, 138);

    CNTK::Test::DeviceSelectionTestFixture::Reset();
    DeviceDescriptor::SetExcludedDevices({kCpu});
    EXPECT_FALSE(DeviceDescriptor::TrySetDefaultDevice(kCpu));
    CNTK::Test::DeviceSelectionTestFixture::Reset();
    EXPECT_ALL(DeviceDescriptor::TrySetDefaultDevice(kCpu), DeviceDescriptor::UseDefaultDevice() == kCpu);
}

TEST(Api, ShapesAndAxes) {
    const NDShape open{NDShape::InferredDimension, NDShape::FreeDimension}, shape = NDShape(2, 3).AppendShape({4});
    EXPECT_ALL(open.HasInferredDimension(), open.HasFreeDimension(), open.HasUnboundDimension(), NDShape().IsScalar(),
               NDShape::Unknown().IsUnknown(), shape.Rank() == shape.NumAxes(), shape.Dimensions()[2] == shape[2],
               shape.SubShape(1).TotalSize() == 12, open.AsString() == L"[? x *]");
    const Axis steps = Axis::NewUniqueDynamicAxis(L"steps");
    EXPECT_ALL(Axis(1).IsStaticAxis(), Axis(-1).StaticAxisIndex() == -1, steps.IsSequenceAxis(), steps.IsOrdered(),
               Axis(steps.Name()) == steps, !steps.AsString().empty(), Axis::DefaultBatchAxis().IsBatchAxis(),
               Axis::OperandSequenceAxis().IsDynamicAxis(), Axis::AllStaticAxes() != Axis::AllAxes(),
               Axis::EndStaticAxis().IsStaticAxis(), Axis::UnknownDynamicAxes().size() == 1,
               Axis::DefaultInputVariableDynamicAxes()[0] == Axis::DefaultDynamicAxis(),
               std::hash<Axis>()(steps) != std::hash<NDShape>()(shape));
}

TEST(Api, ArraysAndMasks) {
    Floats numbers = {1, 0, 0, 2};
    NDArrayView view({2, 2}, numbers.data(), numbers.size(), kCpu);
    view.WritableDataBuffer<float>()[0] = 3;
    view.ChangeDevice(kCpu);
    const NDArrayViewPtr column = view.SliceView({0, 1}, {2}), copy = view.DeepClone(kCpu);
    copy->SetValue(5.0F);
    EXPECT_ALL(view.Device() == kCpu, view.GetDataType() == kFloat, !view.IsSparse(), column->IsSliceView(),
               view.Alias(true)->IsReadOnly(), view.AsShape({4})->DataBuffer<float>()[0] == 3, !view.AsString().empty(),
               FloatsOf(column) == Floats({0, 2}), FloatsOf(copy) == Floats(4, 5),
               NDArrayView(7.0).AsScalar<float>() == 7,
               NDArrayView::RandomNormal<float>({1}, 0, 1)->AsScalar<float>() < 9,
               NDArrayView::RandomUniform<float>({1}, 2, 3)->AsScalar<float>() >= 2);

    const SparseIndexType starts[] = {0, 1, 2}, rows[] = {0, 1}, blocks[] = {-1, 0};
    const NDArrayView sparse({2, 2}, starts, rows, numbers.data(), 2, kCpu);
    NDArrayView gradient(kFloat, StorageFormat::SparseBlockCol, {2, 2}, kCpu);
    gradient.AdjustSparseBlockColumn(blocks, 1, false);
    EXPECT_ALL(sparse.GetStorageFormat() == StorageFormat::SparseCSC,
               std::get<3>(sparse.SparseCSCDataBuffers<float>()) == 2,
               std::get<3>(gradient.SparseBlockColumnDataBuffers<float>()) == 1);

    NDMask mask({2, 2});
    mask.MarkSequenceBegin({0, 0});
    mask.InvalidateSection({1, 0}, {1, 1});
    mask.MaskSection({1, 1}, {1, 1});
    const NDMaskPtr kept = mask.DeepClone();
    mask.Alias()->Clear();
    EXPECT_ALL(mask.MaskedCount() == 0, kept->MaskedCount() == 2, mask.Device() == kCpu, mask.Shape() == view.Shape());
    mask.CopyFrom(*kept);
    EXPECT_EQ(mask.DataBuffer()[0], MaskKind::SequenceBegin);
}

TEST(Api, Values) {
    const Variable x = InputVariable({2}, kFloat);
    const std::vector<Floats> sequences = {{1, 0, 0, 1}, {0, 1}};
    const ValuePtr value = Value::Create({2}, sequences, kCpu), copy = value->DeepClone();
    copy->CopyFrom(*Value::CreateBatchOfSequences({2}, sequences, {true, true}, kCpu));
    std::vector<Floats> dense;
    std::vector<std::vector<size_t>> indices;
    copy->CopyVariableValueTo(x, dense);
    Value::CreateBatch<float>(2, {1, Value::OneHotSkip}, kCpu)->CopyVariableValueTo(x, indices);
    copy->Erase();
    const ValuePtr scalar(new Value(ArrayOf({4})), [](ReferenceCount* object) { delete object; });
    EXPECT_ALL(dense == sequences, indices[0][0] == 1, !copy->IsValid(), value->Device() == kCpu, !value->IsSparse(),
               value->GetDataType() == kFloat, value->GetStorageFormat() == StorageFormat::Dense,
               value->Alias(true)->IsReadOnly(), value->MaskedCount() == value->Mask()->MaskedCount(),
               value->Shape() == value->Data()->Shape(), !value->AsString().empty(), scalar->AsScalar<float>() == 4,
               value->UnpackVariableValue(x, kCpu).size() == 2,
               Internal::AreEqual(*value, *Value::Create({2}, value->UnpackVariableValue(x, kCpu), kCpu)));
}

TEST(Api, Dictionaries) {
    const Folder folder;
    Dictionary dictionary, other;
    dictionary.Add(L"a", 1, L"b", L"text");
    other[L"c"] = NDShape{2};
    dictionary.Add(other);
    dictionary.Save(folder / "dictionary");
    dictionary[L"a"].Save(folder / "value");
    std::stringstream stream;
    stream << dictionary;
    stream >> other;
    const Dictionary::DictionaryIterator first = dictionary.begin();
    const Dictionary::ConstDictionaryIterator last = dictionary.cend();
    EXPECT_ALL(other == dictionary, Dictionary::Load(folder / "dictionary") == dictionary, dictionary.Contains(L"c"),
               DictionaryValue::Load(folder / "value").Value<int>() == 1, dictionary.Keys().size() == dictionary.Size(),
               dictionary.GetOrElse(L"z", 5) == 5, !DictionaryValue().HasValue(), first != dictionary.end(),
               std::distance(dictionary.cbegin(), last) == 3,
               DictionaryValue::TypeName(dictionary[L"b"].ValueType()) == std::string("String"));
}

}  // namespace
}  // namespace api
