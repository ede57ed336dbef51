// A quantized matrix is lowered as the formula that gives its floats, which any back end can run, and would fold. This
// pass hands the formula's parts to whatever reads the matrix, so that the floats never exist:
//
//     matmul((q - zeros) scales + means, b)   becomes   quantized-matmul(q, b, scales, zeros, gains, means)
//     gather((q - zeros) scales + means)      becomes   (gather(q) - gather(zeros)) gather(scales) + gather(means)
#include <optional>

#include "compiler/passes/passes.h"
#include "compiler/views.h"
#include "ir/builder.h"
#include "ir/operands.h"

namespace CNTK::compiler {

using namespace ir;
using ir::Value;
using Meets = ConvertOp::Meets;

namespace {

// Deeper sums of bytes could overflow 32 bits.
constexpr Index kMaxQuantizedDepth = 32768;
constexpr int kMaxFormulaDepth = 32;

// (numbers - zeros) factors + means, whose parts have one shape. Zeros and means are optional.
struct Formula {
    Value numbers, zeros, means;
    std::vector<Value> factors;
    Meets meets = Meets::Anything;

    template <typename Change>
    Formula WithEach(const Change& change) && {
        for (Value* part : {&numbers, &zeros, &means})
            if (*part) *part = change(*part);
        for (Value& factor : factors) factor = change(factor);
        return std::move(*this);
    }

