// Quantization of weights. The model's program tells which of them are matrices, whatever operators spell the products.
//
// A matrix becomes q scales gains + means, with a scale for each output, and a gain and a mean for each input. Trained
// transformers have a few inputs that are huge, and whose weights are small or nearly alike. With scales alone, the
// rounding of those weights would swamp the result: it costs GPT-2 fifteen times as much.
#include <cmath>
#include <map>
#include <optional>

#include "cntk/ops/shape.h"
#include "cntk/precision.h"
#include "compiler/passes/passes.h"
#include "compiler/views.h"
#include "core/platform/floating_point.h"
#include "ir/operands.h"
#include "network/lowering.h"
#include "ops/structure/storage.h"
#include "tensor/array_state.h"

namespace CNTK {
namespace {

using ir::Index;

constexpr Index kLeastQuantizedSide = 16;

// How a program reads a stored array.
struct MatrixUse {
    Index rows = 0;  // How many adjacent numbers make a column.
    std::array<bool, 2> isSummedAlong{};
    bool hasOtherUses = false;
};

// A look-up is not summed along either axis.
void NoteUse(MatrixUse& use, const ir::Shape& shape, const std::optional<compiler::Placement>& placement,
             bool isProduct) {
    const bool isFixed = placement && placement->offset.IsConstant() &&
                         std::ranges::all_of(shape, &ir::Dim::IsConstant) &&
                         std::ranges::all_of(placement->strides, &ir::Dim::IsConstant);
    use.hasOtherUses |= !isFixed || (isProduct && shape[2] != 1);
    if (use.hasOtherUses) return;
    const size_t adjacent = placement->strides[0] == 1 ? 0 : 1;
    const Index rows = placement->strides[1 - adjacent].Constant();
    use.hasOtherUses |= placement->strides[adjacent] != 1 || rows <= 0 || (use.rows != 0 && use.rows != rows) ||
                        placement->offset.Constant() % rows + shape[adjacent].Constant() > rows;
    use.rows = rows;
    if (isProduct) use.isSummedAlong[1 - adjacent] = true;
}

std::vector<std::pair<Variable, MatrixUse>> MatricesOf(const Function& model) {
    const network::Request request{.outputs = model.Outputs()};
    network::Assumptions assumptions;
    for (const Variable& argument : network::ArgumentsFor(model, request))
        assumptions.isSparse.push_back(argument.IsSparse() && !argument.NeedsGradient() && argument.Shape().Rank() > 0);
    ir::Program program;
    const network::Ports ports = network::Lower(model, request, assumptions, program, {.isOnCpu = true});
    compiler::Simplify(program);
    compiler::RemoveDeadCode(program);

    std::map<ir::ValueId, MatrixUse> uses;
    for (const ir::Instruction& reader : program.instructions) {
        for (size_t i = 0; i < reader.operands.size() && !reader.IsView(); ++i) {
            const ir::ValueId operand = reader.operands[i];
            MatrixUse& use = uses[Viewed(program, operand)];
            const bool isSparseProduct = reader.op == ir::Operation(ir::ScatterOp{ir::ScatterOp::Kind::SparseProduct});
            if (reader.Is<ir::MatMulOp, ir::GatherOp>() ? i == 0 : isSparseProduct && i == 1)
                NoteUse(use, program.TypeOf(operand).shape, compiler::PlaceViews(program, operand),
                        reader.Is<ir::MatMulOp>());
            else
                use.hasOtherUses = true;
        }
    }
    std::vector<std::pair<Variable, MatrixUse>> matrices;
    for (const network::StoredPort& port : ports.stored) {
        const MatrixUse& use = uses[program.inputs[port.input]];
        const auto count = static_cast<Index>(port.variable.Shape().TotalSize());
        if (!use.hasOtherUses && !port.isUpdated && port.variable.GetDataType() == DataType::Float &&
            use.rows >= kLeastQuantizedSide && count % use.rows == 0 && count / use.rows >= kLeastQuantizedSide)
            matrices.emplace_back(port.variable, use);
    }
    return matrices;
}

class MatrixQuantizer {
public:
    MatrixQuantizer(const Variable& weights, const MatrixUse& use)
        : m_weights(weights),
          m_array(detail::InFormat(*weights.GetValue(), StorageFormat::Dense)),
          m_sizes{static_cast<size_t>(use.rows), weights.Shape().TotalSize() / use.rows},
          m_inputAxis(use.isSummedAlong[1] ? 1 : 0),
          m_isCentred(!use.isSummedAlong[0] || !use.isSummedAlong[1]) {}

