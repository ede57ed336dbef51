#include "backend/cpu/epilogue.h"

#include "backend/cpu/map_loops.h"
#include "backend/cpu/scratch.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// The result's columns run along memory, and so are the rows of the map's tile.
template <typename T>
void ApplyToBlock(const Epilogue& epilogue, Index row, Index column, TileSize size) {
    const MapLoops<T>& loops = BestMapLoops<T>();
    const MapCode& code = *epilogue.code;
    const Scratch<T> temporaries(static_cast<Index>(code.temporaries) * kMostGroupVectors * loops.lanes);
    const Scratch<Place<T>> places(static_cast<Index>(2 * code.tensors + code.temporaries));
    Place<T>* next = places.Data();
    const auto add = [&](const Matrix<T>& matrix) { *next++ = loops.PlaceOf(matrix.From(row, column).Transposed()); };
    add({epilogue.results[0].As<T>(), 1, epilogue.rows});
    for (const Tensor& operand : epilogue.operands) add(MatrixOf<T>(operand));
    for (const Tensor& result : epilogue.results.subspan(1)) add({result.As<T>(), 1, epilogue.rows});
    for (size_t i = 0; i < code.temporaries; ++i) *next++ = loops.Temporary(temporaries.Data(), static_cast<Index>(i));

    // The kernel is likely to go on with the rows below or, if it took them all, with the next columns.
    const bool takesAllRows = size.columns == epilogue.rows;
    const bool fetches = epilogue.results[0].Count() * Index{sizeof(T)} > kCachedTensorBytes;
    for (size_t i = 0; fetches && i < code.tensors; ++i) {
        Place<T> ahead = places.Data()[i];
        if (ahead.isUniform || ahead.rowStride == 0 || (i > 0 && ahead.data == places.Data()[0].data)) continue;
        ahead.data += takesAllRows ? size.rows * ahead.rowStride : size.columns;
        *next++ = ahead;
    }
    loops.run(code, {places.Data(), next}, size);
}

class FusedKernel final : public Kernel {
public:
    FusedKernel(std::unique_ptr<FusibleKernel> kernel, const FusedOp& op, size_t operandCount)
        : m_kernel(std::move(kernel)), m_op(op), m_code(op.epilogue, 1 + operandCount - op.kernelOperands) {}

    void Prepare(const Launch& launch, bool inLoop) override { m_kernel->Prepare(OfKernel(launch), inLoop); }
    bool IsReentrant() const override { return m_kernel->IsReentrant(); }

    void Run(const Launch& launch) override {
        const Tensor& y = launch.results[0];
        const Index rows = y.sizes[std::holds_alternative<ConvolutionOp>(m_op.kernel) ? y.rank - 2 : 0];
        if (y.Count() == 0) return;
        m_kernel->RunWith(OfKernel(launch),
                          {&m_code, launch.operands.subspan(m_op.kernelOperands), launch.results, rows});
    }

private:
    Launch OfKernel(Launch launch) const {
        launch.operands = launch.operands.first(m_op.kernelOperands);
        launch.results = launch.results.first(1);
        return launch;
    }

    std::unique_ptr<FusibleKernel> m_kernel;
    const FusedOp& m_op;
    MapCode m_code;
};

}  // namespace

void Epilogue::Apply(Range blockRows, Range blockColumns) const {
    if (code == nullptr) return;
    const auto apply = results[0].element == Element::Double ? &ApplyToBlock<double> : &ApplyToBlock<float>;
    apply(*this, firstRow + blockRows.begin, firstColumn + blockColumns.begin, {blockColumns.Size(), blockRows.Size()});
}

template <typename T>
Chain<T> Epilogue::AsChain() const {
    using enum MapCode::Action;
    Chain<T> chain;  // NOLINT(*-member-init)
    if (code == nullptr || results.size() != 2 || results[0].data != results[1].data) return chain;
    const std::span steps(code->steps);
    if (steps.size() < 3 || steps.size() > 2 + chain.kMostLinks || steps[0].action != Load) return chain;
    // The first step may name the kernel's result and the first operand in either order.
    const bool isSwapped = steps[0].a != 0;
    if (isSwapped && (steps[1].a != 0 || steps[1].action == Max)) return chain;
    for (size_t i = 1; i + 1 < steps.size(); ++i) {
        const size_t place = steps[isSwapped && i == 1 ? 0 : i].a;
        if (place == 0 || place > operands.size()) return chain;
        const Matrix<const T> operand = MatrixOf<const T>(operands[place - 1]).From(firstRow, firstColumn);
        const bool fits =
            steps[i].action == Max
                ? operand.rowStride == 0 && (operand.columnStride == 0 || operands[place - 1].sizes[1] == 1)
                : (steps[i].action == Add || steps[i].action == Multiply) && operand.rowStride == 1;
        if (!fits) return chain;
        chain.links[i - 1] = {steps[i].action, operand};
    }
    chain.count = steps.size() - 2;
    return chain;
}

template Chain<float> Epilogue::AsChain() const;
template Chain<double> Epilogue::AsChain() const;

void Epilogue::ApplyToAll(int threads) const {
    if (code == nullptr) return;
    ParallelRanges(results[0].Count() / rows, rows, threads, [&](Range columns) { Apply({0, rows}, columns); });
}

std::unique_ptr<Kernel> Fuse(std::unique_ptr<FusibleKernel> kernel, const FusedOp& op, size_t operandCount) {
    return std::make_unique<FusedKernel>(std::move(kernel), op, operandCount);
}

}  // namespace CNTK::backend::cpu
