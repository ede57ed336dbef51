#include "ops/math/spelled_softmax.h"

namespace CNTK::ops {
namespace {

// A built-in node, or none.
class Source {
public:
    explicit Source(std::optional<LowerContext> op = std::nullopt) : m_op(std::move(op)) {}

    explicit operator bool() const { return m_op.has_value(); }
    const LowerContext& Op() const { return m_op.value(); }  // NOLINT(bugprone-unchecked-optional-access)
    Variable Operand(size_t index) const { return Op().Whole().graph.Resolve(Op().Operand(index)); }

    // What computes an operand, if it is that primitive.
    Source Of(size_t operand, std::wstring_view opName) const {
        Function* node = m_op ? detail::ProducerOf(Operand(operand)) : nullptr;
        const bool matches = node != nullptr && node->State().def != nullptr && node->OpName() == opName;
        return matches ? Source(Op().For(*node)) : Source();
    }

    // Likewise for a reduction that keeps its axes.
    Source Reduction(size_t operand, std::wstring_view name) const {
        const Source node = Of(operand, L"ReduceElements");
        const bool matches = node && node.Op().Get<std::wstring>(L"reductionOpName") == name &&
                             node.Op().Get(L"reductionKeepDimensions", true);
        return matches ? node : Source();
    }

private:
    std::optional<LowerContext> m_op;
};

}  // namespace

ir::Value WithSoftmaxGradient(const LowerContext& times, const ir::Value& product) {
    // A Gradient node may ask for that of one of the steps between.
    if (!times.IsTraining() || times.Whole().differentiates) return product;
    const Source self(times), shifted = self.Of(0, L"Exp").Of(0, L"Minus"), peak = shifted.Reduction(1, L"Max"),
                              sum = self.Of(1, L"Reciprocal").Reduction(0, L"Sum");
    if (!peak || !sum || peak.Operand(0) != shifted.Operand(0) || sum.Operand(0) != self.Operand(0)) return product;
    const ir::Value x = shifted.Op().Input(0);
    const ir::Shape sums = times.Aligned(1).Dims();
    if (x.GetType() != product.GetType() || shifted.Op().Aligned(1).Dims() != sums) return product;
    return WithGradient(product, {x}, [sums](const ir::Value& dy, const ir::Value& y) {
        return std::vector{y * (dy - SumTo(dy * y, sums))};
    });
}

}  // namespace CNTK::ops
