#include "ops/half_indices.h"

namespace CNTK::ops {

ir::Value ExactIn(DataType type, const ir::Value& indices, const std::optional<ir::Dim>& entries) {
    if (type != DataType::Float16) return indices;
    if (entries && entries->IsConstant() && entries->Constant() <= ir::table::HalfIndices::kLimit) return indices;
    const ir::Value wide = Convert(indices, ir::Element::Double);
    return Convert(indices.Owner().Emit(ir::table::HalfIndices{}, {wide}, {wide.GetType()})[0], indices.GetElement());
}

ir::Value AsNumbers(const ir::Value& value, DataType type) {
    const ir::Value numbers = Convert(value, ir::ComputedElement(type));
    return value.GetElement() == ir::Element::Index ? ExactIn(type, numbers) : numbers;
}

}  // namespace CNTK::ops
