// What the rule for an ONNX operator works with.
//
// A rule asks for the sizes and settings that it needs. If only the run can tell one, the node is *deferred*: it
// becomes a host call that compiles the rule anew for each such value, and has no gradient.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>

#include "core/data_type.h"
#include "ops/onnx/arrays.h"
#include "ops/onnx/known.h"
#include "ops/onnx/spec.h"

namespace CNTK::imported {

using detail::Reject;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// An absent input has no value. A result without a type has that of the first input.
struct Tensor {
    Value value;
    DataType type = DataType::Unknown;
};
using Tensors = std::vector<Tensor>;

struct Results {
    Tensors list;

    Results(const Value& only) : list{{only}} {}
    Results(const Value& only, DataType type) : list{{only, type}} {}
    Results(Tensors several) : list(std::move(several)) {}
};

/// What is known of a result before the run. The sizes are in ONNX's order.
struct Form {
    DataType type;
    std::vector<std::optional<Dim>> sizes;
};

struct Context {
    ir::Program& program;
    bool fusesAttention = true;
    /// The key for so many random numbers. Null within a deferred node.
    std::function<Value(const Dim& count)> randomKey = nullptr;
    size_t depth = 0;  ///< Of bodies.
};

/// Thrown for an input whose numbers, or without one for a size, that only the run can tell.
struct Undecided {
    std::optional<size_t> input;
};

class Node {
public:
    Node(Context& within, const Spec& own, const Tensors& inputs) : context(within), spec(own), m_inputs(inputs) {}

    ir::Program& Program() const { return context.program; }

    // ---- Inputs ----

    size_t Count() const { return m_inputs.size() - spec.captures; }
    bool Has(size_t input) const { return input < Count() && m_inputs[input].value; }
    /// With the captured values at the end.
    const Tensors& Inputs() const { return m_inputs; }
    const Tensor& Input(size_t input) const;
    DataType Type(size_t input = 0) const { return Input(input).type; }
    /// An input, computed in the same element as the first.
    Value operator[](size_t input) const { return Like(Input(input).value, Input(0).value); }
    /// The same, which must have from `least` to `most` axes.
    Value Ranked(size_t input, size_t least, size_t most = kMaxTensorRank) const;
    /// An input of one element, with no axes.
    Value One(size_t input) const { return View((*this)[input], {}); }
    Value Wide(size_t input) const { return Convert(Input(input).value, Element::Double); }
    bool Wants(size_t output) const { return output < spec.outputs.size() && !spec.outputs[output].empty(); }

    // ---- What may defer it ----

    /// Says what a deferred node would give, unless that has the first input's type and rank.
    void Expect(size_t rank, DataType type);
    Shape Sizes(size_t input) const;
    Integers Ints(size_t input) const;
    std::vector<double> Reals(size_t input) const;
    Dim Size(size_t input) const { return Only(Sizes(input)); }
    Index Int(size_t input) const { return Only(Ints(input)); }
    static Index Fixed(const Dim& size);
    /// The number of an input's elements, which decides a rank, and so must be known.
    size_t Length(size_t input) const;
    /// An attribute that later opsets take as an input.
    std::optional<Integers> Setting(const wchar_t* key, size_t input) const;

    // ---- Attributes ----

    bool Says(const wchar_t* key) const { return spec.attributes.Contains(key); }
    const DictionaryValue& Attribute(const wchar_t* key) const;
    std::vector<double> Floats(const wchar_t* key) const;
    double Float(const wchar_t* key, double fallback) const { return Says(key) ? Only(Floats(key)) : fallback; }
    Integers List(const wchar_t* key, std::optional<Integers> fallback = std::nullopt) const;
    Index Whole(const wchar_t* key) const { return Only(List(key)); }
    Index Whole(const wchar_t* key, Index fallback) const { return Says(key) ? Whole(key) : fallback; }
    /// A count of at least 1.
    Index Positive(const wchar_t* key, std::optional<Index> fallback = std::nullopt) const;
    bool Flag(const wchar_t* key, bool fallback = false) const { return Whole(key, fallback ? 1 : 0) != 0; }
    /// One of the choices, by default the first.
    std::wstring Choice(const wchar_t* key, const Names& choices) const;
    DataType TypeIn(const wchar_t* key, DataType fallback) const {
        return Says(key) ? TypeOfCode(Whole(key)) : fallback;
    }
    /// Among the first input's axes.
    size_t Axis(Index fallback) const;

    void RequireEqual(const Dim& actual, const Dim& wanted, const char* subject) const {
        Program().Require(ir::Requirement::Kind::Equal, actual, wanted, subject);
    }
    void RequireAtLeast(const Dim& actual, const Dim& least, const char* subject) const {
        Program().Require(ir::Requirement::Kind::AtLeast, actual, least, subject);
    }

    Context& context;
    const Spec& spec;
    std::vector<Form> expected;

private:
    template <typename T>
    static T Only(const std::vector<T>& list) {
        if (list.size() != 1) Reject("it needs one number where it has {}.", list.size());
        return list[0];
    }

    const Tensors& m_inputs;
};

/// From 0 up, where a negative one counts from the end.
size_t AxisAmong(Index axis, size_t rank);
/// The same for several, which must differ.
Axes AxesAmong(const Integers& axes, size_t rank);

/// The numbers that an integer type holds: `count` of them, from `least` on.
struct IntegerRange {
    double least, count;
};
IntegerRange RangeOf(DataType type);

/// Numbers as another type holds them.
Value CastTo(const Value& x, DataType from, DataType to);

/// Runs an algorithm on the host, in double. Differentiating through its results throws, unless they are only indices.
std::vector<Value> OnHost(const Node& node, const std::vector<Value>& operands, const std::vector<Shape>& resultSizes,
                          std::function<void(ir::HostCall&)> algorithm, bool givesIndices = false);
/// A value that throws if it is differentiated with respect to these.
Value Opaque(const Value& y, const std::vector<Value>& operands, const std::string& reason);

// ---- Rules ----

using Rule = Results (*)(Node&);
using Rules = std::map<std::wstring, Rule>;

Rules ActivationRules();
Rules ArithmeticRules();
Rules AttentionRules();
Rules BitRules();
Rules ControlRules();
Rules CreationRules();
Rules IndexingRules();
Rules LinearRules();
Rules NormalizationRules();
Rules QuantizationRules();
Rules RecurrenceRules();
Rules ReductionRules();
Rules RegionRules();
Rules ResamplingRules();
Rules SelectionRules();
Rules ShapeRules();
Rules SignalRules();
Rules WindowRules();

/// The node's outputs, by its rule alone. It throws Undecided.
Tensors ApplyRule(Node& node);
/// The same, deferred if need be.
Tensors LowerNode(Context& context, const Spec& spec, const Tensors& inputs);

}  // namespace CNTK::imported
