// What the tests share: operands that bring their own data, and checks that take one call.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "CNTKLibrary.h"

namespace CNTK::test {

using Numbers = std::vector<double>;
using Sequences = std::vector<Numbers>;
using Values = std::unordered_map<Variable, ValuePtr>;

constexpr size_t kFree = NDShape::FreeDimension, kInferred = NDShape::InferredDimension;

inline DeviceDescriptor Cpu() { return DeviceDescriptor::CPUDevice(); }
/// The CPU, unless the tests were told to use a GPU.
inline DeviceDescriptor TestedDevice() { return DeviceDescriptor::UseDefaultDevice(); }
inline std::vector<Axis> BatchAxis() { return {Axis::DefaultBatchAxis()}; }

/// A dense array of the numbers, converted to the type.
NDArrayViewPtr Array(const NDShape& shape, const Numbers& numbers, DataType type = DataType::Double);
/// Changes one element of a dense array of doubles, on any device.
void SetElement(const NDArrayViewPtr& array, size_t position, double number);
/// All the elements of an array of any type and format.
Numbers NumbersOf(const NDArrayViewPtr& array);
/// The same, without a Value's padding.
Numbers NumbersOf(const ValuePtr& value);
/// The valid steps of each sequence of a Value shaped [sample x steps x sequences].
Sequences SequencesOf(const ValuePtr& value);

/// Makes the operands of a graph, remembers their data, and runs the graph on it. Its random numbers are seeded.
class Bench {
public:
    explicit Bench(DataType elementType = DataType::Double, unsigned seed = 1) : type(elementType), random(seed) {}

    /// Distinct numbers between the bounds, spaced so that a finite difference crosses no tie.
    Numbers Draw(size_t count, double low = -1, double high = 1);
    /// A whole number from `low` to `high`, both included.
    size_t Between(size_t low, size_t high) { return low + random() % (high - low + 1); }

    /// An input with the batch axis and a gradient. It has as many samples as the numbers fill.
    Variable Batch(const NDShape& sample, const Numbers& numbers);
    Variable RandomBatch(const NDShape& sample, size_t samples = 2, double low = -1, double high = 1);
    /// An input with both dynamic axes and a gradient.
    Variable Steps(const NDShape& sample, const Sequences& sequences, const Axis& axis = Axis::DefaultDynamicAxis());
    Variable RandomSteps(const NDShape& sample, const std::vector<size_t>& lengths = {3, 1, 4},
                         const Axis& axis = Axis::DefaultDynamicAxis());
    /// The same as Batch and Steps, without a gradient: for labels, indices and conditions.
    Variable GivenBatch(const NDShape& sample, const Numbers& numbers);
    Variable GivenSteps(const NDShape& sample, const Sequences& sequences,
                        const Axis& axis = Axis::DefaultDynamicAxis());
    /// An Int32 input with a number at each step.
    Variable Ids(const std::vector<std::vector<int>>& sequences, const Axis& axis = Axis::DefaultDynamicAxis());
    /// A sparse input of one-hot sequences.
    Variable OneHotSteps(size_t classes, const std::vector<std::vector<size_t>>& sequences);

    Parameter Weights(const NDShape& shape, const Numbers& numbers) const {
        return Parameter(Array(shape, numbers, type));
    }
    Parameter RandomWeights(const NDShape& shape, double low = -1, double high = 1);
    Constant Fixed(const NDShape& shape, const Numbers& numbers) const { return {Array(shape, numbers, type)}; }
    Constant Scalar(double number) const { return Constant::Scalar(type, number); }

    /// Gives any input its Value, and returns it.
    Variable Feed(const Variable& input, const ValuePtr& value);
    ValuePtr Padded(const NDShape& sample, const Sequences& sequences, const std::vector<bool>& starts = {}) const;

    /// The output, in inference mode and in training mode.
    ValuePtr Evaluate(const Variable& output) const;
    ValuePtr Train(const Variable& output) const;
    /// The gradient of the sum of the output, without padding.
    Numbers Gradient(const Variable& output, const Variable& leaf) const;

    /// Checks the output's shape, and its values without padding on both back ends.
    void ExpectValues(const Variable& output, const NDShape& shape, const Numbers& expected,
                      double tolerance = 1e-6) const;
    /// Checks the gradient of every leaf that has one, in training mode. It needs a Bench in double.
    void ExpectGradientsMatchFiniteDifferences(const Variable& output) const;

    DataType type;
    std::mt19937 random;
    Values arguments;
    bool drawsHalves = false;  ///< Whether Draw rounds to Float16, so that Benches of every type get equal numbers.
};

/// The leaves that have a gradient, in the order of `Inputs`.
std::vector<Variable> LearnableLeaves(const FunctionPtr& function);

/// A Function's only output in training mode, then the gradient of each of its LearnableLeaves. The gradient given to
/// the output is uneven, and the same in every type.
std::vector<ValuePtr> OutputAndGradients(const FunctionPtr& function, const Values& arguments);

/// The tolerance is relative, for numbers above 1.
void ExpectNear(const Numbers& actual, const Numbers& expected, double tolerance = 1e-6);
/// The distance is absolute, and every number must be finite.
void ExpectWithin(const Numbers& actual, const Numbers& expected, double distance);
double LargestMagnitude(const Numbers& numbers);

/// Expects an exception whose message contains every one of the parts.
void ExpectThrows(const std::function<void()>& work, const std::vector<std::string>& parts);

/// Sets the compiler's options while it lives.
class UsingOptions {
public:
    explicit UsingOptions(const CompilerOptions& options) : m_before(GetCompilerOptions()) {
        SetCompilerOptions(options);
    }
    UsingOptions(const UsingOptions&) = delete;
    UsingOptions& operator=(const UsingOptions&) = delete;
    ~UsingOptions() { SetCompilerOptions(m_before); }

private:
    CompilerOptions m_before;
};

/// A new folder, which is removed with its contents.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    std::filesystem::path path;
};

/// The bytes that the process has allocated and not freed.
size_t AllocatedBytes();

}  // namespace CNTK::test
