// Runs a fused map a tile at a time. Tensors that lie in the order of the walk are used where they are; the others pass
// through tiles that stay in the cache. Terms are summed there too, lane by lane, and those partial sums in double.
#include <algorithm>

#include "backend/cpu/kernels.h"
#include "backend/cpu/map_plan.h"
#include "backend/cpu/scratch.h"
#include "backend/parallel.h"
#include "core/per_thread.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// Clearing and adding up one running sum costs about as much as this many elements.
constexpr Index kElementsPerSum = 256;
// A map of this cost takes the unit of work for each element. What kernels wrote lies in all their threads' caches, so
// even a lighter map is cut as they were. What the caller gave lies in its own, and takes more work to be worth
// sharing.
constexpr Index kUnitCost = 4, kUnitCostOfInputs = 12;
// Partial sums of columns are kept from tile to tile, for so many rows.
constexpr Index kMostSummedRows = 64;
constexpr Index kCrowdingBytes = 2048;

// One launch of a map.
struct Mapping {
    const MapOp& op;
    const MapCode& code;
    const Launch& launch;
    const MapPlan& plan;
    bool fetches;

    size_t Operands() const { return launch.operands.size(); }
    const Tensor& TensorAt(size_t index) const {
        return index < Operands() ? launch.operands[index] : launch.results[index - Operands()];
    }
    bool IsSummed(size_t index) const { return index >= Operands() && op.results[index - Operands()].summed; }
    // Sums that several tiles add to are kept in double, until the end.
    Index RunningSums(size_t result) const {
        if (!op.results[result].summed) return 0;
        const Tensor& sums = launch.results[result];
        return plan.EndsSumsInOneTile(Operands() + result) && IsContiguous(sums) ? 0 : sums.Count();
    }
};

// One thread's way through some of the tiles.
template <typename T>
class Walk {
public:
    Walk(const Mapping& map, double* sums)
        : m_map(map),
          m_sums(sums),
          m_temporaries(static_cast<Index>(map.code.temporaries) * kMostGroupVectors * m_loops.lanes),
          m_tiles(static_cast<Index>(map.code.tensors) * MapPlan::kMaxTileElements) {
        m_places.resize(map.code.tensors);
        for (size_t i = 0; i < map.code.temporaries; ++i)
            m_places.push_back(m_loops.Temporary(m_temporaries.Data(), static_cast<Index>(i)));
    }

    void Run(Range tiles) {
        MapPlan::Position next = m_map.plan.Start(tiles.begin);
        for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
            m_position = next;
            m_size = m_map.plan.SizeAt(m_position);
            m_map.plan.Advance(next);
            if (IsPlainCopy()) {
                m_loops.copy(Own(0).Const(), m_size, Own(1));
                continue;
            }
            const bool isLast = tile + 1 == tiles.end;
            m_places.resize(m_map.code.tensors + m_map.code.temporaries);
            for (size_t i = 0; i < m_map.code.tensors; ++i)
                m_map.IsSummed(i) ? OpenSums(i) : Open(i, m_map.fetches && !isLast ? &next : nullptr);
            m_loops.run(m_map.code, m_places, m_size);

            m_summedRows += m_size.rows;
            if (isLast || m_summedRows >= kMostSummedRows || !m_map.plan.IsBelow(next, m_position)) m_summedRows = 0;
            double* sums = m_sums;
            for (size_t i = m_map.Operands(); i < m_map.code.tensors; sums += m_map.RunningSums(i++ - m_map.Operands()))
                m_map.IsSummed(i) ? CloseSums(i, sums) : Close(i);
        }
    }

