#include "ir/differentiate.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "ir/builder.h"
#include "ir/gradient_rules.h"
#include "ir/operands.h"
#include "ir/sequences.h"

namespace CNTK::ir {
namespace {

// The gradient of a slice, not yet padded to the size of what was sliced.
struct Piece {
    size_t axis;
    Index start;
    Value gradient;

    Index End() const { return start + gradient[axis].Constant(); }
};

// What has arrived at one value so far.
struct Contributions {
    Value whole;
    std::vector<Piece> pieces;
};

// Joins as many pieces as lie side by side, and leaves the others. The gates of a cell are such pieces: padding each
// and adding them up would do four times the work.
Value JoinPieces(std::vector<Piece>& pieces, const Value& sliced) {
    const size_t axis = pieces[0].axis;
    const auto zeros = [&](const Dim& count) {
        Type type = sliced.GetType();
        type.shape[axis] = count;
        return Full(sliced.Owner(), std::move(type), 0);
    };
    std::vector<Value> parts;
    std::vector<Piece> others;
    Index end = 0;
    for (const Piece& piece : pieces) {
        if (piece.axis != axis || piece.start < end) {
            others.push_back(piece);
            continue;
        }
        parts.insert(parts.end(), {zeros(piece.start - end), piece.gradient});
        end = piece.End();
    }
    parts.push_back(zeros(sliced[axis] - end));
    pieces = std::move(others);
    return Concat(parts, axis);
}

// The values that lie on a differentiable path from a leaf to a root.
std::vector<bool> ActiveValues(const Program& program, const std::vector<Seed>& seeds,
                               const std::vector<Value>& leaves) {
    detail::Edges operands(program.ValueCount());
    for (const Instruction& instruction : program.instructions)
        for (size_t i = 0; i < instruction.operands.size(); ++i)
            if (CarriesGradient(program, instruction, i))
                for (const ValueId result : instruction.results) operands[result].push_back(instruction.operands[i]);

    std::vector<size_t> rootIds(seeds.size()), leafIds(leaves.size());
    std::ranges::transform(seeds, rootIds.begin(), [](const Seed& seed) { return seed.root.Id(); });
    std::ranges::transform(leaves, leafIds.begin(), &Value::Id);
    std::vector<bool> active = detail::Reachable(operands, rootIds);
    const std::vector<bool> varies = detail::Reachable(detail::Reversed(operands), leafIds);
    for (size_t value = 0; value < active.size(); ++value) active[value] = active[value] && varies[value];
    return active;
}

class Differentiator {
public:
    Differentiator(Program& program, std::vector<bool> active)
        : m_program(program), m_active(std::move(active)), m_contributions(m_active.size()) {}

    void Run(const std::vector<Seed>& seeds) {
        const size_t count = m_program.instructions.size();
        for (const Seed& seed : seeds) Add(seed.root.Id(), seed.gradient);
        for (size_t index = 0; index < count; ++index) OpenOppositeShift(m_program.instructions[index]);
        for (size_t index = count; index-- > 0;) Visit(m_program.instructions[index]);
    }

    // Empty if nothing arrived.
    Value Total(ValueId value) {
        std::vector<Piece>& pieces = m_contributions[value].pieces;
        std::ranges::stable_sort(pieces, {}, &Piece::start);
        while (!pieces.empty()) Add(value, JoinPieces(pieces, m_program.Get(value)));
        return m_contributions[value].whole;
    }

private:
    void Add(ValueId value, const Value& gradient) {
        Value& whole = m_contributions[value].whole;
        if (gradient) whole = whole ? whole + gradient : gradient;
    }

    bool Wants(const Instruction& instruction, size_t operand) const {
        return m_active[instruction.operands[operand]] && CarriesGradient(m_program, instruction, operand);
    }

    // In a loop, a shift's source is visited before the shift is. So its share is handed over at the start, as an
    // opposite shift whose own source is filled in once it is known.
    void OpenOppositeShift(const Instruction& instruction) {
        const auto* shift = std::get_if<ShiftOp>(&instruction.op);
        if (shift == nullptr) return;
        const ShiftOperands operands{instruction.operands};
        if (!m_active[instruction.results[0]] || !m_active[operands.source]) return;
        m_program.origin.label = instruction.origin.label;
        const Value zeros = FullLike(m_program.Get(instruction.results[0]), 0);
        const Value opposite = OpenShift(zeros, m_program.Get(operands.layout), -shift->offset);
        m_oppositeShifts[instruction.results[0]] = opposite;
        Add(operands.source, opposite);
    }

