// Einsum contracts two operands at a time, each pair as one matrix product.
#include "cntk/ops/einsum.h"

#include <algorithm>
#include <map>

#include "ir/contraction.h"
#include "ops/family.h"
#include "ops/math/equation.h"

namespace CNTK {

using namespace ops;

namespace {

Equation EquationOf(const detail::OpContext& op) {
    std::vector<size_t> ranks(op.Operands().size());
    for (size_t i = 0; i < ranks.size(); ++i) ranks[i] = op.Rank(i);
    const std::string text = detail::Utf8(op.Get<std::wstring>(L"equation"));
    return detail::WithContext([&] { return Equation(text, ranks, op.Get<bool>(L"lastAxisFirst")); },
                               [&] { return fmt::format("{}: the equation '{}'", Describe(op.Node()), text); });
}

Shapes InferEinsum(const InferContext& op) {
    const Equation equation = EquationOf(op);
    std::map<char, std::pair<size_t, size_t>> known;  // Each label's size, and an operand that has it.
    for (size_t i = 0; i < equation.operands.size(); ++i) {
        for (size_t axis = 0; axis < op.Rank(i); ++axis) {
            const char label = equation.operands[i][axis];
            const size_t own = op.Shape(i)[axis];
            auto& entry = known.try_emplace(label, own, i).first->second;
            const auto complaint = [&] {
                return fmt::format("{} and {} differ in the size of '{}'.", Describe(op.Operand(entry.second)),
                                   Describe(op.Operand(i)), label < 'A' ? "..." : std::string{label});
            };
            if (entry.first == 1 && own != NDShape::InferredDimension)
                entry = {own, i};
            else if (own != 1)
                entry.first = op.Unify(entry.first, own, complaint);
        }
    }
    const auto shapeOf = [&](const std::string& labels) {
        std::vector<size_t> sizes;
        for (const char label : labels) sizes.push_back(known.at(label).first);
        return NDShape(sizes);
    };
    for (size_t i = 0; i < equation.operands.size(); ++i) {
        NDShape shape = shapeOf(equation.operands[i]);
        for (size_t axis = 0; axis < shape.Rank(); ++axis)
            if (op.Shape(i)[axis] != NDShape::InferredDimension) shape[axis] = op.Shape(i)[axis];
        op.InferShapeOf(i, shape);
    }
    return shapeOf(equation.result);
}

// A value with a label for each axis but the rows.
struct Factor {
    ir::Value value;
    std::string labels;

    bool Has(char label) const { return labels.find(label) != std::string::npos; }
    ir::Dim SizeOf(char label) const { return Has(label) ? value[labels.find(label)] : 1; }

    // With these axes, in this order. Those that it lacks get the size 1, and those that it loses must have it.
    Factor As(const std::string& wanted) const {
        std::vector<size_t> order;
        ir::Shape sample;
        for (const char label : wanted) {
            if (Has(label)) order.push_back(labels.find(label));
            sample.push_back(SizeOf(label));
        }
        for (size_t axis = 0; axis < value.Rank(); ++axis)
            if (std::ranges::count(order, axis) == 0) order.push_back(axis);
        return {WithSample(Permute(value, order), sample), wanted};
    }
};

Factor OnDiagonals(Factor x) {
    for (size_t axis = x.labels.size(); axis-- > 0;) {
        const size_t first = x.labels.find(x.labels[axis]);
        if (first == axis) continue;
        ir::Program& program = x.value.Owner();
        program.Require(ir::Requirement::Kind::Equal, x.value[axis], x.value[first],
                        "the size of a repeated letter's axis");
        const auto positions = [&](size_t along) {
            return ir::PositionsAlong(program, x.value.GetElement(), along, x.value[along]);
        };
        x.value = Sum(Select(Equal(positions(first), positions(axis)), x.value, 0), {axis});
        x.labels[axis] = '-';
    }
    std::string kept = x.labels;
    std::erase(kept, '-');
    return x.As(kept);
}

// The product of two of the factors.
struct Pairing {
    size_t first, second;
    std::string labels, kept;  // Those that the result has come first, in its order.
    ir::Axes summed;
    double size = 1;

    Pairing(const std::vector<Factor>& factors, size_t i, size_t j, const std::string& result) : first(i), second(j) {
        const Factor &a = factors[i], &b = factors[j];
        for (const char label : result + a.labels + b.labels) {
            if ((!a.Has(label) && !b.Has(label)) || labels.find(label) != std::string::npos) continue;
            const auto isElsewhere = [&](const Factor& other) {
                return &other != &a && &other != &b && other.Has(label);
            };
            if (result.find(label) != std::string::npos || std::ranges::any_of(factors, isElsewhere)) {
                kept += label;
                size *= static_cast<double>(Stretch(a.SizeOf(label), b.SizeOf(label)).Typical());
            } else {
                summed.push_back(labels.size());
            }
            labels += label;
        }
    }
};

// The pair whose product is smallest goes first.
void ContractPair(std::vector<Factor>& factors, const std::string& result, bool inLoop) {
    Pairing best(factors, 0, 1, result);
    for (size_t j = 2; j < factors.size(); ++j)
        for (size_t i = 0; i < j; ++i)
            if (Pairing other(factors, i, j, result); other.size < best.size) best = std::move(other);
    const ir::Value product = Contract(factors[best.first].As(best.labels).value,
                                       factors[best.second].As(best.labels).value, best.summed, inLoop);
    factors[best.first] = Factor{product, best.labels}.As(best.kept);
    factors.erase(factors.begin() + static_cast<ir::Index>(best.second));
}

Lowered LowerEinsum(LowerContext& op) {
    std::vector<ir::Value> operands(op.Operands().size());
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = op.Input(i);
    return EquationOf(op).Contract(operands, op.InLoop());
}

constexpr OpDef kEinsum{L"Einsum", 209, {1, Equation::kMaxOperands}, InferEinsum, LowerEinsum};

}  // namespace

ir::Value Equation::Contract(const std::vector<ir::Value>& values, bool inLoop) const {
    std::vector<Factor> factors;
    factors.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) factors.push_back(OnDiagonals({values[i], operands[i]}));
    while (factors.size() > 1) ContractPair(factors, result, inLoop);
    const Pairing alone(factors, 0, 0, result);
    return Factor{Sum(factors[0].As(alone.labels).value, alone.summed), alone.labels}.As(result).value;
}

Family ops::EinsumOps() { return {&kEinsum}; }

FunctionPtr Einsum(const std::wstring& equation, const std::vector<Variable>& operands, EinsumOrder order,
                   const std::wstring& name) {
    return Primitive(kEinsum, OnCommonAxes(operands),
                     Attributes(L"equation", equation, L"lastAxisFirst", order == EinsumOrder::LastAxisFirst), name);
}

FunctionPtr BatchedTimes(const Variable& left, const Variable& right, const std::wstring& name) {
    return Einsum(L"mk...,kn...->mn...", {left, right}, EinsumOrder::AxisZeroFirst, name);
}

}  // namespace CNTK
