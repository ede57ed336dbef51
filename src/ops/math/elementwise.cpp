// The primitives that work on each element alone. Operators made of several are in elementwise_blocks.cpp.
#include "cntk/ops/elementwise.h"

#include <algorithm>
#include <limits>

#include "graph/inference.h"
#include "ops/family.h"
#include "ops/math/formulas.h"
#include "ops/math/spelled_softmax.h"

namespace CNTK {

using namespace ops;
using ir::Scalar;

namespace {

using Gradients = std::vector<ir::Value>;

template <ir::Value (*Formula)(const ir::Value&)>
constexpr OpDef Unary(const wchar_t* name, unsigned fileCode) {
    return {name, fileCode, {1}, SameShape, [](LowerContext& op) -> Lowered { return Formula(op.Input(0)); }};
}

Shapes InferBroadcasting(const InferContext& op) {
    const auto isUnknown = [](const Variable& operand) { return operand.Shape().IsUnknown(); };
    const bool isOpen = std::ranges::any_of(op.Operands(), isUnknown) && op.BroadcastShape().IsScalar();
    return isOpen && !detail::ScalarsTellShapes() ? Shapes(NDShape::Unknown()) : BroadcastShape(op);
}

constexpr OpDef Broadcasting(const wchar_t* name, unsigned fileCode, size_t arity, Lowered (*lower)(LowerContext&)) {
    return {.name = name,
            .fileCode = fileCode,
            .arity = {arity},
            .infer = InferBroadcasting,
            .lower = lower,
            .assumesShapes = true};
}

template <ir::Value (*Formula)(const ir::Value&, const ir::Value&)>
constexpr OpDef Binary(const wchar_t* name, unsigned fileCode) {
    return Broadcasting(name, fileCode, 2,
                        [](LowerContext& op) -> Lowered { return Formula(op.Aligned(0), op.Aligned(1)); });
}

template <Scalar Function>
ir::Value Plain(const ir::Value& x) {
    return Apply(Function, x);
}

template <Scalar Function>
ir::Value Plain(const ir::Value& a, const ir::Value& b) {
    return Apply(Function, a, b);
}

template <Scalar Function>
ir::Value Swapped(const ir::Value& a, const ir::Value& b) {
    return Apply(Function, b, a);
}

ir::Value Rectify(const ir::Value& x) { return Max(x, 0); }

// The slope at 0 is infinite. A gradient of 0 stays 0 there, as it must for the deviation of a constant sample. And the
// length of a zero vector, like the absolute value of 0, takes the slope 0.
Lowered LowerSqrt(LowerContext& op) {
    const ir::Value x = op.Input(0), y = Sqrt(Max(x, 0));
    const bool isLength = op.IsWithin({L"ReduceL2", L"MeanVarianceNormalization"});
    return WithGradient(y, {x}, [=](const ir::Value& dy, const ir::Value& root) {
        const ir::Value counts = isLength ? root : root + Abs(dy);
        return Gradients{Select(counts, dy, 0) / Select(counts, root + root, 1)};
    });
}

ir::Value GuardedReciprocal(const ir::Value& x) {
    return WithGradient(Select(x, 1 / x, 0), {x},
                        [](const ir::Value& dy, const ir::Value& y) { return Gradients{-dy * y * y}; });
}

ir::Value ExponentialLinear(const ir::Value& x) {
    return WithGradient(
        Select(Less(x, 0), Apply(Scalar::Expm1, x), x), {x},
        [](const ir::Value& dy, const ir::Value& y) { return Gradients{Select(Less(y, 0), dy * (y + 1), dy)}; });
}

ir::Value Binarize(const ir::Value& x) {
    return WithGradient(Select(Less(0, x), 1, -1), {x},
                        [x](const ir::Value& dy) { return Gradients{Select(LessEqual(Abs(x), 1), dy, 0)}; });
}

ir::Value GuardedPow(const ir::Value& a, const ir::Value& b) {
    const ir::Value power = Select(b, Select(a, Apply(Scalar::Pow, a, b), 0), 1);
    return WithGradient(power, {a, b}, [=](const ir::Value& dy, const ir::Value& y) {
        const ir::Value isPositive = Less(0, a);
        return Gradients{dy * b * GuardedPow(a, b - 1), Select(isPositive, dy * y * Log(Select(isPositive, a, 1)), 0)};
    });
}

ir::Value LogOfSum(const ir::Value& a, const ir::Value& b) {
    // Two equal infinities have no difference.
    const auto gap = [=] {
        return Select(Equal(a, b) * Equal(Abs(a), std::numeric_limits<double>::infinity()), 0, a - b);
    };
    const ir::Value y = Max(a, b) + Apply(Scalar::Log1p, Exp(-Abs(gap())));
    return WithGradient(y, {a, b},
                        [=](const ir::Value& dy) { return Gradients{dy * Sigmoid(gap()), dy * Sigmoid(-gap())}; });
}

Lowered LowerElementTimes(LowerContext& op) {
    const ir::Value a = op.Aligned(0), b = op.Aligned(1);
    return op.IsWithin({L"CrossEntropyWithSoftmax"}) ? Labelled(a, b) : WithSoftmaxGradient(op, a * b);
}

Lowered LowerClip(LowerContext& op) {
    const ir::Value x = op.Aligned(0), low = op.Aligned(1), high = op.Aligned(2);
    const ir::Value y = Select(Less(x, low), low, Select(Less(high, x), high, x));
    return WithGradient(y, {x}, [=](const ir::Value& dy) { return Gradients{Select(Equal(x, y), dy, 0)}; });
}

Lowered LowerSelect(LowerContext& op) {
    const ir::Value condition = op.Aligned(0), a = op.Aligned(1), b = op.Aligned(2);
    // These choose by a comparison, which a NaN in a would lose.
    const bool isExtreme = op.IsWithin({L"ElementMax", L"ElementMin", L"HardSigmoid"});
    return Select(isExtreme ? condition + NotEqual(a, a) : condition, a, b);
}

constexpr OpDef kNegate = Unary<Plain<Scalar::Negate>>(L"Negate", 0);
constexpr OpDef kOldSigmoid = Unary<Plain<Scalar::Sigmoid>>(L"Sigmoid", 1);
constexpr OpDef kTanh = Unary<Plain<Scalar::Tanh>>(L"Tanh", 2);
constexpr OpDef kReLU = Unary<Rectify>(L"ReLU", 3);
constexpr OpDef kExp = Unary<Plain<Scalar::Exp>>(L"Exp", 4);
constexpr OpDef kLog = Unary<GuardedLog>(L"Log", 5);
constexpr OpDef kSqrt{L"Sqrt", 6, {1}, SameShape, LowerSqrt};
constexpr OpDef kFloor = Unary<Plain<Scalar::Floor>>(L"Floor", 7);
constexpr OpDef kAbs = Unary<Plain<Scalar::Abs>>(L"Abs", 8);
constexpr OpDef kReciprocal = Unary<GuardedReciprocal>(L"Reciprocal", 9);
constexpr OpDef kSin = Unary<Plain<Scalar::Sin>>(L"Sin", 54);
constexpr OpDef kCos = Unary<Plain<Scalar::Cos>>(L"Cos", 55);
constexpr OpDef kELU = Unary<ExponentialLinear>(L"ELU", 65);
constexpr OpDef kSigmoid = Unary<Plain<Scalar::Sigmoid>>(L"StableSigmoid", 75);
constexpr OpDef kSinh = Unary<Plain<Scalar::Sinh>>(L"Sinh", 77);
constexpr OpDef kCosh = Unary<Plain<Scalar::Cosh>>(L"Cosh", 78);
constexpr OpDef kAsin = Unary<Plain<Scalar::Asin>>(L"Asin", 81);
constexpr OpDef kAcos = Unary<Plain<Scalar::Acos>>(L"Acos", 82);
constexpr OpDef kAtanh = Unary<Plain<Scalar::Atanh>>(L"Atanh", 85);
constexpr OpDef kAsinh = Unary<Plain<Scalar::Asinh>>(L"Asinh", 86);
constexpr OpDef kStraightThrough = Unary<Binarize>(L"StraightThrough", 94);
constexpr OpDef kTan = Unary<Plain<Scalar::Tan>>(L"Tan", 95);
constexpr OpDef kAtan = Unary<Plain<Scalar::Atan>>(L"Atan", 96);

constexpr OpDef kPlus = Binary<Plain<Scalar::Add>>(L"Plus", 19);
constexpr OpDef kMinus = Binary<Plain<Scalar::Subtract>>(L"Minus", 20);
constexpr OpDef kElementTimes = Broadcasting(L"ElementTimes", 21, 2, LowerElementTimes);
constexpr OpDef kEqual = Binary<Plain<Scalar::Equal>>(L"Equal", 22);
constexpr OpDef kNotEqual = Binary<Plain<Scalar::NotEqual>>(L"NotEqual", 23);
constexpr OpDef kLess = Binary<Plain<Scalar::Less>>(L"Less", 24);
constexpr OpDef kLessEqual = Binary<Plain<Scalar::LessEqual>>(L"LessEqual", 25);
constexpr OpDef kGreater = Binary<Swapped<Scalar::Less>>(L"Greater", 26);
constexpr OpDef kGreaterEqual = Binary<Swapped<Scalar::LessEqual>>(L"GreaterEqual", 27);
constexpr OpDef kLogPlus = Binary<LogOfSum>(L"LogPlus", 52);
constexpr OpDef kPow = Binary<GuardedPow>(L"Pow", 69);

constexpr OpDef kClip = Broadcasting(L"Clip", 41, 3, LowerClip);
constexpr OpDef kSelect = [] {
    OpDef select = Broadcasting(L"Select", 42, 3, LowerSelect);
    select.dataType = TypeBeside<0>;
    return select;
}();

constexpr OpDef kConstantOp{
    .name = L"ConstantOp",
    .fileCode = 89,
    .arity = {1},
    .infer = SameShape,
    .lower = [](LowerContext& op) -> Lowered {
        return ir::Full(op.Program(), {op.Element(), op.Matched(0).Dims()}, op.Get<double>(L"fillValue"));
    },
};

}  // namespace

Family ops::ElementwiseOps() {
    return {&kNegate, &kOldSigmoid, &kTanh,       &kReLU,         &kExp,          &kLog,   &kSqrt,
            &kFloor,  &kAbs,        &kReciprocal, &kSin,          &kCos,          &kELU,   &kSigmoid,
            &kSinh,   &kCosh,       &kAsin,       &kAcos,         &kAtanh,        &kAsinh, &kStraightThrough,
            &kTan,    &kAtan,       &kPlus,       &kMinus,        &kElementTimes, &kEqual, &kNotEqual,
            &kLess,   &kLessEqual,  &kGreater,    &kGreaterEqual, &kLogPlus,      &kPow,   &kClip,
            &kSelect, &kConstantOp};
}

FunctionPtr Negate(const Variable& operand, const std::wstring& name) {
    return Primitive(kNegate, {operand}, {}, name);
}
FunctionPtr Tanh(const Variable& operand, const std::wstring& name) { return Primitive(kTanh, {operand}, {}, name); }
FunctionPtr ReLU(const Variable& operand, const std::wstring& name) { return Primitive(kReLU, {operand}, {}, name); }
FunctionPtr Exp(const Variable& operand, const std::wstring& name) { return Primitive(kExp, {operand}, {}, name); }
FunctionPtr Log(const Variable& operand, const std::wstring& name) { return Primitive(kLog, {operand}, {}, name); }
FunctionPtr Sqrt(const Variable& operand, const std::wstring& name) { return Primitive(kSqrt, {operand}, {}, name); }
FunctionPtr Floor(const Variable& operand, const std::wstring& name) { return Primitive(kFloor, {operand}, {}, name); }
FunctionPtr Abs(const Variable& operand, const std::wstring& name) { return Primitive(kAbs, {operand}, {}, name); }
FunctionPtr Reciprocal(const Variable& operand, const std::wstring& name) {
    return Primitive(kReciprocal, {operand}, {}, name);
}
FunctionPtr Sin(const Variable& operand, const std::wstring& name) { return Primitive(kSin, {operand}, {}, name); }
FunctionPtr Cos(const Variable& operand, const std::wstring& name) { return Primitive(kCos, {operand}, {}, name); }
FunctionPtr ELU(const Variable& operand, const std::wstring& name) { return Primitive(kELU, {operand}, {}, name); }
FunctionPtr Sigmoid(const Variable& operand, const std::wstring& name) {
    return Primitive(kSigmoid, {operand}, {}, name);
}
FunctionPtr Sinh(const Variable& operand, const std::wstring& name) { return Primitive(kSinh, {operand}, {}, name); }
FunctionPtr Cosh(const Variable& operand, const std::wstring& name) { return Primitive(kCosh, {operand}, {}, name); }
FunctionPtr Asin(const Variable& operand, const std::wstring& name) { return Primitive(kAsin, {operand}, {}, name); }
FunctionPtr Acos(const Variable& operand, const std::wstring& name) { return Primitive(kAcos, {operand}, {}, name); }
FunctionPtr Atanh(const Variable& operand, const std::wstring& name) { return Primitive(kAtanh, {operand}, {}, name); }
FunctionPtr Asinh(const Variable& operand, const std::wstring& name) { return Primitive(kAsinh, {operand}, {}, name); }
FunctionPtr StraightThrough(const Variable& operand, const std::wstring& name) {
    return Primitive(kStraightThrough, {operand}, {}, name);
}
FunctionPtr Tan(const Variable& operand, const std::wstring& name) { return Primitive(kTan, {operand}, {}, name); }
FunctionPtr Atan(const Variable& operand, const std::wstring& name) { return Primitive(kAtan, {operand}, {}, name); }

FunctionPtr Plus(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kPlus, a, b, {}, name);
}

