#include "backend/cuda/reduce.h"

#include <algorithm>
#include <utility>

#include "backend/cuda/kernels.h"
#include "backend/cuda/tensors.h"
#include "core/error.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

// A thread reads its terms one after another, so beyond twice this many another round takes less time.
constexpr Long kTermsPerPart = 32;

AxisList ListOf(std::span<const int> axes, const Tensor& x, const Tensor& y) {
    AxisList list{.count = 1};
    for (const MergedAxis& axis : MergeAxes(axes, std::array{x, y})) {
        list.count *= list.sizes[list.rank] = axis.size;
        list.xStrides[list.rank] = StrideOf(x, axis.first);
        list.yStrides[list.rank++] = StrideOf(y, axis.first);
    }
    return list;
}

// The round that reduces the parts that `round` leaves, in the order of its threads, to `y`.
ReduceArguments NextRound(const ReduceArguments& round, void* y) {
    ReduceArguments next{.partsAreAdjacent = round.partsAreAdjacent,
                         .kept = round.kept,
                         .x = round.y,
                         .y = y,
                         .xPositions = round.yPositions};
    Long stride = round.partsAreAdjacent != 0 ? round.parts : 1;
    for (Long axis = 0; axis < next.kept.rank; stride *= next.kept.sizes[axis++]) next.kept.xStrides[axis] = stride;
    next.reduced = {round.parts, 1, {round.parts}, {round.partsAreAdjacent != 0 ? 1 : round.kept.count}};
    return next;
}

}  // namespace

Reducer::Reducer(CudaGpu& gpu, Element element, std::string_view method)
    : m_gpu(gpu),
      m_findsPositions(method.starts_with("Arg")),
      m_kernel(gpu.kernels.Request(
          "ReduceArguments", fmt::format("    Part<{}>(arguments, thread).{}();\n", TypeName(element), method))) {}

void Reducer::operator()(const Tensor& x, const Tensor& y) const {
    std::vector<int> kept, reduced;
    for (const int axis : AxesByStride(x)) (x.sizes[axis] == y.sizes[axis] ? kept : reduced).push_back(axis);
    // Positions count in the order of the axes.
    if (m_findsPositions) std::ranges::sort(reduced);

    ReduceArguments arguments{.kept = ListOf(kept, x, y), .reduced = ListOf(reduced, x, y), .x = x.data, .y = y.data};
    arguments.partsAreAdjacent = std::abs(arguments.reduced.xStrides[0]) < std::abs(arguments.kept.xStrides[0]) ? 1 : 0;
    RunPasses(arguments, SizeOf(x.element));
}

void Reducer::RunPasses(ReduceArguments arguments, size_t elementBytes) const {
    const Long terms = arguments.reduced.count;
    arguments.parts = terms > 2 * kTermsPerPart ? (terms + kTermsPerPart - 1) / kTermsPerPart : 1;
    arguments.threads = arguments.kept.count * arguments.parts;
    if (arguments.parts == 1) return m_gpu.kernels.Launch(m_kernel, arguments);

    const DeviceMemory parts(&m_gpu, arguments.threads * elementBytes);
    const DeviceMemory positions(&m_gpu, m_findsPositions ? arguments.threads * sizeof(Long) : 0);
    void* y = std::exchange(arguments.y, parts.Data());
    arguments.yPositions = reinterpret_cast<Long*>(positions.Data());
    m_gpu.kernels.Launch(m_kernel, arguments);
    RunPasses(NextRound(arguments, y), elementBytes);
}

std::unique_ptr<Kernel> Compile(const ReduceOp& op, const Site& site) {
    constexpr std::array kMethods = {"Max", "Min", "Product", "LogSumExp", "ArgMax", "ArgMin"};
    const Reducer reduce(site.gpu, site.firstOperand.element, kMethods.at(static_cast<size_t>(op.reduction)));
    return std::make_unique<QueuedKernel>(
        [reduce](const Launch& launch) { reduce(launch.operands[0], launch.results[0]); });
}

}  // namespace CNTK::backend::cuda
