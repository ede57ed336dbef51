#include "cntk/variable.h"

#include <algorithm>
#include <array>

#include "cntk/bindings.h"
#include "cntk/ops/structure.h"
#include "cntk/switches.h"
#include "core/error.h"
#include "graph/inference.h"
#include "graph/initializers.h"
#include "graph/ownership.h"
#include "graph/variable_fields.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;

namespace {

Variable StoredVariable(VariableKind kind, const NDArrayViewPtr& value, const std::wstring& name) {
    if (!value) Reject("{} '{}': its value is null.", Utf8(VariableKindName(kind)), Utf8(name));
    const bool learns = kind == VariableKind::Parameter;
    if (learns && (value->IsReadOnly() || value->IsSparse()))
        Reject("Parameter '{}': its value must be dense and writable.", Utf8(name));
    Variable variable = NewVariable(kind, {value->Shape(), value->GetDataType(), {}, learns}, name, value->IsSparse());
    FieldsOf(variable).value = value;
    return variable;
}

Variable PendingVariable(VariableKind kind, const NDShape& shape, DataType type, PendingValue pending,
                         const std::wstring& name) {
    if (shape.HasFreeDimension())
        Reject("{} '{}': its shape {} cannot have a free dimension.", Utf8(VariableKindName(kind)), Utf8(name), shape);
    Variable variable = NewVariable(kind, {shape, type, {}, kind == VariableKind::Parameter}, name);
    FieldsOf(variable).pending = std::move(pending);
    return variable;
}

Variable OfKind(VariableKind kind, const Variable& variable) {
    if (variable.Kind() != kind) Reject("{} is not a {}.", Describe(variable), Utf8(VariableKindName(kind)));
    return variable;
}

Variable OnlyOutput(const FunctionPtr& function) {
    if (!function) Reject("A null FunctionPtr cannot serve as a Variable.");
    return function->Output();
}

}  // namespace

std::wstring Internal::GenerateUid(const std::wstring& prefix) { return NewUid(prefix); }

const wchar_t* VariableKindName(VariableKind kind) {
    static constexpr std::array kNames = {L"Input", L"Output", L"Parameter", L"Constant", L"Placeholder"};
    if (static_cast<size_t>(kind) >= kNames.size()) Reject("There is no variable kind {}.", static_cast<size_t>(kind));
    return kNames[static_cast<size_t>(kind)];
}

Variable::Variable(const FunctionPtr& function) : Variable(OnlyOutput(function)) {}

Variable::Variable(const NDShape& shape, VariableKind kind, DataType type, const NDArrayViewPtr& value,
                   bool needsGradient, const std::vector<Axis>& dynamicAxes, bool isSparse, const std::wstring& name,
                   const std::wstring& uid)
    : Variable(NewVariable(kind, {shape, type, dynamicAxes, needsGradient}, name, isSparse)) {
    if (!uid.empty()) m_fields->uid = uid;
    if (!IsStored(*this)) return;
    if (!value || value->Shape() != shape || value->GetDataType() != type || !dynamicAxes.empty())
        Reject("{} needs a value of its shape and data type, and no dynamic axes.", Describe(*this));
    m_fields->value = value;
}

Variable::operator FunctionPtr() const {
    const FunctionPtr owner = Owner();
    return owner ? AsComposite(owner, owner->Name()) : Combine({*this});
}

const NDShape& Variable::Shape() const { return SignatureOverlay::Of(*this).shape; }
const std::vector<Axis>& Variable::DynamicAxes() const { return SignatureOverlay::Of(*this).dynamicAxes; }
VariableKind Variable::Kind() const { return FieldsOf(*this).kind; }
DataType Variable::GetDataType() const { return SignatureOverlay::Of(*this).type; }
const std::wstring& Variable::Name() const { return FieldsOf(*this).name; }
const std::wstring& Variable::Uid() const { return FieldsOf(*this).uid; }
bool Variable::IsSparse() const { return FieldsOf(*this).isSparse; }
bool Variable::NeedsGradient() const { return SignatureOverlay::Of(*this).needsGradient; }
bool Variable::HasBatchAxis() const { return std::ranges::any_of(DynamicAxes(), &Axis::IsBatchAxis); }
size_t Variable::CurrentValueTimeStamp() const { return FieldsOf(*this).timeStamp; }

std::wstring Variable::AsString() const {
    const bool isReversed = Internal::IsReversingTensorShapesInErrorMessagesEnabled();
    std::wstring axes;
    for (const Axis& axis : DynamicAxes())
        axes += (axes.empty() ? L"" : L", ") + std::wstring(axis.IsBatchAxis() ? L"#" : L"*");
    if (isReversed && HasSequenceAxis() && HasBatchAxis()) axes = L"#, *";
    axes = L"[" + (HasKnownAxes(*this) ? axes : L"???") + L"]";
    return std::wstring(VariableKindName(Kind())) + L"('" + (Name().empty() ? Uid() : Name()) + L"', " +
           (isReversed ? axes + L", " + Shape().AsString() : Shape().AsString() + L", " + axes) + L")";
}

FunctionPtr Variable::Owner() const {
    const FunctionPtr owner = FieldsOf(*this).owner.lock();
    return owner ? Handle(*owner) : nullptr;
}

