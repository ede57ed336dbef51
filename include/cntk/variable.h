// Variable, Parameter and Constant.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cntk/array.h"
#include "cntk/axis.h"
#include "cntk/dictionary.h"
#include "cntk/initializers.h"

namespace CNTK {
namespace detail {
struct Cell;
struct VariableFields;
}  // namespace detail

/// The numbers are stored in files.
enum class VariableKind : unsigned { Input = 0, Output = 1, Parameter = 2, Constant = 3, Placeholder = 4 };

/// The enumerator's name.
CNTK_API const wchar_t* VariableKindName(VariableKind kind);

/// An edge of the graph: something fed, stored or computed. It is a handle, so copies are the same variable, and an
/// output keeps the graph that computes it alive.
class CNTK_API Variable {
public:
    /// A null handle. Everything but IsInitialized and comparison throws.
    Variable() = default;
    /// The Function's only output.
    Variable(const FunctionPtr& function);
    /// The general form, behind InputVariable and the other factories.
    Variable(const NDShape& shape, VariableKind kind, DataType type, const NDArrayViewPtr& value, bool needsGradient,
             const std::vector<Axis>& dynamicAxes, bool isSparse, const std::wstring& name, const std::wstring& uid);

    /// The graph that computes this variable.
    operator FunctionPtr() const;

    /// The shape of one sample.
    const NDShape& Shape() const;
    /// None, the batch axis, or a sequence axis and then the batch axis.
    const std::vector<Axis>& DynamicAxes() const;
    VariableKind Kind() const;
    DataType GetDataType() const;
    const std::wstring& Name() const;
    /// The name under which files know the variable. Two loaded models may have the same ones.
    const std::wstring& Uid() const;
    std::wstring AsString() const;
    /// What `std::hash` gives.
    size_t GetHashValue() const { return std::hash<const void*>()(m_fields.get()); }

    bool IsInitialized() const { return m_fields != nullptr; }
    bool IsInput() const { return Kind() == VariableKind::Input; }
    bool IsOutput() const { return Kind() == VariableKind::Output; }
    bool IsParameter() const { return Kind() == VariableKind::Parameter; }
    bool IsConstant() const { return Kind() == VariableKind::Constant; }
    bool IsPlaceholder() const { return Kind() == VariableKind::Placeholder; }
    bool IsSparse() const;
    bool NeedsGradient() const;
    bool HasBatchAxis() const;
    bool HasSequenceAxis() const { return DynamicAxes().size() > (HasBatchAxis() ? 1U : 0U); }

    /// The primitive that computes an output; null for the other kinds.
    FunctionPtr Owner() const;

    /// The same variable, as a handle that does not keep its graph alive. It serves for as long as something else does.
    Variable Unowned() const { return {m_fields, nullptr}; }

    /// The stored value of a parameter or constant, initialised at first use.
    NDArrayViewPtr GetValue() const;
    /// Rises with each SetValue, RecordValueUpdate and learner's update.
    size_t CurrentValueTimeStamp() const;

    /// For the library's own use.
    Variable(std::shared_ptr<detail::VariableFields> fields, std::shared_ptr<detail::Cell> cell)
        : m_fields(std::move(fields)), m_cell(std::move(cell)) {}
    const std::shared_ptr<detail::VariableFields>& Identity() const { return m_fields; }

protected:
    NDArrayViewPtr Value() const { return GetValue(); }
    /// Copies the numbers in. An initializer that has not run yet never will.
    void SetValue(const NDArrayViewPtr& value) const;
    /// Call this after writing through Value().
    void RecordValueUpdate() const;

private:
    std::shared_ptr<detail::VariableFields> m_fields;
    std::shared_ptr<detail::Cell> m_cell;
};

inline bool operator==(const Variable& a, const Variable& b) { return a.Identity() == b.Identity(); }
inline bool operator!=(const Variable& a, const Variable& b) { return !(a == b); }

/// A stored value that learners change.
class CNTK_API Parameter final : public Variable {
public:
    /// Shares the view, which must be writable.
    explicit Parameter(const NDArrayViewPtr& value, const std::wstring& name = L"");
    /// The shape may have inferred dimensions, and the type may be Unknown: the graph then infers them.
    Parameter(const NDShape& shape, DataType type, const ParameterInitializer& initializer,
              const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(), const std::wstring& name = L"");
    Parameter(const NDShape& shape, DataType type, double fill,
              const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(), const std::wstring& name = L"")
        : Parameter(shape, type, ConstantInitializer(fill), device, name) {}
    template <typename T, typename = detail::IfElement<T>>
    Parameter(const NDShape& shape, T fill, const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
              const std::wstring& name = L"")
        : Parameter(shape, AsDataType<T>(), static_cast<double>(fill), device, name) {}
    /// Throws `std::invalid_argument` unless the variable is a parameter.
    explicit Parameter(const Variable& variable);

