#include "exercise.h"

#include "harness.h"

namespace CNTK::fuzz {
namespace {

// Any model may honestly ask for more memory or time than the fuzzer has.
constexpr size_t kSmallValue = 2048;
constexpr size_t kUnboundSize = 4, kSteps = 3, kSequences = 2;

NDShape Bound(NDShape shape) {
    for (size_t axis = 0; axis < shape.Rank(); ++axis)
        if (NDShape{shape[axis]}.HasUnboundDimension()) shape[axis] = kUnboundSize;
    return shape;
}

bool IsSmall(const Variable& variable) {
    if (variable.Shape().IsUnknown()) return true;
    const NDShape shape = Bound(variable.Shape());
    double size = 1;
    for (const size_t dimension : shape.Dimensions()) size *= static_cast<double>(std::max<size_t>(dimension, 1));
    return size <= kSmallValue;
}

bool IsSmall(const FunctionPtr& model) {
    bool isSmall = true;
    const auto check = [&](const FunctionPtr& node) {
        for (const Variable& input : node->Inputs()) isSmall &= IsSmall(input);
        for (const Variable& output : node->Outputs()) isSmall &= IsSmall(output);
    };
    model->PreorderTraverse(check, /*intoBlocks=*/true);
    return isSmall;
}

ValuePtr OnesFor(const Variable& argument) {
    NDShape shape = Bound(argument.Shape());
    for (const Axis& axis : argument.DynamicAxes()) shape = shape.AppendShape({axis.IsOrdered() ? kSteps : kSequences});
    const DeviceDescriptor cpu = DeviceDescriptor::CPUDevice();
    const StorageFormat format = argument.IsSparse() ? StorageFormat::SparseCSC : StorageFormat::Dense;
    const auto array = MakeSharedObject<NDArrayView>(argument.GetDataType(), format, shape, cpu);
    array->CopyFrom(NDArrayView(1.0, argument.GetDataType(), shape, cpu));
    return MakeSharedObject<Value>(array);
}

void Evaluate(const FunctionPtr& model) {
    std::unordered_map<Variable, ValuePtr> arguments, outputs;
    for (const Variable& argument : model->Arguments()) arguments[argument] = OnesFor(argument);
    for (const Variable& output : model->Outputs()) outputs[output] = nullptr;
    model->Evaluate(arguments, outputs);
}

void ReadToTheEnd(MinibatchSourceConfig configuration) {
    constexpr size_t kSamples = 16;
    configuration.maxSweeps = 2;
    configuration.traceLevel = TraceLevel::Error;
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(configuration);
    source->GetNextMinibatch(kSamples);
    const Dictionary checkpoint = source->GetCheckpointState();
    while (!source->GetNextMinibatch(kSamples).empty()) continue;
    source->RestoreFromCheckpoint(checkpoint);
    source->GetNextMinibatch(0, kSamples, /*workers=*/2, /*rank=*/1);
}

}  // namespace

void ExerciseModel(const FunctionPtr& model) {
    model->AsString();
    std::vector<unsigned char> saved;
    model->Save(saved);
    if (IsSmall(model)) Evaluate(model);
}

void ExerciseData(const std::vector<Deserializer>& files) {
    const MinibatchSourceConfig inOrder(files, /*randomize=*/false);
    MinibatchSourceConfig shuffled = inOrder, truncated = inOrder;
    shuffled.randomizationWindowInSamples = 8;
    truncated.truncationLength = 2;
    for (const MinibatchSourceConfig& configuration : {inOrder, shuffled, truncated}) ReadToTheEnd(configuration);
}

void ExerciseFrames(const std::vector<Deserializer>& files) {
    MinibatchSourceConfig configuration(files);
    configuration.isFrameModeEnabled = true;
    ReadToTheEnd(configuration);
}

}  // namespace CNTK::fuzz
