#include "backend/cpu/kernels.h"

namespace CNTK::backend {
namespace {

class Cpu final : public Backend {
public:
    std::unique_ptr<Kernel> Compile(const ir::Program& program, const ir::Instruction& instruction) const override {
        const ir::Type& first = program.TypeOf(instruction.operands[0]);
        const auto compile = [&]<typename Op>(const Op& op) {
            if constexpr (std::is_same_v<Op, ir::MapOp>)
                return cpu::Compile(op, first, instruction.operands.size());
            else if constexpr (requires { cpu::Compile(op, first); })
                return cpu::Compile(op, first);
            else
                return ReferenceBackend().Compile(program, instruction);
        };
        return std::visit(compile, instruction.op);
    }
};

}  // namespace

const Backend& CpuBackend() {
    static const Cpu kBackend;
    return kBackend;
}

}  // namespace CNTK::backend
