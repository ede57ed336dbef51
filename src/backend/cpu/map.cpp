// Runs a fused map without a compiler: one tile at a time, and within a tile one function at a time. The terms in
// between stay in the first-level cache, so memory sees each operand and result once.
#include <algorithm>

#include "backend/cpu/kernels.h"
#include "backend/cpu/map_plan.h"
#include "backend/cpu/scratch.h"
#include "backend/parallel.h"
#include "backend/strided.h"
#include "core/per_thread.h"
#include "ir/scalar.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

constexpr Index kCacheBytes = Index{24} * 1024;
constexpr Index kMinTileElements = 256, kMaxTileElements = 2048;
// Below this, a repeated row is written out for the whole tile, so that the loops see one long row.
constexpr Index kShortRow = 64;

// Which scratch tile each node writes to. Nodes share them once their terms are dead.
struct Registers {
    std::vector<size_t> ofNode;
    size_t count = 0;

    Registers(const MapOp& op, size_t operands) {
        std::vector<size_t> lastUse(operands + op.nodes.size()), free;
        const auto terms = [&](size_t node) {
            return std::span(op.nodes[node].terms).first(Definition(op.nodes[node].function).arity);
        };
        for (size_t node = 0; node < op.nodes.size(); ++node)
            for (const size_t term : terms(node)) lastUse[term] = node;
        for (const MapOp::Result& result : op.results) lastUse[result.term] = kNone;
        for (size_t node = 0; node < op.nodes.size(); ++node) {
            for (const size_t term : terms(node))
                if (term >= operands && lastUse[term] == node) {
                    free.push_back(ofNode[term - operands]);
                    lastUse[term] = kNone;
                }
            if (free.empty()) free.push_back(count++);
            ofNode.push_back(free.back());
            free.pop_back();
        }
    }
};

template <typename T>
class MapKernel final : public Kernel {
public:
    MapKernel(const MapOp& op, size_t operands)
        : m_op(op), m_operands(operands), m_registers(op, operands), m_resultOfNode(op.nodes.size(), kNone) {
        const auto fitting = kCacheBytes / static_cast<Index>(sizeof(T) * (m_registers.count + 2));
        m_tileElements = std::clamp(fitting / kMinTileElements * kMinTileElements, kMinTileElements, kMaxTileElements);
        for (size_t i = 0; i < op.results.size(); ++i)
            if (!op.results[i].summed && op.results[i].term >= operands)
                m_resultOfNode[op.results[i].term - operands] = i;
    }

    void Run(const Launch& launch) override {
        auto& plan = detail::PerThread<MapPlan>();
        plan.Reset(m_op, launch, m_tileElements);

        const auto work = launch.operands[0].Count() * static_cast<Index>(1 + m_op.nodes.size() / 2);
        const int threads = ThreadsFor(work, std::min<Index>(plan.TileCount(), launch.threads));
        Index sumsEach = 0;
        for (size_t i = 0; i < launch.results.size(); ++i) sumsEach += SumCount(launch, i);
        // Each piece has sums of its own, so that their rounding does not depend on which thread ran it.
        const Index pieces = sumsEach * kMinTileElements > work ? threads : PiecesFor(work, threads);
        const Scratch<double> scratch(sumsEach * pieces);
        double* sums = scratch.Data();

        RunPieces(pieces, threads, [&](Index piece) {
            std::fill_n(sums + piece * sumsEach, sumsEach, 0);
            Walk(*this, launch, plan, sums + piece * sumsEach).Run(PartOf(plan.TileCount(), piece, pieces));
        });

        for (Index piece = 1; piece < pieces; ++piece)
            std::transform(sums, sums + sumsEach, sums + piece * sumsEach, sums, std::plus());
        for (size_t i = 0; i < launch.results.size(); sums += SumCount(launch, i++))
            if (m_op.results[i].summed) WriteSums(sums, launch.results[i]);
    }

private:
    // One thread's way through some of the tiles.
    class Walk {
    public:
        Walk(const MapKernel& kernel, const Launch& launch, const MapPlan& plan, double* sums)
            : m_kernel(kernel),
              m_op(kernel.m_op),
              m_launch(launch),
              m_plan(plan),
              m_sums(sums),
              m_tiles((kernel.m_operands + kernel.m_registers.count) * kernel.m_tileElements) {
            m_lists.terms.resize(kernel.m_operands + m_op.nodes.size());
            m_lists.staged.assign(kernel.m_operands, {});
            for (const Tensor& result : launch.results)
                m_overwrites |= std::ranges::count(launch.operands, result.data, &Tensor::data) > 0;
        }

