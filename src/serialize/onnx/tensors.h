// Functions that add nodes to a graph, so that the rules read as formulas. Missing trailing axes count as 1.
#pragma once

#include <optional>
#include <span>

#include "serialize/onnx/builder.h"

namespace CNTK::onnx {

Shape Reversed(std::span<const Dim> sizes);
/// The values of sizes that are all constants.
Integers Constants(const Shape& sizes);

/// A node with one output, of its first input's type.
Tensor Apply(const std::string& op, const std::vector<Tensor>& inputs, Shape shape, const Attributes& attributes = {});

// ---- Forms ----

Tensor Reshape(Tensor x, Shape shape);
/// To Bool, it tells which elements are not zero.
Tensor Cast(Tensor x, Type type);
/// In float, if it is only a float that has been widened.
Tensor Narrowed(const Tensor& x);
Tensor Expand(const Tensor& x, const Shape& shape);
/// The result's axis i is the operand's axis `order[i]`.
Tensor Transpose(const Tensor& x, const std::vector<size_t>& order);
Tensor Slice(const Tensor& x, size_t axis, const Dim& start, const Dim& count, Index step = 1);
Tensor Concat(const std::vector<Tensor>& pieces, size_t axis);
/// The size of an axis, as the runtime finds it.
Tensor Measure(const Tensor& x, size_t axis);

// ---- Arithmetic ----

/// A tensor, or a number or size that takes the type of the other operands.
struct Term {
    std::variant<Tensor, Dim, double> value;

    Term(const Tensor& tensor) : value(tensor) {}
    Term(const Dim& size) : value(size) {}
    Term(double number) : value(number) {}
};

/// A node that broadcasts its operands. Its result has their type unless another is given.
Tensor Elementwise(const std::string& op, const std::vector<Term>& terms, std::optional<Type> type = {});

inline Tensor operator+(const Term& a, const Term& b) { return Elementwise("Add", {a, b}); }
inline Tensor operator-(const Term& a, const Term& b) { return Elementwise("Sub", {a, b}); }
inline Tensor operator*(const Term& a, const Term& b) { return Elementwise("Mul", {a, b}); }
inline Tensor operator/(const Term& a, const Term& b) { return Elementwise("Div", {a, b}); }
inline Tensor Max(const Term& a, const Term& b) { return Elementwise("Max", {a, b}); }
inline Tensor Min(const Term& a, const Term& b) { return Elementwise("Min", {a, b}); }
inline Tensor Equal(const Term& a, const Term& b) { return Elementwise("Equal", {a, b}, Type::Bool); }
inline Tensor Less(const Term& a, const Term& b) { return Elementwise("Less", {a, b}, Type::Bool); }
inline Tensor LessEqual(const Term& a, const Term& b) { return Elementwise("LessOrEqual", {a, b}, Type::Bool); }
inline Tensor And(const Tensor& a, const Tensor& b) { return Elementwise("And", {a, b}); }
inline Tensor IsIndex(const Tensor& x, const Term& count) { return And(LessEqual(0, x), Less(x, count)); }
inline Tensor Where(const Tensor& condition, const Term& a, const Term& b) {
    return Elementwise("Where", {Cast(condition, Type::Bool), a, b});
}

/// One of ONNX's Reduce operators. The axes stay, with size 1.
Tensor Reduce(const std::string& op, const Tensor& x, const std::vector<size_t>& axes);
/// ArgMax or ArgMin, likewise.
Tensor FindExtreme(const std::string& op, const Tensor& x, size_t axis);

// ---- Indices; those that are negative count from the end ----

/// 0, 1, 2 and so on, along one axis of an otherwise single element.
Tensor Positions(Builder& builder, const Dim& count, size_t axis = 0);
/// The indices' axes replace that one.
Tensor Gather(const Tensor& x, const Tensor& indices, size_t axis);
/// Each index picks along axis 0, at its own position on the other axes.
Tensor GatherElements(const Tensor& x, const Tensor& indices);
/// The positions at which a mask is true, as [count x the mask's axes, last first]. It binds the symbol `count`.
Tensor NonZero(const Tensor& mask, const Dim& count);

}  // namespace CNTK::onnx
