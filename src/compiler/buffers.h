// Which memory each buffer uses.
#pragma once

#include <vector>

#include "compiler/placement.h"
#include "ir/program.h"

namespace CNTK::compiler {

struct Buffer {
    ir::Dim count;              ///< In elements.
    size_t slot = ir::kNone;    ///< The run's memory that it shares with others. Inputs, literals and folds have none.
    size_t output = ir::kNone;  ///< The output that it holds, whose memory the caller may supply instead.
    bool holdsOneStep = false;  ///< Nothing reads it after its step of a loop, so it has a row per sequence.
    bool readByBackward = false;
    size_t firstWrite = ir::kNone, lastUse = 0;  ///< Instruction numbers.
};

struct BufferPlan {
    std::vector<Buffer> buffers;  ///< By the value that fills the buffer.
    size_t slotCount = 0;
};

/// Gives buffers whose lifetimes do not overlap one slot, if `share` is set. What the backward phase reads of the
/// forward one is never overwritten, so that it can run more than once. The `folded` buffers get no slot.
BufferPlan PlanBuffers(const ir::Program& program, const Placements& placements, const std::vector<ir::ValueId>& folded,
                       bool share);

/// Whether `result` may be written over `input` without changing what any instruction reads.
bool CanOverwrite(const ir::Program& program, const Placements& placements, const BufferPlan& plan, ir::ValueId result,
                  ir::ValueId input);

}  // namespace CNTK::compiler
