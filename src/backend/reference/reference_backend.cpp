#include "backend/reference/kernels.h"
#include "core/error.h"
#include "core/immortal.h"

namespace CNTK::backend {
namespace {

template <typename Op>
class ReferenceKernel final : public Kernel {
public:
    explicit ReferenceKernel(const Op& op) : m_op(op) {}

    void Run(const Launch& launch) override { reference::Run(m_op, launch); }
    bool IsReentrant() const override {
        return !std::is_same_v<Op, ir::ConvolutionOp> && !std::is_same_v<Op, ir::PoolOp>;
    }

private:
    const Op& m_op;
};

class Reference final : public Backend {
public:
    std::unique_ptr<Kernel> Compile(const ir::Program& /*program*/, const ir::Instruction& instruction) const override {
        const auto compile = []<typename Op>(const Op& op) -> std::unique_ptr<Kernel> {
            if constexpr (requires(const Launch& launch) { reference::Run(op, launch); })
                return std::make_unique<ReferenceKernel<Op>>(op);
            else
                detail::ReportDefect(std::source_location::current());
        };
        return std::visit(compile, instruction.op);
    }
};

}  // namespace

const Backend& ReferenceBackend() {
    return detail::Immortal([] { return Reference(); });
}

}  // namespace CNTK::backend
