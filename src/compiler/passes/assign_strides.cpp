#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compiler/passes/passes.h"
#include "ir/builder.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

// A part of a concatenation, which its producer writes in place.
struct Part {
    ValueId whole;
    size_t axis;
    Dim start;
};

bool IsPlainMap(const Instruction& instruction) {
    const auto* map = std::get_if<MapOp>(&instruction.op);
    return map != nullptr && !map->results[0].summed;
}

// Makes every concatenated piece the result of a map that serves no other concatenation, by copying where need be.
std::unordered_map<ValueId, Part> ClaimParts(Program& program) {
    std::unordered_map<ValueId, Part> parts;
    for (Instruction& instruction : program.TakeInstructions()) {
        if (const auto* concat = std::get_if<ConcatOp>(&instruction.op)) {
            program.origin = instruction.origin;
            Dim start = 0;
            for (ValueId& piece : instruction.operands) {
                const Instruction& producer = program.Producer(piece);
                const bool together =
                    producer.origin.phase == program.origin.phase && producer.origin.loop == program.origin.loop;
                if (!together || !IsPlainMap(producer) || parts.contains(piece)) piece = Copy(program.Get(piece)).Id();
                parts[piece] = {instruction.results[0], concat->axis, start};
                start = start + program.TypeOf(piece).shape[concat->axis];
            }
        }
        program.Append(std::move(instruction));
    }
    return parts;
}

class StrideAssigner {
public:
    StrideAssigner(Program& program, bool keepChannelsLast, bool wantsChannelsLast)
        : m_program(program),
          m_keepChannelsLast(keepChannelsLast),
          m_wantsChannelsLast(wantsChannelsLast),
          m_parts(ClaimParts(program)) {}

    Placements Run() && {
        m_placements.resize(m_program.ValueCount());
        for (Instruction& instruction : m_program.TakeInstructions()) {
            m_program.origin = instruction.origin;
            Place(instruction);
            m_program.Append(std::move(instruction));
        }
        return std::move(m_placements);
    }

private:
    const Shape& ShapeOf(ValueId value) const { return m_program.TypeOf(value).shape; }

    void Place(Instruction& instruction) {
        if (instruction.IsView()) return PlaceViewResult(instruction);
        if (instruction.Is<OutputOp>()) return PlaceOutput(instruction.operands[0]);
        if (instruction.Is<ConcatOp>()) return;  // Its first part placed it.
        if (IsPlainMap(instruction)) return PlaceMapResult(instruction);

        for (size_t i = 0; i < instruction.operands.size(); ++i) {
            ValueId& operand = instruction.operands[i];
            if (const auto order = RequiredOrder(instruction, i, operand);
                order && !IsDense(ShapeOf(operand), m_placements[operand], *order))
                operand = CopyInOrder(operand, *order);
        }
        for (const ValueId result : instruction.results)
            Allocate(result, RequiredOrder(instruction, kNone, result).value_or(NaturalOrder(ShapeOf(result).size())));
    }

    // The dense order that a kernel needs for an operand or, with kNone, for its result. Most take any strides.
    std::optional<AxisOrder> RequiredOrder(const Instruction& instruction, size_t operand, ValueId value) const {
        const size_t rank = ShapeOf(value).size();
        if (const auto* convolution = std::get_if<ConvolutionOp>(&instruction.op)) {
            const bool isFilter = operand == (convolution->direction == ConvolutionOp::Direction::Filter ? kNone : 1);
            return isFilter || !m_wantsChannelsLast ? NaturalOrder(rank) : ChannelsLastOrder(rank);
        }
        if (instruction.Is<PoolOp>()) return m_wantsChannelsLast ? ChannelsLastOrder(rank) : NaturalOrder(rank);
        // Only a map transposes a tile at a time.
        const Element element = m_program.TypeOf(value).element;
        if (instruction.Is<ConvertOp>() && operand == 0 && (element == Element::Float || element == Element::Double) &&
            OrderOf(ShapeOf(value), m_placements[value]) != NaturalOrder(rank))
            return NaturalOrder(rank);
        if (instruction.RunsOnHost() || instruction.Is<RandomOp>()) return NaturalOrder(rank);
        return std::nullopt;
    }

    void Allocate(ValueId value, const AxisOrder& order) {
        m_placements.resize(m_program.ValueCount());
        m_placements[value] = {value, 0, DenseStrides(ShapeOf(value), order)};
    }

    ValueId CopyInOrder(ValueId value, const AxisOrder& order) {
        // What does not change from step to step is copied once, before the loop.
        const Origin reader = m_program.origin;
        if (m_program.Producer(value).origin.loop != reader.loop) m_program.origin.loop = kNone;
        const ValueId copy = Copy(m_program.Get(value)).Id();
        m_program.origin = reader;
        Allocate(copy, order);
        return copy;
    }

    void PlaceViewResult(Instruction& view) {
        ValueId& operand = view.operands[0];
        std::optional<Placement> placement = PlaceView(m_program, view, m_placements[operand]);
        while (!placement) {
            operand = CopyInOrder(operand, NaturalOrder(ShapeOf(operand).size()));
            placement = PlaceView(m_program, view, m_placements[operand]);
        }
        m_placements[view.results[0]] = std::move(*placement);
    }

    // An output fills a buffer that the same phase computes and no other output has, so the caller can supply it.
    void PlaceOutput(ValueId& value) {
        const Placement& placement = m_placements[value];
        const AxisOrder natural = NaturalOrder(ShapeOf(value).size());
        const Instruction& writer = m_program.Producer(placement.buffer);
        const bool fillsBuffer = IsDense(ShapeOf(value), placement, natural) &&
                                 Product(ShapeOf(value)) == Product(ShapeOf(placement.buffer));
        if (!fillsBuffer || writer.Is<InputOp, LiteralOp>() || writer.origin.phase != m_program.origin.phase ||
            !m_outputBuffers.insert(placement.buffer).second)
            value = CopyInOrder(value, natural);
    }

    // A map keeps an unusual order of its operands, so that a chain of convolutions never leaves channels-last.
    AxisOrder PreferredOrder(const Instruction& map) const {
        const Shape& shape = ShapeOf(map.results[0]);
        AxisOrder natural = NaturalOrder(shape.size());
        if (!m_keepChannelsLast) return natural;
        for (const ValueId operand : map.operands) {
            const Placement& placement = m_placements[operand];
            const auto repeats = [&](size_t axis) { return shape[axis] != 1 && placement.strides[axis] == 0; };
            if (std::ranges::any_of(natural, repeats)) continue;
            if (AxisOrder order = OrderOf(shape, placement); order != natural) return order;
        }
        return natural;
    }

    void PlaceMapResult(const Instruction& map) {
        const ValueId result = map.results[0];
        const auto found = m_parts.find(result);
        if (found == m_parts.end()) return Allocate(result, PreferredOrder(map));
        const Part& part = found->second;
        if (m_placements[part.whole].buffer == kNone) Allocate(part.whole, PreferredOrder(map));
        m_placements[result] = m_placements[part.whole];
        m_placements[result].offset = part.start * m_placements[part.whole].strides[part.axis];
    }

    Program& m_program;
    bool m_keepChannelsLast, m_wantsChannelsLast;
    std::unordered_map<ValueId, Part> m_parts;
    std::unordered_set<ValueId> m_outputBuffers;
    Placements m_placements;
};

}  // namespace

Placements AssignStrides(Program& program, bool keepChannelsLast, bool wantsChannelsLast) {
    return StrideAssigner(program, keepChannelsLast, wantsChannelsLast).Run();
}

}  // namespace CNTK::compiler
