// What the files that define primitives share. Each keeps its OpDefs to itself, and lists them for the loader.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cntk/ops/structure.h"
#include "core/data_type.h"
#include "graph/op_def.h"
#include "ops/lower_context.h"
#include "ops/registry.h"

namespace CNTK::ops {

using detail::Attributes;
using detail::Describe;
using detail::InferContext;
using detail::IsBound;
using detail::OpDef;
using detail::Primitive;
using detail::Shapes;
using detail::ToList;

// ---- Rules that many primitives have ----

inline Shapes SameShape(const InferContext& op) { return op.Shape(0); }
/// The operands broadcast together; stored ones take their inferred dimensions from that.
Shapes BroadcastShape(const InferContext& op);
inline DataType FirstOperandType(const InferContext& op) { return op.Operand(0).GetDataType(); }
/// The common type, in which that operand's indices or condition have no say if their type is exact.
template <size_t Selector>
DataType TypeBeside(const InferContext& op) {
    return op.CommonDataType(Selector);
}
inline std::vector<Axis> NoDynamicAxes(const InferContext& /*op*/) { return {}; }
inline std::vector<Axis> BatchAxisOnly(const InferContext& /*op*/) { return {Axis::DefaultBatchAxis()}; }
template <size_t Operand>
std::vector<Axis> AxesOf(const InferContext& op) {
    return op.Operand(Operand).DynamicAxes();
}
/// The axes that a file stored, or else a sequence axis named after the first operand.
std::vector<Axis> NewSequenceAxes(const InferContext& op, const std::wstring& prefix);

/// Throws if the operand's dynamic axes are known, and are not `count` many.
void RequireDynamicAxes(const detail::OpContext& op, size_t operand, size_t count);

// ---- Building ----

/// Whether an axis that the user named is, or stands for, the variable's sequence axis.
inline bool IsSequenceAxisOf(const Variable& variable, const Axis& axis) {
    return axis.IsSequenceAxis() && (axis == Axis::OperandSequenceAxis() || !detail::HasKnownAxes(variable) ||
                                     (variable.HasSequenceAxis() && variable.DynamicAxes()[0] == axis));
}

/// The operands, with each that has only the batch axis spread along the sequences of the first that has them.
std::vector<Variable> OnCommonAxes(std::vector<Variable> operands);

/// A primitive of two operands. One that has only the batch axis is first spread along the other's sequences.
FunctionPtr BinaryPrimitive(const OpDef& def, const Variable& a, const Variable& b, const Dictionary& attributes,
                            const std::wstring& name);

/// A scalar constant of the variable's type, unless that would lose a fraction in silence.
inline Constant ScalarLike(const Variable& like, double value) {
    return Constant::Scalar(detail::IsExact(like.GetDataType()) ? DataType::Double : like.GetDataType(), value);
}

struct BlockTitle {
    std::wstring opName, name;
    Dictionary attributes;  ///< They only describe; the body decides the result.
};

/// A block whose body is built from a stand-in for each operand.
FunctionPtr MakeBlock(BlockTitle title, const std::vector<Variable>& operands,
                      const std::function<FunctionPtr(const std::vector<Variable>&)>& body);

/// The same, for a body that takes the stand-ins one by one.
template <typename Body, typename... Operands>
FunctionPtr BlockOf(BlockTitle title, const Body& body, const Operands&... operands) {
    return MakeBlock(std::move(title), {operands...}, [&](const std::vector<Variable>& inner) {
        return [&]<size_t... Indices>(std::index_sequence<Indices...>) {
            return body(inner[Indices]...);
        }(std::index_sequence_for<Operands...>());
    });
}

}  // namespace CNTK::ops
