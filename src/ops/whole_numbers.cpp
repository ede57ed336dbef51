#include "ops/whole_numbers.h"

#include <algorithm>

#include "core/data_type.h"
#include "ops/lower_context.h"

namespace CNTK::ops {
namespace {

bool IsComparison(ir::Scalar function) { return function >= ir::Scalar::Equal && function <= ir::Scalar::LessEqual; }

}  // namespace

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

bool MayNotFit(const LowerContext& op, size_t output, size_t first) {
    const DataType type = op.Output(output).GetDataType();
    // The logical operators pass through -1 and 2.
    if (!detail::IsExact(type) || op.IsWithin({L"Not", L"Or"})) return false;
    if (const detail::OpDef* def = op.Node().State().def; def != nullptr && def->outputType != nullptr) return false;
    const auto& instructions = op.Program().instructions;
    const auto* last = std::get_if<ir::MapOp>(&instructions.back().op);
    if (first < instructions.size() && last != nullptr && !last->nodes.empty() && IsComparison(last->nodes[0].function))
        return false;
    const auto computes = [](const ir::Instruction& instruction) {
        return instruction.IsKernel() && !instruction.Is<ir::ConvertOp, ir::GatherOp, ir::ShiftOp>();
    };
    return std::any_of(instructions.begin() + static_cast<ir::Index>(first), instructions.end(), computes) ||
           std::ranges::any_of(op.Operands(), [&](const Variable& operand) { return operand.GetDataType() != type; });
}

ir::Value Fitting(DataType type, const ir::Value& numbers) {
    constexpr double kLargestExact = 0x1p53 - 1;
    const ir::Shape bounds = detail::WithElementType(type, []<typename T>(T) {
        const auto bound = [](double wanted) { return static_cast<ir::Index>(detail::ConvertElement<T>(wanted)); };
        return ir::Shape{std::is_signed_v<T> ? bound(-kLargestExact) : 0, bound(kLargestExact)};
    });
    const ir::Value wide = Convert(numbers, ir::Element::Double);
    return Convert(numbers.Owner().Emit(ir::table::CheckedIntegers{}, {wide}, {wide.GetType()}, bounds)[0],
                   ir::ComputedElement(type));
}

ir::Value CheckedIndices(const ir::Value& indices, const ir::Dim& count) {
    const ir::Value wide = Convert(indices, ir::Element::Double);
    ir::Program& program = indices.Owner();
    return program.Emit(ir::table::CheckedIndices{}, {wide, Number(program, ir::Element::Double, count)},
                        {wide.GetType()})[0];
}

}  // namespace CNTK::ops
