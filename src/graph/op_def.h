// Everything that the library knows about one kind of primitive.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "graph/function_state.h"
#include "tensor/dictionary_lists.h"

namespace CNTK::ops {
class LowerContext;
struct Lowered;
}  // namespace CNTK::ops

namespace CNTK::detail {

/// A node, as its OpDef's rules see it.
class OpContext {
public:
    explicit OpContext(Function& node) : m_node(node) {}

    Function& Node() const { return m_node; }
    const std::vector<Variable>& Operands() const { return m_node.State().operands; }
    const Variable& Operand(size_t index) const { return Operands().at(index); }
    const NDShape& Shape(size_t index) const { return Operand(index).Shape(); }
    size_t Rank(size_t index) const { return Shape(index).Rank(); }

    bool Has(const wchar_t* key) const { return m_node.State().attributes.Contains(key); }
    /// An attribute. Those of a loaded model may be anything, so a missing one, or one of another type, throws.
    template <typename T>
    const T& Get(const wchar_t* key) const {
        return WithContext([&]() -> const T& { return std::as_const(m_node.State().attributes)[key].Value<T>(); },
                           [&] { return AttributeContext(key); });
    }
    template <typename T>
    T Get(const wchar_t* key, const T& fallback) const {
        return Has(key) ? Get<T>(key) : fallback;
    }
    template <typename T>
    std::vector<T> List(const wchar_t* key) const {
        return WithContext([&] { return FromList<T>(std::as_const(m_node.State().attributes)[key]); },
                           [&] { return AttributeContext(key); });
    }

    /// The index of a static axis among `rank` axes. It must be below `rank + beyond`.
    size_t AxisIndex(const Axis& axis, size_t rank, size_t beyond = 0) const;

    /// Throws `std::invalid_argument`, naming the node.
    template <typename... Arguments>
    [[noreturn]] void Reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        detail::Reject("{}: {}", Describe(m_node), fmt::format(format, std::forward<Arguments>(arguments)...));
    }

private:
    std::string AttributeContext(const wchar_t* key) const;

    Function& m_node;
};

class InferContext : public OpContext {
public:
    using OpContext::OpContext;

    /// The one list of dynamic axes that the operands have, if any.
    std::vector<Axis> CommonDynamicAxes() const;
    /// The one type of the operands that are not constants, else the first constant's. The `selector` holds indices or
    /// a condition, and does not count if its type is exact. With no other operand, that leaves Float.
    DataType CommonDataType(size_t selector = SIZE_MAX) const;

    /// The shape that some operands broadcast to, in which axis 0 lines up.
    NDShape BroadcastShape(size_t firstOperand = 0, size_t operandCount = SIZE_MAX) const;
    /// The size that two must share. Either may be unbound.
    size_t Unify(size_t a, size_t b, const std::function<std::string()>& complaint) const;

    /// Gives a parameter or constant the shape that inference has found for it. Other operands are left alone.
    void InferShapeOf(size_t operand, const NDShape& shape) const;
    /// Stores an attribute in the form that CNTK saves.
    void Set(const wchar_t* key, const DictionaryValue& value) const;
};

inline bool IsBound(size_t dimension) {
    return dimension != NDShape::InferredDimension && dimension != NDShape::FreeDimension;
}
/// The product of the dimensions; inferred if one of them is, else free if one of them is.
size_t SizeOrUnbound(const NDShape& shape);

/// The shapes of a primitive's outputs.
struct Shapes {
    std::vector<NDShape> list;

    Shapes(NDShape only) : list{std::move(only)} {}
    Shapes(std::vector<NDShape> several) : list(std::move(several)) {}
};

struct Arity {
    size_t least, most = least;
};

struct OpDef {
    const wchar_t* name;
    unsigned fileCode;  ///< Stored in model files; never renumber.
    Arity arity;

    /// Called once all the operands' shapes are known, unless `assumesShapes`. Null only for Combine, whose outputs are
    /// its operands.
    Shapes (*infer)(const InferContext&);
    /// Emits the kernels. They have gradients already, so the op needs none.
    ops::Lowered (*lower)(ops::LowerContext&);

    // The rest is for the exceptions.
    std::vector<Axis> (*dynamicAxes)(const InferContext&) = nullptr;  ///< By default, the common ones.
    DataType (*dataType)(const InferContext&) = nullptr;              ///< By default, the common one.
    size_t (*outputCount)(const InferContext&) = nullptr;             ///< By default, 1.
    /// In place of `dataType`, for each output. Such an op also keeps its integers within their types itself.
    DataType (*outputType)(const InferContext&, size_t output) = nullptr;
    std::wstring (*opName)(const Dictionary& attributes) = nullptr;  ///< By default, `name`.
    bool assumesShapes = false;   ///< It guesses past unknown shapes, which is how recurrences get theirs.
    bool isDelay = false;         ///< Its first operand may depend on its output.
    bool namesAxis = false;       ///< It makes a sequence axis, whose name files store.
    bool differentiates = false;  ///< Its output is the gradient of its first operand with respect to its second.
    bool pythonSwapsOperands = false;
    /// Fills a new node's RunState from its attributes.
    void (*initialState)(const InferContext&) = nullptr;
    /// Changes the attributes of a frozen clone, so that it learns nothing as it runs.
    void (*freeze)(Dictionary&) = nullptr;
};

/// A node of one OpDef.
class PrimitiveFunction final : public BuiltInFunction {
public:
    PrimitiveFunction(const OpDef& def, const std::vector<Variable>& operands, const Dictionary& attributes,
                      const std::wstring& name);

    const std::wstring& OpName() const override { return m_opName; }

private:
    /// Works out each output's shape, data type and dynamic axes, as far as the operands' are known.
    void InferOutputs(std::vector<Variable>& outputs) override;

    std::wstring m_opName;
};

/// A new primitive, as a composite.
FunctionPtr Primitive(const OpDef& def, const std::vector<Variable>& operands, const Dictionary& attributes,
                      const std::wstring& name);

/// A Dictionary from keys, each followed by its value.
template <typename... Entries>
Dictionary Attributes(const Entries&... entries) {
    Dictionary attributes;
    attributes.Add(entries...);
    return attributes;
}

}  // namespace CNTK::detail
