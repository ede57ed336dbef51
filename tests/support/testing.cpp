#include "support/testing.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

// Null unless a sanitizer's allocator has replaced the one that mallinfo2 describes.
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();  // NOLINT(readability-identifier-naming)

namespace CNTK::test {
namespace {

template <typename Visit>
auto WithElementType(DataType type, const Visit& visit) {
    switch (type) {
        case DataType::Float: return visit(float{});
        case DataType::Float16: return visit(float16{});
        case DataType::Int8: return visit(std::int8_t{});
        case DataType::Int16: return visit(std::int16_t{});
        case DataType::Int32: return visit(std::int32_t{});
        case DataType::Int64: return visit(std::int64_t{});
        case DataType::UInt8: return visit(std::uint8_t{});
        default: return visit(double{});
    }
}

// Which of a Value's elements are not padding.
std::vector<size_t> ValidPositions(const Value& value) {
    const size_t count = value.Shape().TotalSize();
    const NDMaskPtr mask = value.Mask();
    std::vector<size_t> positions;
    for (size_t i = 0; i < count; ++i)
        if (!mask || mask->DataBuffer()[i / (count / mask->Shape().TotalSize())] != MaskKind::Invalid)
            positions.push_back(i);
    return positions;
}

// Uneven, since equal weights would hide a gradient that reaches the wrong element. Float16 holds them exactly.
double RootWeight(size_t position) { return 0.5 + static_cast<double>(position * 5 % 13) / 8; }

// glibc keeps up to 7 freed blocks of each small size for the thread, and counts them as in use. That share is constant
// only when the cache is full.
void FillAllocatorCache() {
    for (size_t bytes = 24; bytes <= 1032; bytes += 16) {
        std::array<std::vector<char>, 16> blocks;
        for (std::vector<char>& block : blocks) block.resize(bytes);
    }
}

}  // namespace

NDArrayViewPtr Array(const NDShape& shape, const Numbers& numbers, DataType type) {
    return WithElementType(type, [&]<typename T>(T) {
        const std::vector<T> elements(numbers.begin(), numbers.end());
        return NDArrayView(shape, elements).DeepClone(TestedDevice(), false);
    });
}

void SetElement(const NDArrayViewPtr& array, size_t position, double number) {
    array->AsShape({array->Shape().TotalSize()})->SliceView({position}, {1})->SetValue(number);
}

Numbers NumbersOf(const NDArrayViewPtr& array) {
    NDArrayView dense(array->GetDataType(), array->Shape(), Cpu());
    dense.CopyFrom(*array);
    return WithElementType(array->GetDataType(), [&]<typename T>(T) {
        return Numbers(dense.DataBuffer<T>(), dense.DataBuffer<T>() + dense.Shape().TotalSize());
    });
}

Numbers NumbersOf(const ValuePtr& value) {
    const Numbers all = NumbersOf(value->Data());
    Numbers valid;
    for (const size_t position : ValidPositions(*value)) valid.push_back(all[position]);
    return valid;
}

Sequences SequencesOf(const ValuePtr& value) {
    const Numbers all = NumbersOf(value->Data());
    Sequences sequences(value->Shape().Dimensions().back());
    for (const size_t position : ValidPositions(*value))
        sequences[position / (all.size() / sequences.size())].push_back(all[position]);
    return sequences;
}

Numbers Bench::Draw(size_t count, double low, double high) {
    std::uniform_real_distribution<double> within(0.2, 0.45);
    Numbers numbers(count);
    for (size_t i = 0; i < count; ++i)
        numbers[i] = low + (high - low) * (static_cast<double>(i) + within(random)) / static_cast<double>(count);
    std::ranges::shuffle(numbers, random);
    if (drawsHalves)
        for (double& number : numbers) number = static_cast<float>(float16(number));
    return numbers;
}

Variable Bench::Feed(const Variable& input, const ValuePtr& value) {
    arguments[input] = value;
    return input;
}

ValuePtr Bench::Padded(const NDShape& sample, const Sequences& sequences, const std::vector<bool>& starts) const {
    std::vector<NDArrayViewPtr> views;
    for (const Numbers& steps : sequences)
        views.push_back(Array(sample.AppendShape({steps.size() / sample.TotalSize()}), steps, type));
    return Value::Create(sample, views, starts, TestedDevice());
}

Variable Bench::Batch(const NDShape& sample, const Numbers& numbers) {
    const NDShape shape = sample.AppendShape({numbers.size() / sample.TotalSize()});
    return Feed(InputVariable(sample, type, true, L"", BatchAxis()),
                std::make_shared<Value>(Array(shape, numbers, type)));
}

Variable Bench::GivenBatch(const NDShape& sample, const Numbers& numbers) {
    return Feed(InputVariable(sample, type, BatchAxis()), arguments.extract(Batch(sample, numbers)).mapped());
}

Variable Bench::RandomBatch(const NDShape& sample, size_t samples, double low, double high) {
    return Batch(sample, Draw(sample.TotalSize() * samples, low, high));
}

Variable Bench::Steps(const NDShape& sample, const Sequences& sequences, const Axis& axis) {
    return Feed(InputVariable(sample, type, true, L"", {axis, Axis::DefaultBatchAxis()}), Padded(sample, sequences));
}

Variable Bench::GivenSteps(const NDShape& sample, const Sequences& sequences, const Axis& axis) {
    return Feed(InputVariable(sample, type, {axis, Axis::DefaultBatchAxis()}), Padded(sample, sequences));
}

Variable Bench::RandomSteps(const NDShape& sample, const std::vector<size_t>& lengths, const Axis& axis) {
    Sequences sequences;
    for (const size_t length : lengths) sequences.push_back(Draw(length * sample.TotalSize()));
    return Steps(sample, sequences, axis);
}

Variable Bench::Ids(const std::vector<std::vector<int>>& sequences, const Axis& axis) {
    return Feed(InputVariable({}, DataType::Int32, {axis, Axis::DefaultBatchAxis()}),
                Value::Create(NDShape(), sequences, TestedDevice()));
}

Variable Bench::OneHotSteps(size_t classes, const std::vector<std::vector<size_t>>& sequences) {
    return Feed(InputVariable({classes}, true, type), WithElementType(type, [&]<typename T>(T) {
                    return Value::Create<T>(classes, sequences, TestedDevice());
                }));
}

Parameter Bench::RandomWeights(const NDShape& shape, double low, double high) {
    return Weights(shape, Draw(shape.TotalSize(), low, high));
}

ValuePtr Bench::Evaluate(const Variable& output) const {
    Values outputs = {{output, nullptr}};
    Combine({output})->Evaluate(arguments, outputs, TestedDevice());
    return outputs.at(output);
}

ValuePtr Bench::Train(const Variable& output) const {
    Values outputs = {{output, nullptr}};
    Combine({output})->Forward(arguments, outputs, TestedDevice(), {output});
    return outputs.at(output);
}

Numbers Bench::Gradient(const Variable& output, const Variable& leaf) const {
    Values gradients = {{leaf, nullptr}};
    Combine({output})->Gradients(arguments, gradients, TestedDevice());
    return NumbersOf(gradients.at(leaf));
}

void Bench::ExpectValues(const Variable& output, const NDShape& shape, const Numbers& expected,
                         double tolerance) const {
    EXPECT_EQ(output.Shape().AsString(), shape.AsString());
    for (const bool reference : {false, true}) {
        SCOPED_TRACE(reference ? "reference back end" : "the device's back end");
        const UsingOptions options({.referenceBackEnd = reference});
        ExpectNear(NumbersOf(Evaluate(output)), expected, tolerance);
    }
}

void Bench::ExpectGradientsMatchFiniteDifferences(const Variable& output) const {
    constexpr double kStep = 1e-6;
    const FunctionPtr function = Combine({output});
    Values outputs = {{output, nullptr}};
    const auto weightedSum = [&] {
        function->Forward(arguments, outputs, TestedDevice(), {output});
        const Numbers all = NumbersOf(outputs.at(output)->Data());
        double sum = 0;
        for (const size_t position : ValidPositions(*outputs.at(output))) sum += RootWeight(position) * all[position];
        return sum;
    };

    const std::vector<Variable> leaves = LearnableLeaves(function);
    ASSERT_FALSE(leaves.empty());
    const std::vector<ValuePtr> results = OutputAndGradients(function, arguments);
    for (size_t i = 0; i < leaves.size(); ++i) {
        const Variable& leaf = leaves[i];
        SCOPED_TRACE(testing::Message() << "gradient of " << leaf.AsString());
        const ValuePtr value = leaf.IsParameter() ? std::make_shared<Value>(leaf.GetValue()) : arguments.at(leaf);
        const Numbers originals = NumbersOf(value->Data());
        Numbers slopes;
        for (const size_t position : ValidPositions(*value)) {
            const double original = originals[position];
            const auto sumAt = [&](double number) {
                SetElement(value->Data(), position, number);
                return weightedSum();
            };
            slopes.push_back((sumAt(original + kStep) - sumAt(original - kStep)) / (2 * kStep));
            SetElement(value->Data(), position, original);
        }
        ExpectNear(NumbersOf(results[1 + i]), slopes, 1e-5);
    }
}

std::vector<Variable> LearnableLeaves(const FunctionPtr& function) {
    std::vector<Variable> leaves = function->Inputs();
    std::erase_if(leaves, [](const Variable& leaf) { return !leaf.NeedsGradient(); });
    return leaves;
}

std::vector<ValuePtr> OutputAndGradients(const FunctionPtr& function, const Values& arguments) {
    const Variable output = function->Output();
    Values outputs = {{output, nullptr}}, gradients;
    const BackPropStatePtr state = function->Forward(arguments, outputs, TestedDevice(), {output});
    std::vector<ValuePtr> results = {outputs.at(output)};

    Numbers weights(results[0]->Shape().TotalSize());
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = RootWeight(i);
    const auto root = std::make_shared<Value>(Array(results[0]->Shape(), weights, output.GetDataType()));
    const std::vector<Variable> leaves = LearnableLeaves(function);
    for (const Variable& leaf : leaves) gradients[leaf] = nullptr;
    function->Backward(state, {{output, root}}, gradients);
    for (const Variable& leaf : leaves) results.push_back(gradients.at(leaf));
    return results;
}

void ExpectNear(const Numbers& actual, const Numbers& expected, double tolerance) {
    ASSERT_EQ(actual.size(), expected.size()) << testing::PrintToString(actual);
    for (size_t i = 0; i < actual.size(); ++i) {
        if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
        ASSERT_TRUE(std::isfinite(expected[i]) &&
                    std::abs(actual[i] - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])))
            << "element " << i << " is " << actual[i] << ", not " << expected[i] << ", in "
            << testing::PrintToString(actual);
    }
}

void ExpectWithin(const Numbers& actual, const Numbers& expected, double distance) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i)
        ASSERT_TRUE(std::isfinite(expected[i]) && std::abs(actual[i] - expected[i]) <= distance)
            << "element " << i << " is " << actual[i] << ", not within " << distance << " of " << expected[i];
}

double LargestMagnitude(const Numbers& numbers) {
    double largest = 0;
    for (const double number : numbers) largest = std::max(largest, std::abs(number));
    return largest;
}

void ExpectThrows(const std::function<void()>& work, const std::vector<std::string>& parts) {
    try {
        work();
        ADD_FAILURE() << "Nothing was thrown; expected " << testing::PrintToString(parts);
    } catch (const std::exception& error) {
        for (const std::string& part : parts)
            EXPECT_PRED_FORMAT2(testing::IsSubstring, part, std::string(error.what()));
    }
}

ScratchFolder::ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "cntk-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("Cannot make " + pattern);
    path = pattern;
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

size_t AllocatedBytes() {
    if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
    FillAllocatorCache();
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

}  // namespace CNTK::test