    using Variable::RecordValueUpdate;
    using Variable::SetValue;
    using Variable::Value;
};

/// A stored value that has no gradient. In an operator it takes the data type of the other operands.
class CNTK_API Constant final : public Variable {
public:
    /// Shares the view.
    Constant(const NDArrayViewPtr& value, const std::wstring& name = L"");
    Constant(const NDShape& shape, DataType type, double fill,
             const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(), const std::wstring& name = L"");
    template <typename T, typename = detail::IfElement<T>>
    Constant(const NDShape& shape, T fill, const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice(),
             const std::wstring& name = L"")
        : Constant(shape, AsDataType<T>(), static_cast<double>(fill), device, name) {}
    /// Throws `std::invalid_argument` unless the variable is a constant.
    explicit Constant(const Variable& variable);

    /// A constant of rank 0.
    static Constant Scalar(DataType type, double value,
                           const DeviceDescriptor& device = DeviceDescriptor::CPUDevice()) {
        return {NDShape(), type, value, device};
    }
    template <typename T, typename = detail::IfElement<T>>
    static Constant Scalar(T value, const DeviceDescriptor& device = DeviceDescriptor::CPUDevice()) {
        return Scalar(AsDataType<T>(), static_cast<double>(value), device);
    }

    /// A copy in another type, which must be Double.
    Constant CloneAs(DataType type) const;

    using Variable::RecordValueUpdate;
    using Variable::SetValue;
    using Variable::Value;
};

/// Something that each evaluation is given. By default it is dense, has no gradient, and is a batch of sequences.
CNTK_API Variable InputVariable(const NDShape& shape, bool isSparse, DataType type, bool needsGradient,
                                const std::wstring& name,
                                const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes());
inline Variable InputVariable(const NDShape& shape, DataType type, bool needsGradient, const std::wstring& name = L"",
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, false, type, needsGradient, name, dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, bool isSparse, DataType type, const std::wstring& name,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, isSparse, type, false, name, dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, bool isSparse, DataType type, const wchar_t* name,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, isSparse, type, false, name, dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, bool isSparse, DataType type,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, isSparse, type, false, L"", dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, DataType type, const std::wstring& name,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, false, type, false, name, dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, DataType type, const wchar_t* name,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, false, type, false, name, dynamicAxes);
}
inline Variable InputVariable(const NDShape& shape, DataType type,
                              const std::vector<Axis>& dynamicAxes = Axis::DefaultInputVariableDynamicAxes()) {
    return InputVariable(shape, false, type, false, L"", dynamicAxes);
}

/// A new input like `input`, with a name for each axis, or an empty one. Only free dimensions take names. Those of one
/// name have one size in every minibatch, such as the length of some ids and of their mask.
CNTK_API Variable WithDimensionNames(const Variable& input, const std::vector<std::wstring>& names);
/// Those names, or no list if it has none.
CNTK_API std::vector<std::wstring> DimensionNames(const Variable& variable);

/// A hole in a graph, for Function::ReplacePlaceholders to fill or for a block to bind. What is left out is unknown.
CNTK_API Variable PlaceholderVariable(const NDShape& shape, DataType type, const std::wstring& name,
                                      const std::vector<Axis>& dynamicAxes = Axis::UnknownDynamicAxes());
inline Variable PlaceholderVariable(const NDShape& shape, const std::wstring& name,
                                    const std::vector<Axis>& dynamicAxes) {
    return PlaceholderVariable(shape, DataType::Unknown, name, dynamicAxes);
}
inline Variable PlaceholderVariable(const NDShape& shape,
                                    const std::vector<Axis>& dynamicAxes = Axis::UnknownDynamicAxes()) {
    return PlaceholderVariable(shape, DataType::Unknown, L"", dynamicAxes);
}
inline Variable PlaceholderVariable(const std::wstring& name = L"") {
    return PlaceholderVariable(NDShape::Unknown(), DataType::Unknown, name);
}

/// What a user-defined Function's InferOutputs returns.
CNTK_API Variable OutputVariable(const NDShape& shape, DataType type, const std::vector<Axis>& dynamicAxes,
                                 bool needsGradient, const std::wstring& name = L"");
inline Variable OutputVariable(const NDShape& shape, DataType type, const std::vector<Axis>& dynamicAxes,
                               const std::wstring& name = L"") {
    return OutputVariable(shape, type, dynamicAxes, true, name);
}

}  // namespace CNTK

namespace std {
template <>
struct hash<CNTK::Variable> {
    size_t operator()(const CNTK::Variable& variable) const { return variable.GetHashValue(); }
};
template <>
struct hash<CNTK::Parameter> : hash<CNTK::Variable> {};
template <>
struct hash<CNTK::Constant> : hash<CNTK::Variable> {};
}  // namespace std
