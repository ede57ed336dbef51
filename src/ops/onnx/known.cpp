#include "ops/onnx/known.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ir/builder.h"
#include "ir/scalar.h"
#include "ops/onnx/spec.h"

namespace CNTK::imported {
namespace {

using ir::Dim;
using ir::Index;
using ir::Scalar;

constexpr size_t kMaxEvaluationDepth = 200;

// A constant, or else a fraction of sizes with a positive divisor.
struct Known {
    std::optional<double> real;
    Dim size = 0, divisor = 1;
    int sign = 0;  // 1 if it is never negative, and -1 if never positive. The size itself may not show that.

    static Known Real(double number) { return {.real = number, .sign = number < 0 ? -1 : 1}; }
    static Known Fraction(const Dim& size, const Dim& divisor, int sign) {
        if (size.IsConstant() && divisor.IsConstant())
            return Real(static_cast<double>(size.Constant()) / static_cast<double>(divisor.Constant()));
        return {{}, size, divisor, size.IsNonNegative() ? 1 : sign};
    }

    // Of the constants, only multiples of a small power of two have an exact fraction.
    std::optional<Known> AsFraction() const {
        if (!real) return *this;
        for (Index power = 1; power <= 1024; power *= 2)
            if (const double scaled = std::clamp(*real, -0x1p53, 0x1p53) * static_cast<double>(power);
                scaled == std::floor(scaled))
                return Known{{}, static_cast<Index>(scaled), power, sign};
        return std::nullopt;
    }
    Known Negated() const { return {{}, size * -1, divisor, -sign}; }
};

using Knowns = std::vector<Known>;

Dim Below(const Known& a, const Known& b) {
    if (a.sign > 0 && b.size.IsConstant() && b.size <= 0) return 0;
    if (b.sign > 0 && a.size.IsConstant() && a.size < 0) return 1;
    return IsLess(a.size * b.divisor, b.size * a.divisor);
}

Known Added(const Known& a, const Known& b) {
    return Known::Fraction(a.size * b.divisor + b.size * a.divisor, a.divisor * b.divisor,
                           a.sign == b.sign ? a.sign : 0);
}

Known Greatest(const Known& a, const Known& b) {
    if (a.sign != 0 && b.size == 0) return a.sign > 0 ? Known::Fraction(a.size, a.divisor, 1) : Known::Real(0);
    return Known::Fraction(Larger(a.size * b.divisor, b.size * a.divisor), a.divisor * b.divisor, 0);
}

std::optional<Known> OnFractions(Scalar function, const Known& a, const Known& b, const Known& c) {
    const auto truth = [](const Dim& holds) { return Known::Fraction(holds, 1, 1); };
    switch (function) {
        case Scalar::Negate: return a.Negated();
        case Scalar::Abs: return a.sign > 0 ? a : Greatest(a, a.Negated());
        case Scalar::Floor: return Known::Fraction(FloorDivide(a.size, a.divisor), 1, a.sign);
        case Scalar::Add: return Added(a, b);
        case Scalar::Subtract: return Added(a, b.Negated());
        case Scalar::Multiply: return Known::Fraction(a.size * b.size, a.divisor * b.divisor, a.sign * b.sign);
        case Scalar::Max: return Greatest(a, b);
        case Scalar::Less: return truth(Below(a, b));
        case Scalar::LessEqual: return truth(1 - Below(b, a));
        case Scalar::Equal: return truth(1 - Below(a, b) - Below(b, a));
        case Scalar::NotEqual: return truth(Below(a, b) + Below(b, a));
        case Scalar::Divide:
            if (b.sign == 0 || b.size == 0) return std::nullopt;
            return Known::Fraction(a.size * b.divisor * b.sign, a.divisor * b.size * b.sign, a.sign * b.sign);
        case Scalar::Select: {
            const Dim holds = Below(a, {}) + Below({}, a);
            return Known::Fraction(holds * b.size * c.divisor + (1 - holds) * c.size * b.divisor, b.divisor * c.divisor,
                                   b.sign == c.sign ? b.sign : 0);
        }
        default: return std::nullopt;
    }
}

std::optional<Known> Applied(Scalar function, const Known& a, const Known& b, const Known& c) {
    if (a.real && b.real && c.real) return Known::Real(Definition(function).evaluate(*a.real, *b.real, *c.real));
    if (function == Scalar::Select && a.real) return *a.real != 0 ? b : c;
    const std::optional<Known> x = a.AsFraction(), y = b.AsFraction(), z = c.AsFraction();
    return x && y && z ? OnFractions(function, *x, *y, *z) : std::nullopt;
}

// Where each element of a view lies in its operand.
Index SourceOf(const ir::Instruction& view, const ir::Shape& from, const ir::Shape& to, Index position) {
    const auto* permute = std::get_if<ir::PermuteOp>(&view.op);
    const auto* slice = std::get_if<ir::SliceOp>(&view.op);
    Index source = 0;
    for (size_t axis = 0; axis < to.size(); position /= to[axis++].Constant()) {
        const size_t own = permute != nullptr ? permute->order[axis] : axis;
        Index step = from[own] == 1 ? 0 : position % to[axis].Constant();
        if (slice != nullptr && slice->axis == axis) step = view.sizes[0].Constant() + step * slice->stride;
        source += step * Product(std::span(from).first(own)).Constant();
    }
    return source;
}

class Evaluator {
public:
    explicit Evaluator(const ir::Program& program) : m_program(program) {}

