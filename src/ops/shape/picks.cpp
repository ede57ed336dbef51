#include "ops/shape/picks.h"

#include <algorithm>

namespace CNTK::ops {
namespace {

using ir::Element;
using ir::Index;

// Copies the picked elements out of the source or, backward, adds them into it.
ir::Value Move(const ir::Value& x, const ir::Value& picks, const ir::Shape& result, bool backward) {
    const auto move = [backward](ir::HostCall& call) {
        const std::span<const double> from = call.In<double>(0);
        const std::span<const Index> table = call.In<Index>(1);
        const std::span<double> to = call.Out<double>();
        std::ranges::fill(to, 0);
        for (Index i = 0; i < std::ssize(table); ++i) {
            if (table[i] < 0) continue;
            const Index picked = i / call.Size(0) * call.Size(1) + table[i];
            to[backward ? picked : i] += from[backward ? i : picked];
        }
    };
    const auto width = [](const ir::Shape& shape) { return ir::Product(ir::Leading(shape)); };
    const ir::HostOp op{.name = backward ? "put-back" : "pick", .call = move, .pure = true, .rowWise = true};
    const ir::Value moved = x.Owner().Emit(op, {Convert(x, Element::Double), picks}, {{Element::Double, result}},
                                           {width(picks.Dims()), width(backward ? result : x.Dims())})[0];
    return Convert(moved, x.GetElement());
}

}  // namespace

ir::Value PickElements(const ir::Value& source, const ir::Shape& result, Chooser chooser) {
    for (ir::Value& operand : chooser.operands) operand = Convert(operand, Element::Double);
    const ir::HostOp choose{.name = chooser.name, .call = chooser.choose, .pure = true, .rowWise = true};
    const ir::Value picks = source.Owner().Emit(choose, chooser.operands, {{Element::Index, result}}, chooser.sizes)[0];
    return WithGradient(Move(source, picks, result, false), {source},
                        [=](const ir::Value& dy) { return std::vector{Move(dy, picks, source.Dims(), true)}; });
}

}  // namespace CNTK::ops
