// What a device must provide. Back ends know kernels, never the graph's operators.
#pragma once

#include <memory>
#include <span>

#include "ir/program.h"

namespace CNTK::backend {

/// An instruction's operands, results and sizes for one run of its kernel. Any of them may be empty.
struct Launch {
    std::span<const ir::Tensor> operands, results;
    std::span<const ir::Index> sizes;
    int threads;
    ir::Index turn = 0;  ///< In a loop, how many steps ran before.
};

/// One instruction, ready to run. Each Execution has its own, so a kernel may keep what it derives.
class Kernel {
public:
    virtual ~Kernel() = default;

    /// Precedes each Run or, if `inLoop`, a series of them in which only the rows change.
    virtual void Prepare(const Launch& /*launch*/, bool /*inLoop*/) {}
    virtual void Run(const Launch& launch) = 0;
    /// Whether several threads may Run it at once, each on rows of its own.
    virtual bool IsReentrant() const { return true; }
};

class Backend {
public:
    virtual ~Backend() = default;

    /// The instruction, which is not a host call, outlives the kernel.
    virtual std::unique_ptr<Kernel> Compile(const ir::Program& program, const ir::Instruction& instruction) const = 0;
};

/// Plain loops and Eigen's products, in double: the oracle for the others, with which it shares no kernel.
const Backend& ReferenceBackend();

/// Threads and SIMD, with the instruction set chosen at run time.
const Backend& CpuBackend();

/// Makes a `Typed<float>` or a `Typed<double>`.
template <template <typename> class Typed, typename Base = Kernel, typename... Arguments>
std::unique_ptr<Base> MakeKernel(ir::Element element, const Arguments&... arguments) {
    if (element == ir::Element::Double) return std::make_unique<Typed<double>>(arguments...);
    return std::make_unique<Typed<float>>(arguments...);
}

}  // namespace CNTK::backend
