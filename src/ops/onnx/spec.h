// An ONNX node as plain data, in the form that our own model files store.
#pragma once

#include <string>
#include <vector>

#include "cntk/dictionary.h"
#include "cntk/variable.h"

namespace CNTK::imported {

using Names = std::vector<std::wstring>;

constexpr size_t kFirstOpset = 7, kLastOpset = 29;
constexpr size_t kMaxTensorRank = 10;
/// Of graphs within nodes, such as the branches of an If.
constexpr size_t kMaxBodyDepth = 8;
/// A tensor of at most so many numbers can be known while compiling, as shapes and axes must be.
constexpr size_t kMaxKnown = 256;

struct Spec {
    std::wstring op;
    size_t opset;
    /// An optional one that is left out has no name. The last inputs are the `captures`.
    Names inputs, outputs;
    /// Numbers are lists of doubles, texts lists of strings, tensors arrays, and graphs stored Bodies.
    Dictionary attributes;
    size_t captures = 0;  ///< How many values its bodies read from the graph around them.

    Dictionary Stored() const;
    static Spec From(const Dictionary& stored);
};

/// Each node follows those that it reads, and no two values have one name.
struct Body {
    Names inputs, outputs;
    std::vector<Spec> nodes;

    Dictionary Stored() const;
    static Body From(const Dictionary& stored);
};

/// Whether there is a rule for that operator of the standard domain.
bool IsSupported(const std::wstring& op);

/// The type with that number in ONNX. It throws for those that the library lacks.
DataType TypeOfCode(std::int64_t code);

/// What the importer has found that an output is.
struct Declared {
    DataType type;
    NDShape shape;
};

/// A primitive that runs the node. It has an operand for each input that has a name.
FunctionPtr NodeFunction(const Spec& spec, const std::vector<Variable>& operands, const std::vector<Declared>& outputs);

}  // namespace CNTK::imported