    const std::optional<Knowns>& Of(ir::ValueId value, size_t depth = 0) {
        if (const auto found = m_known.find(value); found != m_known.end()) return found->second;
        std::optional<Knowns> numbers = depth < kMaxEvaluationDepth ? Evaluate(value, depth) : std::nullopt;
        if (numbers && m_program.TypeOf(value).element == ir::Element::Float)
            for (Known& number : *numbers)
                if (number.real && std::abs(*number.real) < 0x1p127) number.real = static_cast<float>(*number.real);
        return m_known[value] = std::move(numbers);
    }

private:
    std::optional<Knowns> Evaluate(ir::ValueId value, size_t depth) {
        const ir::Shape& shape = m_program.TypeOf(value).shape;
        const ir::Instruction& maker = m_program.Producer(value);
        if (!std::ranges::all_of(shape, &Dim::IsConstant) || Product(shape) > kMaxKnown) return std::nullopt;
        Knowns result(Product(shape).Constant());
        if (result.empty()) return result;
        if (const auto* literal = std::get_if<ir::LiteralOp>(&maker.op)) return Knowns{Known::Real(literal->value)};
        if (maker.IsTable<ir::table::Size>()) return Knowns{Known::Fraction(maker.sizes[0], 1, 1)};
        if (maker.IsTable<ir::table::Iota>()) {
            for (size_t i = 0; i < result.size(); ++i) result[i] = Known::Real(static_cast<double>(i));
            return result;
        }
        if (maker.Is<ir::ReshapeOp, ir::ConvertOp, ir::CustomGradientOp>()) return Of(maker.operands[0], depth + 1);
        if (!maker.IsView() && !maker.Is<ir::ConcatOp, ir::MapOp, ir::ReduceOp>()) return std::nullopt;
        if (!std::ranges::all_of(maker.sizes, &Dim::IsConstant)) return std::nullopt;
        for (const ir::ValueId operand : maker.operands)
            if (!Of(operand, depth + 1)) return std::nullopt;
        return Combined(maker, shape, std::move(result));
    }

    const Knowns& Operand(const ir::Instruction& maker, size_t index) const {
        return *m_known.at(maker.operands[index]);
    }