    void Visit(const Instruction& instruction) {
        m_program.origin.label = instruction.origin.label;
        std::vector<Value> gradients;
        gradients.reserve(instruction.results.size());
        for (const ValueId result : instruction.results)
            gradients.push_back(m_active[result] ? Total(result) : Value());
        if (std::ranges::none_of(gradients, [](const Value& gradient) { return static_cast<bool>(gradient); })) return;

        if (const auto* custom = std::get_if<CustomGradientOp>(&instruction.op))
            return VisitCustom(instruction, *custom, gradients);
        if (const auto* concat = std::get_if<ConcatOp>(&instruction.op))
            return VisitConcat(instruction, concat->axis, gradients[0]);
        for (size_t operand = 0; operand < instruction.operands.size(); ++operand)
            if (Wants(instruction, operand)) VisitOperand(instruction, operand, gradients[0]);
    }

    void VisitOperand(const Instruction& instruction, size_t operand, const Value& dy) {
        const ValueId x = instruction.operands[operand];
        const auto* slice = std::get_if<SliceOp>(&instruction.op);
        if (instruction.Is<ShiftOp>() && instruction.Indexes(operand))
            CloseShift(m_oppositeShifts.at(instruction.results[0]), dy);
        else if (slice != nullptr && slice->stride == 1 && instruction.sizes[0].IsConstant() &&
                 dy[slice->axis].IsConstant())
            m_contributions[x].pieces.push_back({slice->axis, instruction.sizes[0].Constant(), dy});
        else
            Add(x, OperandGradient(m_program, instruction, operand, dy));
    }

    void VisitConcat(const Instruction& instruction, size_t axis, const Value& dy) {
        Dim start = 0;
        for (const ValueId piece : instruction.operands) {
            const Dim count = m_program.TypeOf(piece).shape[axis];
            if (m_active[piece]) Add(piece, Slice(dy, axis, start, count));
            start = start + count;
        }
    }

    void VisitCustom(const Instruction& instruction, const CustomGradientOp& op, const std::vector<Value>& gradients) {
        const std::span inputs = std::span(instruction.operands).subspan(gradients.size());
        std::vector<bool> wanted;
        for (const ValueId input : inputs) wanted.push_back(m_active[input]);
        const auto first = std::ssize(m_program.instructions);
        const std::vector<Value> results = op.rule(gradients, wanted);
        const bool isOpaque = IsFromHost(instruction.operands[0]) ||
                              std::any_of(m_program.instructions.begin() + first, m_program.instructions.end(),
                                          std::mem_fn(&Instruction::Is<HostOp>));
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (!wanted[i] || !results[i]) continue;
            const Value gradient = SumTo(results[i], m_program.TypeOf(inputs[i]).shape);
            Add(inputs[i], isOpaque ? Final(gradient, instruction, gradients) : gradient);
        }
    }

    bool IsFromHost(ValueId value) const {
        const Instruction* source = &m_program.Producer(value);
        while (source->IsView() || source->Is<ConvertOp>()) source = &m_program.Producer(source->operands[0]);
        return source->Is<HostOp>();
    }

    // A host call hides how its result varies, so a second derivative would come out as zero in silence.
    Value Final(const Value& gradient, const Instruction& marker, const std::vector<Value>& given) {
        std::vector<Value> causes = m_program.OperandsOf(marker);
        std::ranges::copy_if(given, std::back_inserter(causes), [](const Value& each) { return bool{each}; });
        return WithGradient(gradient, causes,
                            [label = m_program.labels[marker.origin.label]](const Value&) -> std::vector<Value> {
                                detail::Reject("{}: its gradient has no gradient of its own.", label);
                            });
    }

    Program& m_program;
    std::vector<bool> m_active;
    std::vector<Contributions> m_contributions;
    std::unordered_map<ValueId, Value> m_oppositeShifts;
};

}  // namespace

std::vector<Value> Differentiate(Program& program, const std::vector<Seed>& seeds, const std::vector<Value>& leaves) {
    const Origin origin = program.origin;
    Differentiator differentiator(program, ActiveValues(program, seeds, leaves));
    differentiator.Run(seeds);
    program.origin = origin;
    std::vector<Value> gradients;
    for (const Value& leaf : leaves) {
        const Value total = differentiator.Total(leaf.Id());
        gradients.push_back(total ? total : FullLike(leaf, 0));
    }
    return gradients;
}

}  // namespace CNTK::ir