private:
    template <typename Number>
    Matrix<Number> Locate(Number* data, size_t index, const MapPlan::Position& position) const {
        const MapPlan::Strides& strides = m_map.plan.StridesOf(index);
        return {data + m_map.plan.Offset(index, position), strides[1], strides[0]};
    }
    Matrix<T> Own(size_t index) const { return Locate(m_map.TensorAt(index).template As<T>(), index, m_position); }
    Matrix<T> Staged(size_t index) const {
        return {m_tiles.Data() + index * MapPlan::kMaxTileElements, m_size.columns, 1};
    }

    bool IsStaged(size_t index) const {
        const Index stride = m_map.plan.StridesOf(index)[0];
        return stride != 0 && stride != 1;
    }
    bool IsPlainCopy() const {
        if (!m_map.op.nodes.empty() || m_map.code.tensors != 2 || m_map.IsSummed(1) || !IsStaged(0)) return false;
        // A transpose writes a little of each row in turn. Rows that compete for a few sets of the cache are better
        // written whole, from the staged tile.
        return Own(0).rowStride != 1 || Own(1).rowStride * Index{sizeof(T)} % kCrowdingBytes != 0;
    }

    // Gives a tensor its place, and has its next tile fetched, so that memory is busy while the processor computes.
    void Open(size_t index, const MapPlan::Position* next) {
        const Matrix<T> own = Own(index);
        const bool isStaged = IsStaged(index);
        m_places[index] = m_loops.PlaceOf(isStaged ? Staged(index) : own);
        if (isStaged && index < m_map.Operands()) m_loops.copy(own.Const(), m_size, Staged(index));
        if (next != nullptr && !isStaged && own.columnStride == 1 && (own.rowStride != 0 || m_size.rows == 1))
            m_places.push_back(m_loops.PlaceOf(Locate(m_map.TensorAt(index).template As<T>(), index, *next)));
    }

    void Close(size_t index) {
        if (IsStaged(index)) m_loops.copy(Staged(index).Const(), m_size, Own(index));
    }

    // Columns that are summed share one vector, and rows that are share one row.
    TileSize PartialSums(size_t index) const {
        const MapPlan::Strides& strides = m_map.plan.StridesOf(index);
        return {strides[1] == 0 ? 1 : m_size.rows, strides[0] == 0 ? m_loops.lanes : m_size.columns};
    }
    bool AreCarried(size_t index) const { return m_summedRows > 0 && m_map.plan.SumsColumns(index); }

    void OpenSums(size_t index) {
        const MapPlan::Strides& strides = m_map.plan.StridesOf(index);
        const TileSize size = PartialSums(index);
        const Index width = DivideUp(size.columns, m_loops.lanes) * m_loops.lanes;
        m_places[index] = m_loops.PlaceOf({Staged(index).data, strides[1] == 0 ? 0 : width, strides[0] == 0 ? 0 : 1});
        if (!AreCarried(index)) std::fill_n(Staged(index).data, size.rows * width, 0);
    }

    void CloseSums(size_t index, double* sums) {
        if (AreCarried(index)) return;
        const Matrix<T> partial{m_places[index].data, m_places[index].rowStride, 1};
        if (m_map.RunningSums(index - m_map.Operands()) == 0)
            return m_loops.setSums(partial, PartialSums(index), Own(index));
        m_loops.addSums(partial, PartialSums(index), Locate(sums, index, m_position));
    }

    const Mapping& m_map;
    const MapLoops<T>& m_loops = BestMapLoops<T>();
    double* m_sums;
    Scratch<T> m_temporaries, m_tiles;
    std::vector<Place<T>>& m_places = detail::PerThread<std::vector<Place<T>>>();
    MapPlan::Position m_position{};
    TileSize m_size{};
    Index m_summedRows = 0;  // Of the tiles above this one, whose partial sums are still open.
};

template <typename T>
class MapKernel final : public Kernel {
public:
    MapKernel(const MapOp& op, size_t operands, bool readsOnlyInputs)
        : m_op(op), m_code(op, operands), m_readsOnlyInputs(readsOnlyInputs) {}

    void Run(const Launch& launch) override {
        auto& plan = detail::PerThread<MapPlan>();
        plan.Reset(m_op, launch);
        const Index cost = m_code.cost + plan.StagingCost(), count = launch.operands[0].Count();
        const bool isSmall = count * Index{sizeof(T)} <= kCachedTensorBytes;
        // Even a large input is likely to be in the last cache, where a light map keeps up without fetching ahead.
        const Mapping map{m_op, m_code, launch, plan, !isSmall && (!m_readsOnlyInputs || cost > kUnitCost)};

        const Index work = m_readsOnlyInputs && isSmall ? count * cost / kUnitCostOfInputs
                                                        : count * std::max(cost, kUnitCost) / kUnitCost;
        const int threads = ThreadsFor(work, std::min<Index>(plan.TileCount(), launch.threads));
        Index sumsEach = 0;
        for (size_t i = 0; i < launch.results.size(); ++i) sumsEach += map.RunningSums(i);
        // Each piece has sums of its own, so that their rounding does not depend on which thread ran it.
        const Index pieces =
            sumsEach * kElementsPerSum > work ? threads : std::min(PiecesFor(work, threads), plan.TileCount());
        const Scratch<double> scratch(sumsEach * pieces);
        double* sums = scratch.Data();

        RunPieces(pieces, threads, [&](Index piece) {
            std::fill_n(sums + piece * sumsEach, sumsEach, 0);
            Walk<T>(map, sums + piece * sumsEach).Run(PartOf(plan.TileCount(), piece, pieces));
        });
        for (size_t i = 0; i < launch.results.size(); sums += map.RunningSums(i++))
            if (map.RunningSums(i) > 0) AddUp({sums, 1, sumsEach}, pieces, launch.results[i], threads);
    }

private:
    // `sums` has a column for each piece.
    static void AddUp(const Matrix<double>& sums, Index pieces, const Tensor& result, int threads) {
        const bool isContiguous = IsContiguous(result);
        ParallelRanges(result.Count(), pieces, threads, [&](Range range) {
            double *first = sums.data + range.begin, *last = sums.data + range.end;
            for (Index piece = 1; piece < pieces; ++piece)
                std::transform(first, last, &sums(range.begin, piece), first, std::plus());
            for (Index i = range.begin; i < range.end; ++i)
                result.As<T>()[isContiguous ? i : OffsetOf(result, i)] = static_cast<T>(sums.data[i]);
        });
    }

    const MapOp& m_op;
    MapCode m_code;
    bool m_readsOnlyInputs;
};

}  // namespace

std::unique_ptr<Kernel> Compile(const MapOp& op, const Type& first, size_t operandCount, bool readsOnlyInputs) {
    return MakeKernel<MapKernel>(first.element, op, operandCount, readsOnlyInputs);
}

}  // namespace CNTK::backend::cpu