    std::optional<Knowns> Combined(const ir::Instruction& maker, const ir::Shape& shape, Knowns result) const {
        if (const auto* concat = std::get_if<ir::ConcatOp>(&maker.op))
            return Concatenated(maker, Product(std::span(shape).subspan(concat->axis + 1)).Constant());
        const auto* map = std::get_if<ir::MapOp>(&maker.op);
        if (!maker.IsView() && (map == nullptr || map->nodes.empty()))
            return result.size() == 1 ? Reduced(maker) : std::nullopt;
        for (Index i = 0; i < std::ssize(result); ++i) {
            const auto term = [&](size_t index) {
                return Operand(maker, std::min(index, maker.operands.size() - 1))[i];
            };
            const std::optional<Known> number =
                map != nullptr
                    ? Applied(map->nodes[0].function, term(0), term(1), term(2))
                    : Operand(maker, 0).at(SourceOf(maker, m_program.TypeOf(maker.operands[0]).shape, shape, i));
            if (!number) return std::nullopt;
            result[i] = *number;
        }
        return result;
    }

    Knowns Concatenated(const ir::Instruction& maker, Index runs) const {
        Knowns all;
        for (Index run = 0; run < runs; ++run) {
            for (size_t piece = 0; piece < maker.operands.size(); ++piece) {
                const Knowns& numbers = Operand(maker, piece);
                const Index length = std::ssize(numbers) / runs;
                std::copy_n(numbers.begin() + run * length, length, std::back_inserter(all));
            }
        }
        return all;
    }

    std::optional<Knowns> Reduced(const ir::Instruction& maker) const {
        const auto* reduce = std::get_if<ir::ReduceOp>(&maker.op);
        const Knowns& terms = Operand(maker, 0);
        if (terms.empty() || (reduce != nullptr && reduce->reduction > ir::Reduction::Product)) return std::nullopt;
        std::optional<Known> total = terms[0];
        for (size_t i = 1; total && i < terms.size(); ++i) {
            const Known& term = terms[i];
            if (reduce == nullptr || reduce->reduction == ir::Reduction::Product)
                total = Applied(reduce == nullptr ? Scalar::Add : Scalar::Multiply, *total, term, term);
            else if (const std::optional<Known> isLess = Applied(Scalar::Less, *total, term, term))
                total = reduce->reduction == ir::Reduction::Max ? Applied(Scalar::Select, *isLess, term, *total)
                                                                : Applied(Scalar::Select, *isLess, *total, term);
            else
                total.reset();
        }
        return total ? std::optional(Knowns{*total}) : std::nullopt;
    }

    const ir::Program& m_program;
    std::unordered_map<ir::ValueId, std::optional<Knowns>> m_known;
};

}  // namespace

std::optional<ir::Shape> KnownSizes(const ir::Value& x) {
    const std::optional<Knowns> numbers = Evaluator(x.Owner()).Of(x.Id());
    if (!numbers) return std::nullopt;
    ir::Shape sizes;
    for (const Known& number : *numbers) {
        const std::optional<Known> fraction = number.AsFraction();
        if (!fraction || fraction->divisor != 1) return std::nullopt;
        sizes.push_back(fraction->size);
    }
    return sizes;
}

std::optional<std::vector<double>> KnownReals(const ir::Value& x) {
    const std::optional<Knowns> numbers = Evaluator(x.Owner()).Of(x.Id());
    if (!numbers) return std::nullopt;
    std::vector<double> reals;
    for (const Known& number : *numbers) {
        if (!number.real) return std::nullopt;
        reals.push_back(*number.real);
    }
    return reals;
}

ir::Value Listed(ir::Program& program, const ir::Type& type, const std::vector<double>& numbers) {
    if (std::ranges::adjacent_find(numbers, std::not_equal_to()) == numbers.end() &&
        (numbers.size() < 2 || numbers[0] != 0))
        return Full(program, type, numbers.empty() ? 0 : numbers[0]);
    std::vector<ir::Value> pieces(numbers.size());
    std::ranges::transform(numbers, pieces.begin(),
                           [&](double number) { return Full(program, {type.element, {1}}, number); });
    return Reshape(Concat(pieces, 0), type.shape);
}

}  // namespace CNTK::imported
