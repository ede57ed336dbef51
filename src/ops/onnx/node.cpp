#include "ops/onnx/node.h"

#include <algorithm>
#include <cmath>

#include "core/immortal.h"
#include "ops/onnx/deferred.h"
#include "tensor/dictionary_lists.h"

namespace CNTK::imported {
namespace {

using detail::Utf8;

const Rules& AllRules() {
    return detail::Immortal([] {
        Rules all;
        for (const auto family :
             {ActivationRules, ArithmeticRules, AttentionRules, BitRules, ControlRules, CreationRules, IndexingRules,
              LinearRules, NormalizationRules, QuantizationRules, RecurrenceRules, ReductionRules, RegionRules,
              ResamplingRules, SelectionRules, ShapeRules, SignalRules, WindowRules})
            all.merge(family());
        return all;
    });
}

// A size of 0 counts as 1, so that a tensor with no elements cannot have sizes that overflow elsewhere.
double FixedElements(const Value& x) {
    double count = 1;
    for (const Dim& size : x.Dims())
        count *= size.IsConstant() ? std::max(1.0, static_cast<double>(size.Constant())) : 1;
    return count;
}

// Exporters write the largest integer for "no limit".
Index WholeNumber(double number) {
    if (number != std::floor(number)) Reject("it needs a whole number, not {}.", number);
    return static_cast<Index>(std::clamp(number, -0x1p53, 0x1p53));
}

}  // namespace

// ---- Inputs ----

const Tensor& Node::Input(size_t input) const {
    if (!Has(input)) Reject("it lacks its input {}.", input);
    return m_inputs[input];
}

Value Node::Ranked(size_t input, size_t least, size_t most) const {
    const Value x = (*this)[input];
    if (x.Rank() < least || x.Rank() > most)
        Reject("its input {} has {} axes, but needs {} {}.", input, x.Rank(), x.Rank() < least ? "at least" : "at most",
               x.Rank() < least ? least : most);
    return x;
}

void Node::Expect(size_t rank, DataType type) {
    if (rank > kMaxTensorRank) Reject("a tensor may have at most {} axes.", kMaxTensorRank);
    expected.assign(spec.outputs.size(), {type, std::vector<std::optional<Dim>>(rank)});
}

Shape Node::Sizes(size_t input) const {
    if (std::optional<Shape> sizes = KnownSizes(Input(input).value)) return *std::move(sizes);
    throw Undecided{input};
}

std::vector<double> Node::Reals(size_t input) const {
    if (std::optional<std::vector<double>> reals = KnownReals(Input(input).value)) return *std::move(reals);
    throw Undecided{input};
}

Integers Node::Ints(size_t input) const {
    Integers integers;
    std::ranges::transform(Reals(input), std::back_inserter(integers), WholeNumber);
    return integers;
}

Index Node::Fixed(const Dim& size) {
    if (!size.IsConstant()) throw Undecided{};
    return size.Constant();
}

size_t Node::Length(size_t input) const {
    const Dim length = Product(Input(input).value.Dims());
    if (!length.IsConstant())
        Reject("the length of its input {} is not fixed, so neither is its result's rank.", input);
    return length.Constant();
}

std::optional<Integers> Node::Setting(const wchar_t* key, size_t input) const {
    if (Says(key)) return List(key);
    return Has(input) ? std::optional(Ints(input)) : std::nullopt;
}

// ---- Attributes ----

const DictionaryValue& Node::Attribute(const wchar_t* key) const {
    if (!Says(key)) Reject("it lacks the attribute '{}'.", Utf8(key));
    return spec.attributes[key];
}

std::vector<double> Node::Floats(const wchar_t* key) const {
    const DictionaryValue& list = Attribute(key);
    return detail::WithContext([&] { return detail::FromList<double>(list); },
                               [&] { return fmt::format("its attribute '{}'", Utf8(key)); });
}

Integers Node::List(const wchar_t* key, std::optional<Integers> fallback) const {
    if (!Says(key) && fallback) return *std::move(fallback);
    Integers integers;
    std::ranges::transform(Floats(key), std::back_inserter(integers), WholeNumber);
    return integers;
}

Index Node::Positive(const wchar_t* key, std::optional<Index> fallback) const {
    const Index count = fallback ? Whole(key, *fallback) : Whole(key);
    if (count < 1 || count > INT32_MAX) Reject("its attribute '{}' must be from 1 to 2^31, not {}.", Utf8(key), count);
    return count;
}

std::wstring Node::Choice(const wchar_t* key, const Names& choices) const {
    if (!Says(key)) return choices[0];
    std::wstring chosen = Only(detail::FromList<std::wstring>(Attribute(key)));
    if (std::ranges::count(choices, chosen) == 0) Reject("its {} '{}' is not supported.", Utf8(key), Utf8(chosen));
    return chosen;
}

size_t Node::Axis(Index fallback) const { return AxisAmong(Whole(L"axis", fallback), Input(0).value.Rank()); }

size_t AxisAmong(Index axis, size_t rank) {
    const auto count = static_cast<Index>(rank);
    if (axis < -count || axis >= count) Reject("there is no axis {} among {}.", axis, rank);
    return axis < 0 ? axis + count : axis;
}

Axes AxesAmong(const Integers& axes, size_t rank) {
    Axes own;
    for (const Index axis : axes) {
        if (std::ranges::count(own, AxisAmong(axis, rank)) > 0) Reject("it names the axis {} twice.", axis);
        own.push_back(AxisAmong(axis, rank));
    }
    return own;
}

// ---- The host ----

Value Opaque(const Value& y, const std::vector<Value>& operands, const std::string& reason) {
    const ir::Program& program = y.Owner();
    return WithGradient(y, operands,
                        [=, label = program.labels[program.origin.label]](const Value&) -> std::vector<Value> {
                            Reject("{}: it has no gradient, since {}.", label, reason);
                        });
}

std::vector<Value> OnHost(const Node& node, const std::vector<Value>& operands, const std::vector<Shape>& resultSizes,
                          std::function<void(ir::HostCall&)> algorithm, bool givesIndices) {
    std::vector<Value> wide = operands;
    for (Value& operand : wide) operand = Convert(operand, Element::Double);
    std::vector<ir::Type> types(resultSizes.size());
    std::ranges::transform(resultSizes, types.begin(),
                           [](const Shape& sizes) { return ir::Type{Element::Double, Reversed(sizes)}; });
    std::vector<Value> results = node.Program().Emit(ir::HostOp{Utf8(node.spec.op), std::move(algorithm)}, wide, types);
    for (Value& result : results)
        if (!givesIndices) result = Opaque(result, operands, "it is an algorithm rather than a formula");
    return results;
}

// ---- Lowering ----

bool IsSupported(const std::wstring& op) { return AllRules().contains(op); }

Tensors ApplyRule(Node& node) {
    if (!IsSupported(node.spec.op)) Reject("there is no such operator.");
    Tensors results = AllRules().at(node.spec.op)(node).list;
    const size_t count = node.spec.outputs.size();
    for (size_t output = results.size(); output < count; ++output)
        if (node.Wants(output)) Reject("it has no output {}.", output);
    results.resize(count);
    for (size_t output = 0; Tensor & result : results) {
        if (!node.Wants(output++)) result = {Full(node.Program(), {Element::Float, {}}, 0), DataType::Float};
        if (result.type == DataType::Unknown) result.type = node.Type();
        result.value = Convert(result.value, ir::ComputedElement(result.type));
        if (result.value.Rank() > kMaxTensorRank) Reject("a tensor may have at most {} axes.", kMaxTensorRank);
        if (FixedElements(result.value) > 0x1p36) Reject("a tensor may have at most 2^36 elements.");
    }
    return results;
}

Tensors LowerNode(Context& context, const Spec& spec, const Tensors& inputs) {
    context.program.isImported = true;
    Node node(context, spec, inputs);
    try {
        return ApplyRule(node);
    } catch (const Undecided&) {
        if (node.expected.empty()) node.Expect(node[0].Rank(), node.Type());
        return Defer(node);
    }
}

}  // namespace CNTK::imported
