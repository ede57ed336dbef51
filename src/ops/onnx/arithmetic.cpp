// Functions of each element, comparisons, logic and casts.
#include <cmath>

#include "ops/onnx/node.h"
#include "ops/whole_numbers.h"

namespace CNTK::imported {
namespace {

// Integers overflow as they do in two's complement. A double cannot follow Int64 that far, so there the run throws.
Value Wrapped(const Value& x, DataType type) {
    if (detail::IsReal(type) || type == DataType::Int64 || KnownSizes(x)) return x;
    const auto [least, count] = RangeOf(type);
    return Modulo(Convert(x, Element::Double) - least, count) + least;
}

Value SameTyped(const Node& node, size_t input) {
    if (node.Type(input) != node.Type()) Reject("its inputs hold {} and {}.", node.Type(), node.Type(input));
    return node[input];
}

template <Scalar Function>
Results OfEach(Node& node) {
    return Apply(Function, node[0]);
}

template <Scalar Function>
Results OfPair(Node& node) {
    return Wrapped(Apply(Function, node[0], SameTyped(node, 1)), node.Type());
}

template <Scalar Function, size_t First = 0>
Results Compared(Node& node) {
    return {Apply(Function, SameTyped(node, First), SameTyped(node, 1 - First)), DataType::Bool};
}

Value Exact(const Value& x, DataType type) {
    const bool mayRound = (type == DataType::Int32 || type == DataType::Int64) && !KnownSizes(x);
    return Wrapped(mayRound ? ops::Fitting(DataType::Int64, x) : x, type);
}

Results Multiplied(Node& node) {
    if (detail::IsReal(node.Type())) return node[0] * SameTyped(node, 1);
    return Exact(node.Wide(0) * Convert(SameTyped(node, 1), Element::Double), node.Type());
}

Results Divided(Node& node) {
    const Value quotient = node[0] / SameTyped(node, 1);
    return detail::IsReal(node.Type()) ? quotient : Trunc(quotient);
}

Results Remainder(Node& node) {
    const Value a = node[0], b = SameTyped(node, 1);
    const bool truncates = node.Flag(L"fmod");
    if (!detail::IsReal(node.Type())) return truncates ? a - Trunc(a / b) * b : Modulo(a, b);
    // In double, the product of a float and a quotient below 2^29 is exact.
    const Value x = node.Wide(0), y = node.Wide(1);
    const Value rest = x - Trunc(x / y) * Select(Less(Abs(y), kInfinity), y, 0);
    const Value kept = Select(Equal(y, 0), NAN, rest);
    return truncates ? kept : Select(Less(kept * Select(Less(y, 0), -1, 1), 0), kept + y, kept);
}

Results Raised(Node& node) {
    const Value x = detail::IsReal(node.Type()) ? node[0] : node.Wide(0), exponent = Like(node.Input(1).value, x);
    const auto known = KnownReals(exponent);
    const Value y = known && known->size() == 1
                        ? Spread(Power(x, known->front()), Common(SizesOf(x), SizesOf(exponent)))
                        : Apply(Scalar::Pow, x, exponent);
    return detail::IsReal(node.Type()) ? y : Exact(Trunc(y), node.Type());
}

template <Value (*Combine)(const Value&, const Value&)>
Results OfAll(Node& node) {
    Value total = node[0];
    for (size_t input = 1; input < node.Count(); ++input) total = Combine(total, SameTyped(node, input));
    return total;
}

Value SumOfTwo(const Value& a, const Value& b) { return a + b; }
// These pass on a NaN in either operand.
Value MaxOfTwo(const Value& a, const Value& b) { return Select(Equal(b, b), Max(a, b), b); }
Value MinOfTwo(const Value& a, const Value& b) { return Select(Equal(b, b), Min(a, b), b); }

Results Clipped(Node& node) {
    Value x = node[0];
    if (node.Says(L"min") || node.Has(1)) x = Max(x, node.Has(1) ? Term(node.One(1)) : node.Float(L"min", 0));
    if (node.Says(L"max") || node.Has(2)) x = Min(x, node.Has(2) ? Term(node.One(2)) : node.Float(L"max", 0));
    return x;
}

Results Infinite(Node& node) {
    const Value x = node[0];
    return {Equal(x, node.Flag(L"detect_positive", true) ? kInfinity : NAN) +
                Equal(x, node.Flag(L"detect_negative", true) ? -kInfinity : NAN),
            DataType::Bool};
}

Results Chosen(Node& node) {
    const Value a = node.Input(1).value;
    return {Select(Like(node[0], a), a, Like(node.Input(2).value, a)), node.Type(1)};
}

Results Casted(const Node& node, DataType type) { return {CastTo(node[0], node.Type(), type), type}; }

}  // namespace

IntegerRange RangeOf(DataType type) {
    const double count = std::exp2(8.0 * static_cast<double>(DataTypeSize(type)));
    return {type == DataType::UInt8 ? 0 : -count / 2, count};
}

Value CastTo(const Value& x, DataType from, DataType to) {
    if (from == to) return x;
    if (to == DataType::Bool) return NotEqual(x, 0);
    if (to == DataType::Float16) return Apply(Scalar::RoundToHalf, x);
    if (detail::IsReal(to) || from == DataType::Bool) return x;
    if (detail::IsReal(from)) return Wrapped(Trunc(x), to);
    return DataTypeSize(to) > DataTypeSize(from) && to != DataType::UInt8 ? x : Wrapped(x, to);
}

Rules ArithmeticRules() {
    using enum Scalar;
    // clang-format off
    return {
        {L"Abs", OfEach<Abs>},   {L"Floor", OfEach<Floor>}, {L"Sqrt", OfEach<Sqrt>},   {L"Erf", OfEach<Erf>},
        {L"Exp", OfEach<Exp>},   {L"Expm1", OfEach<Expm1>}, {L"Log", OfEach<Log>},     {L"Log1p", OfEach<Log1p>},
        {L"Sin", OfEach<Sin>},   {L"Cos", OfEach<Cos>},     {L"Tan", OfEach<Tan>},
        {L"Asin", OfEach<Asin>}, {L"Acos", OfEach<Acos>},   {L"Atan", OfEach<Atan>},
        {L"Sinh", OfEach<Sinh>}, {L"Cosh", OfEach<Cosh>},   {L"Asinh", OfEach<Asinh>}, {L"Atanh", OfEach<Atanh>},
        {L"Acosh",      [](Node& n) -> Results { return ir::Log(n[0] + ir::Sqrt(n[0] - 1) * ir::Sqrt(n[0] + 1)); }},
        {L"Neg",        [](Node& n) -> Results { return Wrapped(-n[0], n.Type()); }},
        {L"Ceil",       [](Node& n) -> Results { return Ceil(n[0]); }},
        {L"Round",      [](Node& n) -> Results { return Round(n[0]); }},
        {L"Reciprocal", [](Node& n) -> Results { return 1 / n[0]; }},
        {L"Sign",       [](Node& n) -> Results { return ir::Less(0, n[0]) - ir::Less(n[0], 0); }},

        {L"Add", OfPair<Add>}, {L"Sub", OfPair<Subtract>}, {L"Mul", Multiplied}, {L"Div", Divided},
        {L"Mod", Remainder}, {L"Pow", Raised}, {L"Clip", Clipped},
        {L"Sum", OfAll<SumOfTwo>}, {L"Max", OfAll<MaxOfTwo>}, {L"Min", OfAll<MinOfTwo>},
        {L"Mean", [](Node& n) -> Results { return OfAll<SumOfTwo>(n).list[0].value / static_cast<double>(n.Count()); }},

        {L"Equal", Compared<Equal>}, {L"Less", Compared<Less>}, {L"LessOrEqual", Compared<LessEqual>},
        {L"Greater", Compared<Less, 1>}, {L"GreaterOrEqual", Compared<LessEqual, 1>},
        {L"And", Compared<Multiply>}, {L"Or", Compared<Max>}, {L"Xor", Compared<NotEqual>},
        {L"Not",   [](Node& n) -> Results { return 1 - n[0]; }},
        {L"IsNaN", [](Node& n) -> Results { return {ir::NotEqual(n[0], n[0]), DataType::Bool}; }},
        {L"IsInf", Infinite}, {L"Where", Chosen},

        {L"Cast",     [](Node& n) { return Casted(n, TypeOfCode(n.Whole(L"to"))); }},
        {L"CastLike", [](Node& n) { return Casted(n, n.Type(1)); }},
    };
    // clang-format on
}

}  // namespace CNTK::imported