NDArrayViewPtr Variable::GetValue() const {
    VariableFields& fields = FieldsOf(*this);
    if (fields.valueIsSet) return fields.value;
    if (IsConstant()) {
        // A scalar that an operator made for an operand of unknown type may never have learned one.
        const std::scoped_lock inferring(g_inferenceMutex);
        if (fields.type == DataType::Unknown) fields.type = DataType::Float;
    }
    const std::scoped_lock lock(fields.valueMutex);
    if (fields.pending) {
        if (fields.shape.IsUnknown() || fields.shape.HasUnboundDimension() || fields.type == DataType::Unknown)
            Throw<std::logic_error>("{} has no value yet: its shape or data type is still to be inferred.",
                                    Describe(*this));
        fields.value = InitialValue(*fields.pending, *this);
        fields.pending.reset();
    }
    if (!fields.value)
        Throw<std::logic_error>("{} has no stored value; only parameters and constants do.", Describe(*this));
    fields.valueIsSet = true;
    return fields.value;
}

void Variable::SetValue(const NDArrayViewPtr& value) const {
    if (!value) Reject("{}: SetValue was given null.", Describe(*this));
    VariableFields& fields = FieldsOf(*this);
    const auto fits = [](size_t mine, size_t given) { return mine == given || mine == NDShape::InferredDimension; };
    const bool sameShape = std::ranges::equal(Shape().Dimensions(), value->Shape().Dimensions(), fits) ||
                           (Shape().IsScalar() && value->Shape().IsScalar());
    if (!sameShape || (fields.type != value->GetDataType() && fields.type != DataType::Unknown))
        Reject("{} of {}: SetValue was given {} of {}.", Describe(*this), fields.type, value->Shape(),
               value->GetDataType());
    if (Shape().HasInferredDimension()) fields.shape = value->Shape();
    fields.type = value->GetDataType();
    if (const std::scoped_lock lock(fields.valueMutex); fields.pending)
        fields.pending->initializer = ConstantInitializer(0);
    GetValue()->CopyFrom(*value);
    RecordValueUpdate();
}

void Variable::RecordValueUpdate() const { RecordUpdate(*this); }

Parameter::Parameter(const NDArrayViewPtr& value, const std::wstring& name)
    : Variable(StoredVariable(VariableKind::Parameter, value, name)) {}

Parameter::Parameter(const NDShape& shape, DataType type, const ParameterInitializer& initializer,
                     const DeviceDescriptor& device, const std::wstring& name)
    : Variable(PendingVariable(VariableKind::Parameter, shape, type, {Seeded(initializer), device}, name)) {}

Parameter::Parameter(const Variable& variable) : Variable(OfKind(VariableKind::Parameter, variable)) {}

Constant::Constant(const NDArrayViewPtr& value, const std::wstring& name)
    : Variable(StoredVariable(VariableKind::Constant, value, name)) {}

Constant::Constant(const NDShape& shape, DataType type, double fill, const DeviceDescriptor& device,
                   const std::wstring& name)
    : Variable(PendingVariable(VariableKind::Constant, shape, type, {ConstantInitializer(fill), device}, name)) {}

Constant::Constant(const Variable& variable) : Variable(OfKind(VariableKind::Constant, variable)) {}

Constant Constant::CloneAs(DataType type) const {
    if (type != DataType::Double) Reject("{}: CloneAs converts only to Double, not to {}.", Describe(*this), type);
    return {ConvertedArray(*Value(), type), Name()};
}

Variable InputVariable(const NDShape& shape, bool isSparse, DataType type, bool needsGradient, const std::wstring& name,
                       const std::vector<Axis>& dynamicAxes) {
    return NewVariable(VariableKind::Input, {shape, type, dynamicAxes, needsGradient}, name, isSparse);
}

Variable WithDimensionNames(const Variable& input, const std::vector<std::wstring>& names) {
    const NDShape& shape = input.Shape();
    if (!input.IsInput() || names.size() != shape.Rank())
        Reject("WithDimensionNames: {} must be an input with {} axes.", Describe(input), names.size());
    for (size_t axis = 0; axis < names.size(); ++axis)
        if (!names[axis].empty() && shape[axis] != NDShape::FreeDimension)
            Reject("WithDimensionNames: '{}' names a dimension of {} that is not free.", Utf8(names[axis]),
                   Describe(input));
    Variable named = NewVariable(VariableKind::Input, FieldsOf(input), input.Name(), input.IsSparse());
    FieldsOf(named).dimensionNames = names;
    return named;
}

std::vector<std::wstring> DimensionNames(const Variable& variable) { return FieldsOf(variable).dimensionNames; }

Variable PlaceholderVariable(const NDShape& shape, DataType type, const std::wstring& name,
                             const std::vector<Axis>& dynamicAxes) {
    return NewVariable(VariableKind::Placeholder, {shape, type, dynamicAxes}, name);
}

Variable OutputVariable(const NDShape& shape, DataType type, const std::vector<Axis>& dynamicAxes, bool needsGradient,
                        const std::wstring& name) {
    return NewVariable(VariableKind::Output, {shape, type, dynamicAxes, needsGradient}, name);
}

}  // namespace CNTK
