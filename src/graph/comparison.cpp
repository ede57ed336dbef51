#include "cntk/comparison.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/platform/floating_point.h"
#include "graph/function_state.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;

namespace {

struct Tolerance {
    double relative, absolute;

    bool Allows(double a, double b) const {
        if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
        return std::abs(a - b) <= std::max(absolute, relative * std::max(std::abs(a), std::abs(b)));
    }
};

// The mask has one entry for each of the equal runs into which it divides the elements.
bool AgreeWhereValid(const NDArrayView& a, const NDArrayView& b, std::span<const MaskKind> mask, Tolerance tolerance) {
    if (a.Shape() != b.Shape() || a.GetDataType() != b.GetDataType()) return false;
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    const std::vector<double> left = ToDoubles(a), right = ToDoubles(b);
    for (size_t i = 0; i < left.size(); ++i) {
        const bool isPadding = !mask.empty() && mask[i / (left.size() / mask.size())] == MaskKind::Invalid;
        if (!isPadding && !tolerance.Allows(left[i], right[i])) return false;
    }
    return true;
}

std::span<const MaskKind> MaskOf(const Value& value) {
    if (!value.Mask()) return {};
    return {value.Mask()->DataBuffer(), value.Mask()->Shape().TotalSize()};
}

bool AllEquivalent(const std::vector<Variable>& a, const std::vector<Variable>& b) {
    return std::ranges::equal(a, b, [](const Variable& x, const Variable& y) { return Internal::AreEquivalent(x, y); });
}

}  // namespace

bool Internal::AreEqual(const NDArrayView& a, const NDArrayView& b, double relativeTolerance,
                        double absoluteTolerance) {
    return AgreeWhereValid(a, b, {}, {relativeTolerance, absoluteTolerance});
}

bool Internal::AreEqual(const Value& a, const Value& b, double relativeTolerance, double absoluteTolerance) {
    return std::ranges::equal(MaskOf(a), MaskOf(b)) &&
           AgreeWhereValid(*a.Data(), *b.Data(), MaskOf(a), {relativeTolerance, absoluteTolerance});
}

bool Internal::AreEquivalent(const Variable& a, const Variable& b, bool parameterMatchesConstant) {
    const bool sameRole = (a.Kind() == b.Kind() && a.NeedsGradient() == b.NeedsGradient()) ||
                          (parameterMatchesConstant && IsStored(a) && IsStored(b));
    return sameRole && a.Name() == b.Name() && a.Shape() == b.Shape() && a.GetDataType() == b.GetDataType() &&
           a.IsSparse() == b.IsSparse() &&
           std::ranges::equal(a.DynamicAxes(), b.DynamicAxes(), {}, &Axis::IsOrdered, &Axis::IsOrdered);
}

bool Internal::AreEquivalent(const FunctionPtr& a, const FunctionPtr& b) {
    if (!a || !b) return a == b;
    using Pair = std::pair<const Function*, const Function*>;
    std::vector<Pair> pending = {{a.get(), b.get()}};
    std::set<Pair> seen;
    while (!pending.empty()) {
        const auto [left, right] = pending.back();
        pending.pop_back();
        if (!seen.emplace(left, right).second) continue;
        const std::vector<Variable> leftInputs = left->Inputs(), rightInputs = right->Inputs();
        if (left->Name() != right->Name() || left->OpName() != right->OpName() ||
            left->Attributes() != right->Attributes() || !AllEquivalent(left->Outputs(), right->Outputs()) ||
            !AllEquivalent(leftInputs, rightInputs))
            return false;
        for (size_t i = 0; i < leftInputs.size(); ++i)
            if (leftInputs[i].IsOutput()) pending.emplace_back(ProducerOf(leftInputs[i]), ProducerOf(rightInputs[i]));
    }
    return true;
}

}  // namespace CNTK
