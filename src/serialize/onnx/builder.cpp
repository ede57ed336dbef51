#include "serialize/onnx/builder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/error.h"
#include "serialize/onnx/tensors.h"

namespace CNTK::onnx {
namespace {

template <typename T>
std::string Bytes(T number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace

size_t SizeOf(Type type) {
    using enum Type;
    if (type == Int8 || type == UInt8 || type == Bool) return 1;
    if (type == Int16 || type == Float16) return 2;
    return type == Int32 || type == Float ? 4 : 8;
}

std::string Builder::UniqueName(const std::string& wanted) {
    std::string name = wanted;
    while (!m_nameUses.emplace(name, 1).second) name = fmt::format("{}_{}", wanted, ++m_nameUses[wanted]);
    return name;
}

// ---- Nodes ----

std::vector<Tensor> Builder::Add(const std::string& op, const std::vector<Tensor>& inputs,
                                 const std::vector<Form>& outputs, const Attributes& attributes) {
    Node node{.op = op, .attributes = attributes};
    for (const Tensor& input : inputs) node.inputs.push_back(Materialize(input));
    std::vector<Tensor> results;
    for (std::string& name : Emit(std::move(node), outputs.size()))
        results.push_back({outputs[results.size()], this, std::move(name), outputs[results.size()]});
    return results;
}

std::vector<std::string> Builder::Emit(Node node, size_t outputs) {
    std::vector<std::string>& known = m_known[{node.op, node.inputs, node.attributes}];
    if (!known.empty() && !node.op.starts_with("Random")) return known;

    for (size_t i = 0; i < outputs; ++i) node.outputs.push_back(UniqueName(node.op));
    node.origin = m_origin;
    known = node.outputs;
    const bool isInBody =
        std::ranges::any_of(node.inputs, [&](const std::string& input) { return m_bodyValues.contains(input); });
    if (isInBody) m_bodyValues.insert(known.begin(), known.end());
    (isInBody ? *m_body : m_graph).nodes.push_back(std::move(node));
    return known;
}

// The name of a value that has the form which x claims.
std::string Builder::Materialize(const Tensor& x) {
    std::string name = x.shape == x.actual.shape ? x.name : Reshaped(x.name, x.shape);
    if (x.type == x.actual.type) return name;
    return Emit({.op = "Cast", .inputs = {name}, .attributes = {{"to", static_cast<Index>(x.type)}}}, 1)[0];
}

std::string Builder::Reshaped(const std::string& name, const Shape& shape) {
    const auto variables = std::ranges::count(shape, false, &Dim::IsConstant);
    if (const auto found = m_graph.initializers.find(name); found != m_graph.initializers.end() && variables == 0) {
        const Initializer reshaped{found->second.type, Constants(Reversed(shape)), found->second.bytes};
        std::string& known = m_knownConstants[{name, Type{}, reshaped.dims}];
        if (known.empty()) m_graph.initializers[known = UniqueName(name)] = reshaped;
        return known;
    }
    // A lone unknown size can be left to the runtime, which spares the nodes that would compute it.
    const bool isInferred = variables <= 1 && std::ranges::count(shape, Dim(0)) == 0;
    Shape sizes = Reversed(shape);
    if (isInferred) std::ranges::replace_if(sizes, std::not_fn(&Dim::IsConstant), -1);
    Node node{.op = "Reshape", .inputs = {name, Materialize(List(sizes))}};
    if (!isInferred) node.attributes["allowzero"] = 1;
    return Emit(std::move(node), 1)[0];
}

// ---- Constants and sizes ----

Tensor Builder::Constant(const Form& form, std::string bytes, const std::string& name) {
    Integers dims = Constants(Reversed(form.shape));
    std::string unshared;
    std::string& known = name.empty() ? m_knownConstants[{bytes, form.type, dims}] : unshared;
    if (known.empty()) {
        known = UniqueName(name.empty() ? "constant" : name);
        m_graph.initializers[known] = {form.type, std::move(dims), std::make_shared<std::string>(std::move(bytes))};
    }
    return {form, this, known, form};
}

Tensor Builder::Number(Type type, double number) {
    if (type == Type::Float) return Constant({type, {}}, Bytes(static_cast<float>(number)));
    if (type == Type::Int64) return Constant({type, {}}, Bytes(static_cast<Index>(number)));
    return Cast(Constant({Type::Double, {}}, Bytes(number)), type);
}

const std::string* Builder::BytesOf(const Tensor& x) const {
    const auto found = m_graph.initializers.find(x.name);
    return found == m_graph.initializers.end() || x.type != x.actual.type ? nullptr : found->second.bytes.get();
}

Tensor Builder::Size(const Dim& size) {
    if (size.IsConstant()) return Reshape(List({size}), {});
    if (const auto found = m_symbols.find(size); found != m_symbols.end()) return found->second.value;

    using Kind = Dim::Formula::Kind;
    const Dim::Formula formula = size.Split();
    const Tensor a = Size(formula.a), b = Size(formula.b);
    // Div rounds towards zero, but Mod's result has the divisor's sign.
    const Tensor value = formula.kind == Kind::Sum        ? a + b
                         : formula.kind == Kind::Product  ? a * b
                         : formula.kind == Kind::Quotient ? (a - Elementwise("Mod", {a, b})) / b
                         : formula.kind == Kind::Max      ? Max(a, b)
                         : formula.kind == Kind::Min      ? Min(a, b)
                                                          : Where(Equal(a, 1), b, a);
    Bind(size, value);
    return value;
}

Tensor Builder::List(const Shape& sizes) {
    if (std::ranges::all_of(sizes, &Dim::IsConstant)) {
        std::string bytes;
        for (const Dim& size : sizes) bytes += Bytes(size.Constant());
        return Constant({Type::Int64, {sizes.size()}}, std::move(bytes));
    }
    std::vector<Tensor> entries;
    for (const Dim& size : sizes) entries.push_back(Reshape(Size(size), {1}));
    return Concat(entries, 0);
}

void Builder::Bind(const Dim& symbol, const Tensor& value, std::string name) {
    m_symbols.emplace(symbol, Symbol{Reshape(value, {}), std::move(name)});
}

// ---- The graph's edges ----

Declaration Builder::Declare(const std::string& name, const Form& form) const {
    Declaration declaration{name, form.type};
    for (const Dim& size : std::views::reverse(form.shape)) {
        if (size.IsConstant())
            declaration.dims.emplace_back(size.Constant());
        else
            declaration.dims.emplace_back(m_symbols.contains(size) ? m_symbols.at(size).name : "");
    }
    return declaration;
}

Tensor Builder::Input(const std::string& name, const Form& form, size_t dynamicAxes) {
    Current().inputs.emplace_back(Declare(name, form)).dynamicAxes = dynamicAxes;
    if (m_body) m_bodyValues.insert(name);
    return {form, this, name, form};
}

void Builder::Output(const std::string& name, const Tensor& x, size_t dynamicAxes) {
    Node node{.op = "Identity", .inputs = {Materialize(x)}, .outputs = {name}, .origin = m_origin};
    Current().nodes.push_back(std::move(node));
    Current().outputs.emplace_back(Declare(name, x)).dynamicAxes = dynamicAxes;
}

void Builder::SetDefault(const Tensor& input, const Tensor& constant) {
    m_defaults[input.name] = m_graph.initializers.at(constant.name);
}

void Builder::OpenBody() { m_body = std::make_shared<Graph>(Graph{.name = UniqueName("step")}); }

std::shared_ptr<Graph> Builder::CloseBody() {
    m_bodyValues.clear();
    return std::exchange(m_body, nullptr);
}

Graph Builder::Finish() && {
    m_graph.initializers.merge(m_defaults);
    Prune(m_graph);
    return std::move(m_graph);
}

}  // namespace CNTK::onnx
