#include "backend/cuda/elementwise.h"

#include <bit>

#include "backend/cuda/kernels.h"
#include "backend/cuda/tensors.h"
#include "core/error.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

// Nearly every tensor has at most this many, so they all share their kernels.
constexpr size_t kUsualAxes = 4;

std::string CopyText(Element from, Element to) {
    if (from == to) return fmt::format("    cell.At<{0}>(0) = cell.At<{0}>(1);\n", TypeName(to));
    return fmt::format("    Assign(cell.At<{}>(0), cell.At<{}>(1));\n", TypeName(to), TypeName(from));
}

}  // namespace

Elementwise::Elementwise(CudaGpu& gpu, size_t tensors, size_t rank, const std::string& body)
    : m_gpu(gpu),
      m_axes(std::max(rank, kUsualAxes)),
      m_kernel(gpu.kernels.Request(fmt::format("ElementwiseArguments<{}, {}>", tensors, m_axes),
                                   "    const Cell cell(arguments, thread);\n" + body)) {}

void Elementwise::Run(std::span<const Tensor> tensors, const Tensor& leader) const {
    const std::vector<MergedAxis> axes = MergeAxes(AxesByStride(leader), tensors);
    detail::Assert(axes.size() <= m_axes);

    // An ElementwiseArguments, word by word, since its template arguments are known only now.
    std::vector<Long> words = {leader.Count(), std::ssize(axes)};
    words.reserve(2 + m_axes + tensors.size() * (1 + m_axes));
    const auto appendPerAxis = [&](const auto& number) {
        for (const MergedAxis& axis : axes) words.push_back(number(axis));
        words.resize(words.size() + m_axes - axes.size());
    };
    appendPerAxis([](const MergedAxis& axis) { return axis.size; });
    for (const Tensor& tensor : tensors) {
        words.push_back(std::bit_cast<Long>(tensor.data));
        appendPerAxis([&](const MergedAxis& axis) { return StrideOf(tensor, axis.first); });
    }
    m_gpu.kernels.Launch(m_kernel, leader.Count(), std::as_bytes(std::span(words)));
}

Copier::Copier(CudaGpu& gpu, Element from, Element to, size_t rank) : m_kernel(gpu, 2, rank, CopyText(from, to)) {}

std::unique_ptr<Kernel> Compile(const ConvertOp& /*op*/, const Site& site) {
    const Copier copy(site.gpu, site.firstOperand.element, site.firstResult.element, site.firstResult.shape.size());
    return std::make_unique<QueuedKernel>(
        [copy](const Launch& launch) { copy(launch.operands[0], launch.results[0]); });
}

}  // namespace CNTK::backend::cuda
