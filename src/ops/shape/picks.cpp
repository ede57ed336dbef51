#include "ops/shape/picks.h"

#include <utility>

namespace CNTK::ops {

ir::Value PickElements(const ir::Value& source, const ir::Shape& result, const ir::TableOp& chooser,
                       std::vector<ir::Value> operands, std::vector<ir::Dim> sizes) {
    using ir::Element;
    for (ir::Value& operand : operands) operand = Convert(operand, Element::Double);
    const ir::Value picks = ir::Table(source.Owner(), chooser, result, operands, std::move(sizes));

    const ir::Shape widths = {ir::Product(ir::Leading(result)), ir::Product(ir::Leading(source.Dims()))};
    const auto move = [=](const ir::TableOp& table, const ir::Value& x, const ir::Shape& shape) {
        const ir::Type moved{Element::Double, shape};
        return Convert(x.Owner().Emit(table, {Convert(x, Element::Double), picks}, {moved}, widths)[0], x.GetElement());
    };
    return WithGradient(move(ir::table::Pick{}, source, result), {source}, [=](const ir::Value& dy) {
        return std::vector{move(ir::table::PutBack{}, dy, source.Dims())};
    });
}

}  // namespace CNTK::ops
