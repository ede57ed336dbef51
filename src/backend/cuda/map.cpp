// A fused map is one generated kernel. What is to be summed goes to scratch memory, and is reduced from there.
#include <algorithm>
#include <optional>

#include "backend/cuda/elementwise.h"
#include "backend/cuda/kernels.h"
#include "backend/cuda/reduce.h"
#include "backend/cuda/tensors.h"
#include "core/error.h"
#include "ir/scalar.h"

namespace CNTK::backend::cuda {

using namespace ir;

namespace {

// Every operand is read before any result is written, since a result may take an operand's memory.
std::string MapText(const MapOp& op, const Site& site, const std::vector<size_t>& written) {
    std::string text = fmt::format("    using T = {};\n", TypeName(site.firstOperand.element));
    size_t term = 0;
    for (; term < site.operandCount; ++term) text += fmt::format("    const T t{0} = cell.At<T>({0});\n", term);
    for (const MapOp::Node& node : op.nodes) {
        const ScalarDefinition& function = Definition(node.function);
        text += fmt::format("    T t{}; {{ ", term);
        for (size_t i = 0; i < function.arity; ++i) text += fmt::format("const T {} = t{}; ", "abc"[i], node.terms[i]);
        text += fmt::format("t{} = {}; }}\n", term++, function.formula);
    }
    for (size_t i = 0; i < written.size(); ++i)
        text += fmt::format("    cell.At<T>({}) = t{};\n", site.operandCount + i, op.results[written[i]].term);
    return text;
}

// The tensor that is repeated along the fewest axes, and so says most about the order to walk in.
const Tensor& Leader(const Launch& launch) {
    const auto extent = [](const Tensor& tensor) {
        Index count = 1;
        for (int axis = 0; axis < tensor.rank; ++axis) count *= StrideOf(tensor, axis) == 0 ? 1 : tensor.sizes[axis];
        return count;
    };
    const Tensor& result = *std::ranges::max_element(launch.results, {}, extent);
    return result.Count() == launch.operands[0].Count() && result.Count() > 0
               ? result
               : *std::ranges::max_element(launch.operands, {}, extent);
}

class MapKernel final : public Kernel {
public:
    MapKernel(const MapOp& op, const Site& site) : m_op(op), m_gpu(site.gpu) {
        for (size_t i = 0; i < op.results.size(); ++i) {
            const bool sumsOperand = op.results[i].summed && op.results[i].term < site.operandCount;
            (sumsOperand ? m_summedOperands : m_written).push_back(i);
        }
        const Shape& shape = site.firstOperand.shape;
        if (!m_written.empty())
            m_map.emplace(m_gpu, site.operandCount + m_written.size(), shape.size() - std::ranges::count(shape, 1),
                          MapText(op, site, m_written));
        if (std::ranges::any_of(op.results, &MapOp::Result::summed))
            m_sum.emplace(m_gpu, site.firstOperand.element, "Sum");
    }

    void Run(const Launch& launch) override {
        for (const size_t i : m_summedOperands) (*m_sum)(launch.operands[m_op.results[i].term], launch.results[i]);
        if (!m_map) return;

        const Tensor& leader = Leader(launch);
        std::vector<Scratch> terms;
        m_tensors.assign(launch.operands.begin(), launch.operands.end());
        for (const size_t i : m_written)
            m_tensors.push_back(m_op.results[i].summed ? terms.emplace_back(m_gpu, leader, AxesByStride(leader)).tensor
                                                       : launch.results[i]);
        m_map->Run(m_tensors, leader);
        auto term = terms.begin();
        for (const size_t i : m_written)
            if (m_op.results[i].summed) (*m_sum)(term++->tensor, launch.results[i]);
    }

    bool IsReentrant() const override { return false; }

private:
    const MapOp& m_op;
    CudaGpu& m_gpu;
    // The results, by whether the generated kernel has a part in them.
    std::vector<size_t> m_written, m_summedOperands;
    std::optional<Elementwise> m_map;
    std::optional<Reducer> m_sum;
    std::vector<Tensor> m_tensors;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const MapOp& op, const Site& site) { return std::make_unique<MapKernel>(op, site); }

}  // namespace CNTK::backend::cuda
