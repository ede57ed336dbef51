#include "ops/shape/picks.h"

#include <utility>

namespace CNTK::ops {
namespace {

// The two are each other's gradient.
ir::Value Move(bool putsBack, const ir::Value& x, const ir::Value& picks, const ir::Shape& source) {
    const ir::Shape widths = {ir::Product(ir::Leading(picks.Dims())), ir::Product(ir::Leading(source))};
    const ir::Value moved = x.Owner().Emit(putsBack ? ir::TableOp(ir::table::PutBack{}) : ir::table::Pick{},
                                           {Convert(x, ir::Element::Double), picks},
                                           {{ir::Element::Double, putsBack ? source : picks.Dims()}}, widths)[0];
    return WithGradient(Convert(moved, x.GetElement()), {x},
                        [=](const ir::Value& dy) { return std::vector{Move(!putsBack, dy, picks, source)}; });
}

}  // namespace

ir::Value PickElements(const ir::Value& source, const ir::Shape& result, const ir::TableOp& chooser,
                       std::vector<ir::Value> operands, std::vector<ir::Dim> sizes) {
    for (ir::Value& operand : operands) operand = Convert(operand, ir::Element::Double);
    return Move(false, source, ir::Table(source.Owner(), chooser, result, operands, std::move(sizes)), source.Dims());
}

ir::Value PutBack(const ir::Value& picked, const ir::Value& picks, const ir::Shape& source) {
    return Move(true, picked, picks, source);
}

}  // namespace CNTK::ops