FunctionPtr Minus(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kMinus, a, b, {}, name);
}

FunctionPtr ElementTimes(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kElementTimes, a, b, {}, name);
}

FunctionPtr Equal(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kEqual, a, b, {}, name);
}

FunctionPtr NotEqual(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kNotEqual, a, b, {}, name);
}

FunctionPtr Less(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kLess, a, b, {}, name);
}

FunctionPtr LessEqual(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kLessEqual, a, b, {}, name);
}

FunctionPtr Greater(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kGreater, a, b, {}, name);
}

FunctionPtr GreaterEqual(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kGreaterEqual, a, b, {}, name);
}

FunctionPtr LogAddExp(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kLogPlus, a, b, {}, name);
}

FunctionPtr Pow(const Variable& a, const Variable& b, const std::wstring& name) {
    return BinaryPrimitive(kPow, a, b, {}, name);
}

FunctionPtr Clip(const Variable& operand, const Variable& low, const Variable& high, const std::wstring& name) {
    return Primitive(kClip, {operand, low, high}, {}, name);
}

FunctionPtr ElementSelect(const Variable& condition, const Variable& ifTrue, const Variable& ifFalse,
                          const std::wstring& name) {
    return Primitive(kSelect, {condition, ifTrue, ifFalse}, {}, name);
}

FunctionPtr ConstantLike(const Variable& operand, double value, const std::wstring& name) {
    return Primitive(kConstantOp, {operand}, Attributes(L"fillValue", value), name);
}

}  // namespace CNTK
