#include <algorithm>
#include <map>

#include "compiler/folds.h"
#include "core/text.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

bool AreFixed(const std::vector<Dim>& sizes) { return std::ranges::all_of(sizes, &Dim::IsConstant); }

std::vector<ValueId> TensorsOf(const Instruction& instruction) {
    std::vector<ValueId> values = instruction.operands;
    values.insert(values.end(), instruction.results.begin(), instruction.results.end());
    return values;
}

class ConstantFolder {
public:
    ConstantFolder(const Program& program, const Placements& placements, const std::vector<ValueId>& constants)
        : m_program(program), m_placements(placements), m_varies(program.ValueCount()) {
        for (const ValueId input : program.inputs) m_varies[input] = true;
        for (const ValueId constant : constants) m_varies[constant] = false;
        // An output may be written to the caller's memory, which is another at every run.
        for (const Instruction& instruction : program.instructions)
            if (instruction.Is<OutputOp>()) m_varies[BufferOf(instruction.operands[0])] = true;
        // One varying piece makes a whole concatenation vary, and so whatever is computed with its earlier pieces.
        while (SpreadVariation()) continue;
    }

    std::vector<Fold> Run() const {
        std::vector<Fold> folds;
        std::vector<size_t> foldOfBuffer(m_program.ValueCount(), kNone);
        for (std::vector<size_t>& instructions : ConnectedParts()) {
            for (const size_t index : instructions)
                for (const ValueId result : m_program.instructions[index].results)
                    foldOfBuffer[BufferOf(result)] = folds.size();
            folds.push_back({std::move(instructions)});
        }
        std::vector<bool> isResult(m_program.ValueCount());
        for (const Instruction& reader : m_program.instructions) {
            if (!reader.IsKernel() || IsConstant(reader)) continue;
            for (const ValueId operand : reader.operands) {
                const size_t fold = foldOfBuffer[BufferOf(operand)];
                if (fold == kNone) continue;
                isResult[BufferOf(operand)] = true;
                folds[fold].isReadByBackward |= reader.origin.phase == Phase::Backward;
            }
        }
        for (Fold& fold : folds) Complete(fold, isResult);
        return folds;
    }

private:
    ValueId BufferOf(ValueId value) const { return m_placements[value].buffer; }

    bool IsConstant(const Instruction& instruction) const {
        const auto isConstant = [&](ValueId value) {
            const Placement& placement = m_placements[value];
            return !m_varies[placement.buffer] && AreFixed(m_program.TypeOf(value).shape) &&
                   AreFixed(placement.strides) && placement.offset.IsConstant();
        };
        return instruction.IsKernel() && !instruction.RunsOnHost() && instruction.origin.phase == Phase::Forward &&
               instruction.origin.loop == kNone && AreFixed(instruction.sizes) &&
               std::ranges::all_of(instruction.operands, isConstant) &&
               std::ranges::all_of(instruction.results, isConstant);
    }

    // Whether it found any more buffers that may differ from run to run.
    bool SpreadVariation() {
        bool found = false;
        for (const Instruction& instruction : m_program.instructions) {
            if (!instruction.IsKernel() || IsConstant(instruction)) continue;
            for (const ValueId result : instruction.results) {
                found |= !m_varies[BufferOf(result)];
                m_varies[BufferOf(result)] = true;
            }
        }
        return found;
    }

    // The constant kernels, in program order, grouped by the computed buffers that they share.
    std::vector<std::vector<size_t>> ConnectedParts() const {
        detail::Edges links(m_program.instructions.size());
        std::vector<size_t> firstWriter(m_program.ValueCount(), kNone);
        for (size_t index = 0; index < links.size(); ++index) {
            const Instruction& instruction = m_program.instructions[index];
            if (!IsConstant(instruction)) continue;
            for (const ValueId result : instruction.results)
                firstWriter[BufferOf(result)] = std::min(firstWriter[BufferOf(result)], index);
            for (const ValueId value : TensorsOf(instruction)) {
                const size_t writer = firstWriter[BufferOf(value)];
                if (writer == kNone) continue;
                links[index].push_back(writer);
                links[writer].push_back(index);
            }
        }
        std::vector<std::vector<size_t>> parts = detail::StronglyConnected(links);
        std::erase_if(parts, [&](const std::vector<size_t>& part) { return links[part[0]].empty(); });
        for (std::vector<size_t>& part : parts) std::ranges::sort(part);
        return parts;
    }

    // Lists the sources and the results, and writes the recipe. All three go by the order of first mention, so that
    // they do not depend on the rest of the program.
    void Complete(Fold& fold, const std::vector<bool>& isResult) const {
        std::map<ValueId, size_t> numbers;
        for (const size_t index : fold.instructions) {
            const Instruction& instruction = m_program.instructions[index];
            fold.recipe += Describe(instruction.op) + Text(instruction.sizes);
            for (const ValueId value : TensorsOf(instruction)) {
                const ValueId buffer = BufferOf(value);
                const Instruction& maker = m_program.Producer(buffer);
                const auto [known, isNew] = numbers.emplace(buffer, numbers.size());
                if (isNew && maker.Is<InputOp>()) fold.sources.push_back(buffer);
                if (isNew && isResult[buffer]) fold.results.push_back(buffer);

                const Type& type = m_program.TypeOf(value);
                fold.recipe += fmt::format(" {}{}:{}{}+{}{}", maker.Is<LiteralOp>() ? Describe(maker.op) : "",
                                           known->second, static_cast<int>(type.element), Text(type.shape),
                                           m_placements[value].offset.Text(), Text(m_placements[value].strides));
                if (isResult[buffer]) fold.recipe += " kept" + Text(m_program.TypeOf(buffer).shape);
            }
            fold.recipe += '\n';
        }
    }

    const Program& m_program;
    const Placements& m_placements;
    std::vector<bool> m_varies;  // By buffer.
};

}  // namespace

std::vector<Fold> FoldConstants(const Program& program, const Placements& placements,
                                const std::vector<ValueId>& constants) {
    return ConstantFolder(program, placements, constants).Run();
}

}  // namespace CNTK::compiler