        void Run(Range tiles) {
            m_next = m_plan.Start(tiles.begin);
            for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
                m_position = m_next;
                m_plan.Advance(m_next);
                m_fetched = tile + 1 < tiles.end ? 0 : TensorCount();
                m_size = m_plan.SizeAt(m_position);
                for (size_t i = 0; i < m_kernel.m_operands; ++i) m_lists.terms[i] = Read(i);
                for (size_t node = 0; node < m_op.nodes.size(); ++node) Evaluate(node);
                double* sums = m_sums;
                for (size_t i = 0; i < m_op.results.size(); sums += m_kernel.SumCount(m_launch, i++)) Write(i, sums);
            }
        }

    private:
        struct Staged {
            const T* from = nullptr;
            TileSize size{};
        };
        struct Lists {
            std::vector<Tile<T>> terms;
            std::vector<Staged> staged;
        };

        T* ScratchTile(size_t index) const { return m_tiles.Data() + index * m_kernel.m_tileElements; }

        // Rows are the tile's rows.
        Matrix<T> Locate(const Tensor& tensor, size_t index) const {
            const MapPlan::Strides& strides = m_plan.StridesOf(index);
            return {tensor.As<T>() + m_plan.Offset(index, m_position), strides[1], strides[0]};
        }

        size_t TensorCount() const { return m_launch.operands.size() + m_launch.results.size(); }

        // Each node fetches one tensor's next tile, so that memory is busy while the processor computes.
        Tile<T> NextToFetch(const Tile<T>& fallback) {
            while (m_fetched < TensorCount()) {
                const size_t index = m_fetched++, operands = m_kernel.m_operands;
                const MapPlan::Strides& strides = m_plan.StridesOf(index);
                if (strides[0] != 1 || (strides[1] == 0 && m_size.rows > 1) ||
                    (index >= operands && m_op.results[index - operands].summed))
                    continue;
                const Tensor& tensor = index < operands ? m_launch.operands[index] : m_launch.results[index - operands];
                return {tensor.As<T>() + m_plan.Offset(index, m_next), strides[1]};
            }
            return fallback;
        }

        // An operand is read where it lies if it can be, and otherwise staged in a scratch tile.
        Tile<T> Read(size_t operand) {
            const Matrix<T> from = Locate(m_launch.operands[operand], operand);
            const bool repeatsShortRow = from.rowStride == 0 && m_size.rows > 1 && m_size.columns < kShortRow;
            if (from.columnStride == 1 && !repeatsShortRow) return {from.data, from.rowStride};

            constexpr Index kLanes = kVectorBytes / sizeof(T);
            const bool isUniform = from.columnStride == 0;
            const TileSize size = isUniform ? TileSize{from.rowStride == 0 ? 1 : m_size.rows, kLanes} : m_size;
            T* to = ScratchTile(operand);
            if (Staged& staged = m_lists.staged[operand];
                staged.from != from.data || staged.size.rows < size.rows || staged.size.columns != size.columns) {
                for (Index row = 0; row < size.rows; ++row)
                    for (Index column = 0; column < size.columns; ++column)
                        to[row * size.columns + column] = from(row, column);
                staged = {from.data, size};
            }
            return isUniform ? Tile<T>{to, from.rowStride == 0 ? 0 : kLanes, 0} : Tile<T>{to, size.columns};
        }

