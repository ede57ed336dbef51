// Buffer planning is register allocation by linear scan. A buffer lives from its first write to its last read, and the
// scan hands each new one a slot that an earlier one has left:
//
//     instruction   0   1   2   3
//     a             w---r                 slot 0
//     b                 w---r             slot 1: a is still being read
//     c                     w---r         slot 0
//
// Sizes are not known yet, so a slot has no place or size of its own: each run grows it to the largest of its buffers.
// The scan goes by typical sizes, and avoids putting a small buffer in a large slot that a large one will soon want.
#include <algorithm>
#include <map>

#include "compiler/buffers.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

constexpr size_t kForever = kNone;

// The instructions during which a buffer must keep its slot. A loop counts as one, since each step runs all of it.
struct Lifetime {
    size_t begin = kNone, end = 0;
};

std::vector<Lifetime> LoopSpans(const Program& program) {
    std::vector<Lifetime> spans(program.loops.size());
    for (size_t index = 0; index < program.instructions.size(); ++index)
        if (const size_t loop = program.instructions[index].origin.loop; loop != kNone)
            spans[loop] = {std::min(spans[loop].begin, index), index};
    return spans;
}

std::vector<Lifetime> FindUses(const Program& program, const Placements& placements, std::vector<Buffer>& buffers) {
    const std::vector<Lifetime> loops = LoopSpans(program);
    std::vector<Lifetime> lifetimes(buffers.size());
    const auto use = [&](ValueId value, size_t index, bool needsAllRows) -> Buffer& {
        const ValueId id = placements[value].buffer;
        const Origin &user = program.instructions[index].origin, &writer = program.Producer(id).origin;
        Lifetime span = user.loop == kNone ? Lifetime{index, index} : loops[user.loop];
        if (user.phase != writer.phase || program.instructions[index].Is<OutputOp>()) span.end = kForever;
        lifetimes[id] = {std::min(lifetimes[id].begin, span.begin), std::max(lifetimes[id].end, span.end)};

        Buffer& buffer = buffers[id];
        buffer.lastUse = index;
        buffer.readByBackward |= user.phase == Phase::Backward;
        buffer.holdsOneStep &= user.loop == writer.loop && !needsAllRows;
        return buffer;
    };
    for (size_t index = 0; index < program.instructions.size(); ++index) {
        const Instruction& instruction = program.instructions[index];
        if (const auto* output = std::get_if<OutputOp>(&instruction.op))
            use(instruction.operands[0], index, true).output = output->index;
        if (!instruction.IsKernel()) continue;
        for (size_t i = 0; i < instruction.operands.size(); ++i)
            use(instruction.operands[i], index, instruction.Indexes(i));
        for (const ValueId result : instruction.results) {
            Buffer& buffer = use(result, index, false);
            buffer.firstWrite = std::min(buffer.firstWrite, index);
        }
    }
    return lifetimes;
}

// Whether an instruction may write a result over a buffer that it reads. Maps and scatters allow it if each element is
// read where it is written.
bool ReadsWhereItWrites(const Instruction& instruction, const Placements& placements, ValueId buffer, ValueId result) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
        const Placement& read = placements[instruction.operands[i]];
        if (read.buffer != buffer) continue;
        const bool inPlace = instruction.Is<MapOp>() || (instruction.Is<ScatterOp>() && i == 0);
        if (!inPlace || read.offset != 0 || read.strides != placements[result].strides) return false;
    }
    return true;
}

// Whether a result can take over the slot of a buffer that dies with its instruction. That spares a scatter the copy of
// its base, and a map the fetching of the lines that it writes.
bool CanTakeOver(const Program& program, const Placements& placements, const Instruction& instruction, ValueId result,
                 ValueId dying) {
    const Type &type = program.TypeOf(result), &other = program.TypeOf(dying);
    const auto isRead = [&](ValueId operand) { return placements[operand].buffer == dying; };
    const bool isWhole = std::ranges::count(instruction.results, result) > 0 &&
                         (!instruction.Is<MapOp>() || type.shape == program.TypeOf(instruction.operands[0]).shape);
    return instruction.origin.loop == kNone && isWhole && type.element == other.element &&
           Product(type.shape) == Product(other.shape) && std::ranges::any_of(instruction.operands, isRead) &&
           ReadsWhereItWrites(instruction, placements, dying, result);
}

class SlotPool {
public:
    // The most recently freed slot that fits without much waste, since it is likely to be in the cache.
    size_t Take(Index bytes) {
        auto best = m_free.lower_bound(bytes);
        if (best == m_free.end() || best->first - bytes > bytes) {
            m_sizes.push_back(bytes);
            return m_sizes.size() - 1;
        }
        best = std::prev(m_free.upper_bound(best->first));
        return m_free.extract(best).mapped();
    }

    void Free(size_t slot) { m_free.emplace(m_sizes[slot], slot); }
    size_t Count() const { return m_sizes.size(); }

private:
    std::vector<Index> m_sizes;
    std::multimap<Index, size_t> m_free;
};

}  // namespace

BufferPlan PlanBuffers(const Program& program, const Placements& placements, const std::vector<ValueId>& folded,
                       bool share) {
    std::vector<Buffer> buffers(program.ValueCount());
    for (const Instruction& instruction : program.instructions)
        for (const ValueId result : instruction.results)
            buffers[result].holdsOneStep = instruction.origin.loop != kNone;
    std::vector<Lifetime> lifetimes = FindUses(program, placements, buffers);
    for (const ValueId id : folded) lifetimes[id] = {kNone, kForever};

    const size_t count = program.instructions.size();
    std::vector<std::vector<ValueId>> born(count), dead(count);
    for (ValueId id = 0; id < buffers.size(); ++id) {
        if (buffers[id].firstWrite == kNone || program.TypeOf(id).element == Element::Layout) continue;
        Shape shape = program.TypeOf(id).shape;
        if (buffers[id].holdsOneStep)
            shape.back() = program.TypeOf(program.loops[program.Producer(id).origin.loop].layout).shape[2];
        buffers[id].count = Product(shape);
        if (lifetimes[id].begin == kNone) continue;
        born[lifetimes[id].begin].push_back(id);
        if (share && lifetimes[id].end != kForever) dead[lifetimes[id].end].push_back(id);
    }

    SlotPool pool;
    for (size_t index = 0; index < count; ++index) {
        for (const ValueId id : born[index]) {
            const auto heir = std::ranges::find_if(dead[index], [&](ValueId dying) {
                return CanTakeOver(program, placements, program.instructions[index], id, dying);
            });
            if (heir == dead[index].end()) {
                buffers[id].slot = pool.Take((buffers[id].count * SizeOf(program.TypeOf(id).element)).Typical());
                continue;
            }
            buffers[id].slot = buffers[*heir].slot;
            dead[index].erase(heir);
        }
        for (const ValueId id : dead[index]) pool.Free(buffers[id].slot);
    }
    return {std::move(buffers), pool.Count()};
}

bool CanOverwrite(const Program& program, const Placements& placements, const BufferPlan& plan, ValueId result,
                  ValueId input) {
    const ValueId written = placements[result].buffer;
    const size_t write = plan.buffers[written].firstWrite, lastRead = plan.buffers[input].lastUse;
    return lastRead == write ? ReadsWhereItWrites(program.instructions[write], placements, input, written)
                             : lastRead < write;
}

}  // namespace CNTK::compiler
