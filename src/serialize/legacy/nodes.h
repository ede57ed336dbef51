// The node types of version 1. Each has one function, which reads a node's payload and returns how to build it.
#pragma once

#include <functional>
#include <optional>

#include "PrimitiveOpType.h"
#include "graph/op_def.h"
#include "serialize/legacy/reader.h"

namespace CNTK::legacy {

using detail::Attributes;
using detail::Fail;
using detail::ToList;
using Op = PrimitiveOpType;

/// What a node has become.
struct Built {
    Variable variable;
    bool isUsed = false;
    size_t copies = 0;  ///< Of its stored value.
};

/// A node whose inputs have been built.
struct Site {
    std::wstring name;
    std::wstring uid;  ///< Empty unless the file has one.
    DataType type;
    DeviceDescriptor device;
    std::vector<Built*> inputs;
    std::vector<Variable> operands;  ///< At first, the inputs' variables.

    const Variable& Operand(size_t index) const;
    /// The node, as a primitive over the operands.
    Variable Make(Op op, const Dictionary& attributes = {}) const;
    Variable Input(const NDShape& shape, bool isSparse, bool needsGradient, const std::vector<Axis>& axes) const;
    Variable Stored(VariableKind kind, const NDArrayViewPtr& value, const NDShape& shape) const;
    NDArrayViewPtr CopyOfValue(size_t operand, const DeviceDescriptor& where) const;
    /// Replaces a stored operand by one of the same kind, name and uid.
    void ReplaceValue(size_t operand, const NDArrayViewPtr& value, const NDShape& shape);
    /// Gives the first operand, which files store as a matrix, the shape that its operator needs.
    void ReshapeWeights(const NDShape& shape);
};

struct Recipe {
    /// Empty for a node that only declares something.
    std::function<Variable(Site&)> build;
    /// Only a delay has this, and with it a recurrence has shapes before it is closed.
    std::optional<NDShape> delayedShape;
};

using NodeReader = std::function<Recipe(Reader&)>;

/// Throws UnsupportedInput, which names the node, for a type that has no version 2 form.
const NodeReader& ReaderFor(const std::wstring& type, const std::wstring& nodeName);

/// A primitive that needs nothing but its attributes.
inline Recipe Plain(Op op, const Dictionary& attributes = {}) {
    return {[=](Site& site) { return site.Make(op, attributes); }};
}

// operators.cpp
/// A primitive whose operands begin with the inputs that `order` lists.
Recipe Reordered(Op op, const std::vector<size_t>& order, const Dictionary& attributes = {});
Recipe ReadTimes(Reader& in, Op op);
Recipe ReadDelay(Reader& in, Op op);
Recipe ReadRnnStack(Reader& in);
Recipe ReadWhere(Reader& in);
Recipe ReadSlice(Reader& in);
Recipe ReadRowStack(Reader& in);
Recipe ReadReshape(Reader& in);
Recipe ReadTranspose(Reader& in);
Recipe ReadReduction(Reader& in);
Recipe ReadDropout(Reader& in);
Recipe ReadSampling(Reader& in, Op op);
Recipe ReadEditDistance(Reader& in);
Recipe ReadForwardBackward(Reader& in);
Recipe ReadLattice(Reader& in);

// values.cpp
Recipe ReadInput(Reader& in, bool isSparse);
Recipe ReadParameter(Reader& in);
Recipe ReadStatistic(Reader& in);
Recipe ReadNormalization(Reader& in);
Recipe ReadBatchNormalization(Reader& in);
/// The dynamic axes that the name of one stands for.
std::vector<Axis> AxesNamed(const std::wstring& name);

// images.cpp
Recipe ReadConvolution(Reader& in);
Recipe ReadPooling(Reader& in);
Recipe ReadUnpooling(Reader& in);
Recipe ReadPlanePooling(Reader& in, bool isMax);
Recipe ReadRegionPooling(Reader& in);
Recipe ReadCrop(Reader& in);
/// Throws unless the code means width, height, channels.
void RequirePlanarLayout(int layout);

}  // namespace CNTK::legacy
