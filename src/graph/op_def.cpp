#include "graph/op_def.h"

#include <algorithm>

#include "cntk/ops/structure.h"
#include "core/data_type.h"

namespace CNTK::detail {
namespace {

std::vector<NDShape> OutputShapes(const OpDef& def, const InferContext& op, const std::vector<Axis>& outputAxes) {
    const auto isUnknown = [](const Variable& operand) { return operand.Shape().IsUnknown(); };
    const bool mayAssume = def.assumesShapes && outputAxes != Axis::UnknownDynamicAxes();
    if (mayAssume || std::ranges::none_of(op.Operands(), isUnknown)) return def.infer(op).list;
    return std::vector(def.outputCount != nullptr ? def.outputCount(op) : 1, NDShape::Unknown());
}

std::vector<Variable> NewOutputs(const OpDef& def, const InferContext& op) {
    const auto typeOf = [&](size_t output) {
        if (def.outputType != nullptr) return def.outputType(op, output);
        return def.dataType != nullptr ? def.dataType(op) : op.CommonDataType();
    };
    DataType type = typeOf(0);
    for (const Variable& operand : op.Operands())
        if (IsStored(operand) && operand.GetDataType() == DataType::Unknown && type != DataType::Unknown)
            FieldsOf(operand).type = type;

    const std::vector<Axis> axes = def.dynamicAxes != nullptr ? def.dynamicAxes(op) : op.CommonDynamicAxes();
    const bool needsGradient = std::ranges::any_of(op.Operands(), &Variable::NeedsGradient);
    std::vector<Variable> outputs;
    for (const NDShape& shape : OutputShapes(def, op, axes)) {
        if (!outputs.empty()) type = typeOf(outputs.size());
        outputs.push_back(OutputVariable(shape, type, axes, needsGradient && !IsExact(type), op.Node().Name()));
    }
    return outputs;
}

}  // namespace

size_t SizeOrUnbound(const NDShape& shape) {
    if (shape.HasInferredDimension()) return NDShape::InferredDimension;
    return shape.HasFreeDimension() ? size_t{NDShape::FreeDimension} : shape.TotalSize();
}

std::string OpContext::AttributeContext(const wchar_t* key) const {
    return fmt::format("{}: its attribute '{}'", Describe(m_node), Utf8(key));
}

size_t OpContext::AxisIndex(const Axis& axis, size_t rank, size_t beyond) const {
    if (!axis.IsStaticAxis()) Reject("it needs a static axis, not {}.", axis);
    const long given = axis == Axis::EndStaticAxis() ? static_cast<long>(rank) : axis.StaticAxisIndex();
    const long index = given < 0 ? given + static_cast<long>(rank) : given;
    if (index < 0 || std::cmp_greater_equal(index, rank + beyond))
        Reject("there is no axis {} in {}.", given, Describe(Operand(0)));
    return index;
}

std::vector<Axis> InferContext::CommonDynamicAxes() const {
    const Variable* first = nullptr;
    for (const Variable& operand : Operands()) {
        if (!HasKnownAxes(operand) || operand.DynamicAxes().empty()) continue;
        if (first == nullptr) first = &operand;
        if (operand.DynamicAxes() != first->DynamicAxes())
            Reject(
                "{} has the dynamic axes {}, but {} has {}. ReconcileDynamicAxes or Sequence::BroadcastAs can make "
                "them agree.",
                Describe(*first), first->DynamicAxes(), Describe(operand), operand.DynamicAxes());
    }
    if (first != nullptr) return first->DynamicAxes();
    return std::ranges::all_of(Operands(), HasKnownAxes) ? std::vector<Axis>() : Axis::UnknownDynamicAxes();
}

DataType InferContext::CommonDataType(size_t selector) const {
    std::vector<Variable> counted = Operands();
    if (selector < counted.size() && IsExact(counted[selector].GetDataType()))
        counted.erase(counted.begin() + static_cast<std::ptrdiff_t>(selector));
    if (counted.empty() && !Operands().empty()) return DataType::Float;

    const Variable* first = nullptr;
    for (const Variable& operand : counted) {
        if (ActsAsConstant(operand) || operand.GetDataType() == DataType::Unknown) continue;
        if (first == nullptr) first = &operand;
        if (operand.GetDataType() != first->GetDataType())
            Reject("{} holds {}, but {} holds {}. Cast one of them.", Describe(*first), first->GetDataType(),
                   Describe(operand), operand.GetDataType());
    }
    if (first != nullptr) return first->GetDataType();
    if (!std::ranges::all_of(counted, ActsAsConstant)) return DataType::Unknown;
    const auto typed = std::ranges::find_if(
        counted, [](const Variable& operand) { return operand.GetDataType() != DataType::Unknown; });
    return typed == counted.end() ? DataType::Unknown : typed->GetDataType();
}

size_t InferContext::Unify(size_t a, size_t b, const std::function<std::string()>& complaint) const {
    if (a == b || b == NDShape::InferredDimension) return a;
    if (IsBound(a) && IsBound(b)) Reject("{}", complaint());
    return IsBound(a) ? a : b;
}

NDShape InferContext::BroadcastShape(size_t firstOperand, size_t operandCount) const {
    std::vector<size_t> sizes;
    const Variable* widest = nullptr;
    for (const Variable& operand :
         std::span(Operands()).subspan(firstOperand, std::min(operandCount, Operands().size() - firstOperand))) {
        const NDShape& shape = operand.Shape();
        if (shape.IsUnknown()) continue;
        const auto complaint = [&] {
            return fmt::format("{} and {} do not broadcast: from axis 0 on, their sizes must be equal or 1.",
                               Describe(*widest), Describe(operand));
        };
        for (size_t axis = 0; axis < shape.Rank(); ++axis) {
            if (axis == sizes.size()) sizes.push_back(shape[axis]);
            size_t& size = sizes[axis];
            // A dimension that is still to be inferred follows even a 1.
            if (size == NDShape::InferredDimension || (size == 1 && shape[axis] != NDShape::InferredDimension))
                size = shape[axis];
            else if (shape[axis] != 1)
                size = Unify(size, shape[axis], complaint);
        }
        if (widest == nullptr || shape.Dimensions() == sizes) widest = &operand;
    }
    return widest == nullptr ? NDShape::Unknown() : NDShape(sizes);
}

void InferContext::InferShapeOf(size_t operand, const NDShape& shape) const {
    VariableFields& fields = FieldsOf(Operand(operand));
    if (!IsStored(Operand(operand)) || (!fields.shape.HasInferredDimension() && !fields.shape.IsUnknown()) ||
        fields.shape == shape)
        return;
    if (shape.HasFreeDimension())
        Reject("the shape of {} cannot be inferred from a free dimension.", Describe(Operand(operand)));
    RequireUsableShape(shape);
    fields.shape = shape;
}

void InferContext::Set(const wchar_t* key, const DictionaryValue& value) const {
    // Other threads may be reading a graph that has nothing left to infer.
    Dictionary& attributes = Node().State().attributes;
    if (!Has(key) || attributes[key] != value) attributes[key] = value;
}

PrimitiveFunction::PrimitiveFunction(const OpDef& def, const std::vector<Variable>& operands,
                                     const Dictionary& attributes, const std::wstring& name)
    : BuiltInFunction(operands, attributes, name), m_opName(def.opName != nullptr ? def.opName(attributes) : def.name) {
    State().def = &def;
    State().uid = NewUid(m_opName);
    if (operands.size() < def.arity.least || operands.size() > def.arity.most)
        Reject("{}: it cannot take {} operands.", Describe(*this), operands.size());
    if (def.initialState != nullptr) def.initialState(InferContext(*this));
}

void PrimitiveFunction::InferOutputs(std::vector<Variable>& outputs) {
    const OpDef& def = *State().def;
    try {
        outputs = def.infer == nullptr ? State().operands : NewOutputs(def, InferContext(*this));
    } catch (const std::exception& error) {
        // A rule's own complaints name the node. Those of what it calls, such as a size that overflows, do not.
        if (std::string_view(error.what()).starts_with(Describe(*this))) throw;
        RethrowWithContext(Describe(*this));
    }
}

FunctionPtr Primitive(const OpDef& def, const std::vector<Variable>& operands, const Dictionary& attributes,
                      const std::wstring& name) {
    return AsComposite(std::make_shared<PrimitiveFunction>(def, operands, attributes, name), name);
}

}  // namespace CNTK::detail
