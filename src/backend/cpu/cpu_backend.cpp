#include <algorithm>

#include "backend/cpu/instructions.h"
#include "backend/cpu/kernels.h"
#include "core/error.h"
#include "core/immortal.h"
#include "ir/viewed.h"

namespace CNTK::backend {
namespace {

class Cpu final : public Backend {
public:
    std::unique_ptr<Kernel> Compile(const ir::Program& program, const ir::Instruction& instruction) const override {
        const ir::Type& first = program.TypeOf(instruction.operands[0]);
        const auto isGiven = [&](ir::ValueId value) {
            return program.Producer(Viewed(program, value)).Is<ir::InputOp, ir::LiteralOp>();
        };
        const auto compileFusible = [&]<typename Op>(const Op& op) {
            if constexpr (std::is_same_v<Op, ir::ConvolutionOp>)
                return cpu::Compile(op, first, program.instructions.back().origin.phase == ir::Phase::Backward);
            else
                return cpu::Compile(op, first);
        };
        const auto compile = [&]<typename Op>(const Op& op) -> std::unique_ptr<Kernel> {
            if constexpr (std::is_same_v<Op, ir::MapOp>)
                return cpu::Compile(op, first, instruction.operands.size(),
                                    std::ranges::all_of(instruction.operands, isGiven));
            else if constexpr (std::is_same_v<Op, ir::ConvolutionOp>)
                return compileFusible(op);
            else if constexpr (std::is_same_v<Op, ir::FusedOp>)
                return cpu::Fuse(std::visit(compileFusible, op.kernel), op, instruction.operands.size());
            else if constexpr (std::is_same_v<Op, ir::RandomOp>)
                return cpu::Compile(op, program.TypeOf(instruction.results[0]));
            else if constexpr (requires { cpu::Compile(op, first); })
                return cpu::Compile(op, first);
            else
                detail::ReportDefect(std::source_location::current());
        };
        return std::visit(compile, instruction.op);
    }
};

}  // namespace

const Backend& CpuBackend() {
    return detail::Immortal([] {
        cpu::LimitInstructions();
        return Cpu();
    });
}

}  // namespace CNTK::backend