    Variable Run() const {
        const size_t inputs = m_sizes[m_inputAxis], outputs = m_sizes[1 - m_inputAxis];
        const auto count = static_cast<double>(outputs);
        std::vector<double> means(inputs), gains(inputs), scales(outputs);
        ForEachWeight([&](double w, size_t input, size_t) {
            if (!std::isfinite(w)) detail::Reject("Quantize: {} has the number {}.", detail::Describe(m_weights), w);
            if (m_isCentred) means[input] += w / count;
        });
        ForEachWeight([&](double w, size_t input, size_t) { gains[input] += (w - means[input]) * (w - means[input]); });
        for (double& gain : gains) gain = std::sqrt(gain / count);
        const auto normalized = [&](double w, size_t input) {
            return gains[input] == 0 ? 0 : (w - means[input]) / gains[input];
        };
        ForEachWeight([&](double w, size_t input, size_t output) {
            scales[output] = std::max(scales[output], std::abs(normalized(w, input)) / 127);
        });

        const NDArrayViewPtr bytes =
            detail::UninitializedArray(DataType::Int8, {m_sizes[0], m_sizes[1]}, m_array->Device());
        auto* next = reinterpret_cast<std::int8_t*>(bytes->State().WritableDense());
        ForEachWeight([&](double w, size_t input, size_t output) {
            *next++ =
                static_cast<std::int8_t>(scales[output] == 0 ? 0 : std::lround(normalized(w, input) / scales[output]));
        });
        if (!m_isCentred) means.resize(1);
        const FunctionPtr matrix = ops::Dequantize(Constant(bytes, m_weights.Name()), Vector(scales, 1 - m_inputAxis),
                                                   Vector(gains, m_inputAxis), Vector(means, m_inputAxis));
        return matrix->Output().Shape() == m_weights.Shape() ? matrix : Reshape(matrix, m_weights.Shape());
    }

private:
    // Calls `visit(weight, its input, its output)`, in the order of memory.
    template <typename Visit>
    void ForEachWeight(const Visit& visit) const {
        const auto* next = reinterpret_cast<const float*>(m_array->State().Dense());
        for (size_t column = 0; column < m_sizes[1]; ++column)
            for (size_t row = 0; row < m_sizes[0]; ++row)
                visit(*next++, m_inputAxis == 0 ? row : column, m_inputAxis == 0 ? column : row);
    }

    Constant Vector(const std::vector<double>& numbers, size_t axis) const {
        const NDShape shape = axis == 0 ? NDShape{numbers.size(), 1} : NDShape{1, numbers.size()};
        return Constant(detail::FromDoubles(numbers, DataType::Float, shape, m_array->Device()));
    }

    const Variable& m_weights;
    NDArrayViewPtr m_array;
    std::array<size_t, 2> m_sizes;
    size_t m_inputAxis;
    bool m_isCentred;  // Means would not suit a matrix that is also used transposed.
};

}  // namespace

FunctionPtr Quantize(const FunctionPtr& model) {
    if (!model) detail::Reject("Quantize: the model is null.");
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    std::unordered_map<Variable, Variable> replacements;
    for (const auto& [weights, use] : MatricesOf(*model))
        replacements.emplace(weights, MatrixQuantizer(weights, use).Run());
    for (const Variable& argument : model->Arguments()) replacements.emplace(argument, argument);
    return model->Clone(ParameterCloningMethod::Freeze, replacements);
}

}  // namespace CNTK