        void Evaluate(size_t index) {
            const MapOp::Node& node = m_op.nodes[index];
            std::vector<Tile<T>>& terms = m_lists.terms;
            Tile<T> result{ScratchTile(m_kernel.m_operands + m_kernel.m_registers.ofNode[index]), m_size.columns};
            // A result that overwrites an operand must wait until the last node has read it.
            if (const size_t i = m_kernel.m_resultOfNode[index];
                i != kNone && (!m_overwrites || index + 1 == m_op.nodes.size()))
                if (const Matrix<T> to = Locate(m_launch.results[i], m_kernel.m_operands + i); to.columnStride == 1)
                    result = {to.data, to.rowStride};

            const auto term = [&](size_t i) { return terms[std::min(node.terms[i], terms.size() - 1)]; };
            const std::array<Tile<T>, 3> operands = {term(0), term(1), term(2)};
            if (const auto apply = m_loops.functions[static_cast<size_t>(node.function)])
                apply(operands.data(), result, m_size, NextToFetch(result));
            else
                EvaluateOneByOne(Definition(node.function), operands, result);
            terms[m_kernel.m_operands + index] = result;
        }

        static T& At(const Tile<T>& tile, Index row, Index column) {
            return tile.data[row * tile.rowStride + (column & tile.columnMask)];
        }

        void EvaluateOneByOne(const ScalarDefinition& function, const std::array<Tile<T>, 3>& operands,
                              const Tile<T>& result) const {
            for (Index row = 0; row < m_size.rows; ++row) {
                for (Index column = 0; column < m_size.columns; ++column) {
                    const auto operand = [&](size_t i) {
                        return i < function.arity ? At(operands[i], row, column) : 0;
                    };
                    At(result, row, column) = static_cast<T>(function.evaluate(operand(0), operand(1), operand(2)));
                }
            }
        }

        void Write(size_t result, double* sums) {
            const Tile<T>& term = m_lists.terms[m_op.results[result].term];
            const size_t index = m_kernel.m_operands + result;
            if (m_op.results[result].summed) {
                const MapPlan::Strides& strides = m_plan.StridesOf(index);
                return m_loops.accumulate(term, m_size, sums + m_plan.Offset(index, m_position), strides[1],
                                          strides[0]);
            }
            const Matrix<T> to = Locate(m_launch.results[result], index);
            if (to.data == term.data) return;
            if (to.columnStride == 1) return m_loops.copy(&term, {to.data, to.rowStride}, m_size, NextToFetch(term));
            for (Index row = 0; row < m_size.rows; ++row)
                for (Index column = 0; column < m_size.columns; ++column) to(row, column) = At(term, row, column);
        }

        const MapKernel& m_kernel;
        const MapOp& m_op;
        const Launch& m_launch;
        const MapPlan& m_plan;
        const TileLoops<T>& m_loops = BestTileLoops<T>();
        double* m_sums;
        Scratch<T> m_tiles;
        Lists& m_lists = detail::PerThread<Lists>();
        bool m_overwrites = false;
        MapPlan::Position m_position{}, m_next{};
        size_t m_fetched = 0;
        TileSize m_size{};
    };

    Index SumCount(const Launch& launch, size_t result) const {
        return m_op.results[result].summed ? launch.results[result].Count() : 0;
    }

    static void WriteSums(const double* sums, const Tensor& result) {
        const Index count = result.Count();
        const bool contiguous = IsContiguous(result);
        for (Index i = 0; i < count; ++i)
            result.As<T>()[contiguous ? i : OffsetOf(result, i)] = static_cast<T>(sums[i]);
    }

    const MapOp& m_op;
    size_t m_operands;
    Registers m_registers;
    std::vector<size_t> m_resultOfNode;
    Index m_tileElements = 0;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const MapOp& op, const Type& first, size_t operandCount) {
    return MakeKernel<MapKernel>(first.element, op, operandCount);
}

}  // namespace CNTK::backend::cpu