    Value Evaluated() const {
        Value result = Convert(numbers, Element::Float);
        if (zeros) result = result - zeros;
        for (const Value& factor : factors) result = result * factor;
        return means ? result + means : result;
    }
};

bool IsByte(Element element) { return element == Element::Int8 || element == Element::UInt8; }

bool IsMarked(const Value& value) {
    const Instruction& source = value.Owner().Producer(Viewed(value.Owner(), value.Id()));
    const auto* convert = std::get_if<ConvertOp>(&source.op);
    return convert != nullptr && value.GetElement() == Element::Float &&
           (convert->meets != Meets::Anything || IsByte(value.Owner().TypeOf(source.operands[0]).element));
}

// Anything is a formula, if only of itself. Terms that would not fit the form are left within its numbers.
Formula Decompose(const Value& value, int depth = 0) {
    Program& program = value.Owner();
    const Instruction& producer = program.Producer(value.Id());
    const auto* map = std::get_if<MapOp>(&producer.op);
    const bool mayFit =
        producer.IsView() || producer.Is<ConvertOp>() || (map != nullptr && producer.operands.size() == 2);
    if (!mayFit || depth == kMaxFormulaDepth) return {value};
    const std::vector<Value> operands = program.OperandsOf(producer);
    if (operands[0].GetElement() != Element::Float)
        return {IsByte(operands[0].GetElement()) && !producer.IsView() ? operands[0] : value};

    Formula formula = Decompose(operands[0], depth + 1);
    if (producer.IsView())
        return std::move(formula).WithEach([&](const Value& part) {
            return program.Emit(producer.op, {part}, {{part.GetElement(), value.Dims()}}, producer.sizes)[0];
        });
    if (map == nullptr) {
        formula.meets = std::get<ConvertOp>(producer.op).meets;
        return formula;
    }
    const Scalar function = map->nodes[0].function;
    if (formula.meets != Meets::Anything || formula.means) return {value};
    if (function == Scalar::Subtract && !formula.zeros && formula.factors.empty())
        formula.zeros = operands[1];
    else if (function == Scalar::Multiply)
        formula.factors.push_back(operands[1]);
    else if (function == Scalar::Add)
        formula.means = operands[1];
    else
        return {value};
    return formula;
}

bool IsRepeated(const Value& value, size_t axis) {
    const std::optional<Placement> placement = PlaceViews(value.Owner(), value.Id());
    return value[axis] == 1 || (placement && placement->strides[axis] == 0);
}

// The numbers along one axis of a matrix that repeats them along the other.
Value Along(const Value& matrix, size_t axis) { return Reshape(Slice(matrix, 1 - axis, 0, 1), {matrix[axis]}); }

// Leaves whole numbers of the other operand, if it is bytes with one scale for all, which joins the weights'.
bool TakeBytes(Value& b, Formula& weights) {
    if (!IsMarked(b)) return false;
    Formula bytes = Decompose(b);
    if (bytes.meets != Meets::Bytes || bytes.means || !bytes.zeros || !IsRepeated(bytes.zeros, 0) ||
        bytes.factors.size() > 1)
        return false;
    for (Value factor : std::exchange(bytes.factors, {})) {
        for (size_t axis = 0; axis < factor.Rank(); ++axis) {
            if (!IsRepeated(factor, axis)) return false;
            factor = Slice(factor, axis, 0, 1);
        }
        weights.factors.push_back(Broadcast(factor, weights.numbers.Dims()));
    }
    b = bytes.Evaluated();
    return true;
}

std::optional<Value> AsQuantizedProduct(const Value& a, Value b, const Type& result) {
    if (!IsMarked(a) || a[2] != 1 || b[2] != result.shape[2] || !a[1].IsConstant() || a[1] == 0 ||
        a[1].Constant() > kMaxQuantizedDepth)
        return std::nullopt;
    Formula weights = Decompose(a);
    const bool isExact = weights.meets == Meets::Bytes;
    if (!IsByte(weights.numbers.GetElement()) || weights.meets == Meets::Anything ||
        (isExact && !TakeBytes(b, weights)))
        return std::nullopt;

    Program& program = a.Owner();
    const auto filled = [&](size_t axis, double number) { return Full(program, {Element::Float, {a[axis]}}, number); };
    std::array<Value, 2> byAxis;
    for (const Value& factor : weights.factors) {
        const size_t axis = IsRepeated(factor, 1) ? 0 : 1;
        if (!IsRepeated(factor, 1 - axis) || (isExact && axis == 1)) return std::nullopt;
        byAxis[axis] = byAxis[axis] ? byAxis[axis] * Along(factor, axis) : Along(factor, axis);
    }
    if ((weights.zeros && !IsRepeated(weights.zeros, 1)) || (weights.means && !IsRepeated(weights.means, 0)))
        return std::nullopt;
    return program.Emit(QuantizedMatMulOp{isExact},
                        {weights.numbers, b, byAxis[0] ? byAxis[0] : filled(0, 1),
                         weights.zeros ? Along(weights.zeros, 0) : filled(0, 0), byAxis[1] ? byAxis[1] : filled(1, 1),
                         weights.means ? Along(weights.means, 1) : filled(1, 0)},
                        {result})[0];
}

// Zeros stand where an index is negative.
std::optional<Value> LookedUp(const Value& table, const Value& indices) {
    if (!IsMarked(table)) return std::nullopt;
    Formula formula = Decompose(table);
    if (!IsByte(formula.numbers.GetElement())) return std::nullopt;
    return std::move(formula).WithEach([&](const Value& part) { return Gather(part, indices); }).Evaluated();
}

std::optional<Value> Narrowed(Program& program, const Instruction& instruction) {
    const std::vector<Value> operands = program.OperandsOf(instruction);
    if (instruction.Is<MatMulOp>())
        return AsQuantizedProduct(operands[0], operands[1], program.TypeOf(instruction.results[0]));
    if (instruction.Is<GatherOp>()) {
        const GatherOperands gather{operands};
        return IsFull(gather.fill, 0) ? LookedUp(gather.source, gather.indices) : std::nullopt;
    }
    const ScatterOperands scatter{operands};
    const std::optional<Value> columns = LookedUp(scatter.source, scatter.from);
    if (!columns) return std::nullopt;
    return Scatter(std::get<ScatterOp>(instruction.op).kind, scatter.base, *columns, scatter.to,
                   Iota(program, scatter.to[0]), scatter.weights);
}

}  // namespace

void KeepWeightsNarrow(Program& program) {
    if (std::ranges::none_of(program.instructions, &Instruction::Is<ConvertOp>)) return;
    for (Instruction& instruction : program.TakeInstructions()) {
        program.origin = instruction.origin;
        const bool readsWeights = instruction.Is<MatMulOp, GatherOp>() ||
                                  instruction.op == Operation(ScatterOp{ScatterOp::Kind::SparseProduct});
        if (const std::optional<Value> narrow = readsWeights ? Narrowed(program, instruction) : std::nullopt)
            instruction = {ReshapeOp{}, {narrow->Id()}, instruction.results, {}, instruction.origin};
        program.Append(std::move(instruction));
    }
    Simplify(program);
}

}  // namespace CNTK::compiler
