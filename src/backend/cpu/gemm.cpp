#include "backend/cpu/gemm.h"

#include <algorithm>

#include "backend/cpu/gemm_loops.h"
#include "backend/parallel.h"

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

// A block of b and a panel of a stay in the second-level cache together.
constexpr Index kMaxBlockDepth = 384;
constexpr Index kBlockBytes = Index{320} * 1024;
// Packing a panel costs about as much as multiplying it by this many columns.
constexpr Index kPackingCost = 12;
constexpr Index kElementsPerMultiplyAdd = 16;

Index DivideUp(Index a, Index b) { return (a + b - 1) / b; }

template <typename T>
T* Scratch(detail::Memory& memory, Index count) {
    memory.Reserve(count * sizeof(T));
    return memory.Data<T>();
}

// One thread's part of the product: some panels of a, which are runs of rows, by some columns of b.
template <typename T>
class Share {
public:
    Share(const Gemm<T>& product, Range panels) : m_product(product), m_panels(panels) {}

    void Run(Range columns) {
        const Index count = columns.end - columns.begin;
        const Index depthBlocks = count <= kMaxPatchColumns && m_product.packedA
                                      ? 1
                                      : std::max<Index>(1, DivideUp(m_product.k, kMaxBlockDepth));
        const Index columnBlocks =
            std::min(count, DivideUp(count * DivideUp(m_product.k + 1, depthBlocks) * sizeof(T), kBlockBytes));
        for (Index j = 0; j < columnBlocks; ++j) {
            const Range block = ShareOf(count, j, columnBlocks);
            for (Index k = 0; k < depthBlocks; ++k)
                MultiplyBlock({columns.begin + block.begin, columns.begin + block.end},
                              ShareOf(m_product.k, k, depthBlocks));
        }
    }

private:
    // Patches differ in width by one column at most: narrow ones cannot hide the latency of a multiply-add.
    template <typename Visit>
    static void ForEachPatch(Range columns, const Visit& visit) {
        const Index count = columns.end - columns.begin, patches = DivideUp(count, kMaxPatchColumns);
        const Index narrow = count / patches, wide = count % patches;
        for (Index patch = 0, first = columns.begin; patch < patches; ++patch) {
            const Index width = narrow + (patch < wide ? 1 : 0);
            visit(first, width);
            first += width;
        }
    }

    // Where b's columns are far from contiguous, each patch would touch a cache line per row.
    const T* PackRight(Range columns, Range depths) const {
        if (m_product.b.rowStride == 1 || m_panels.end - m_panels.begin < 2) return nullptr;
        thread_local detail::Memory memory;
        const Index depth = depths.end - depths.begin;
        T* packed = Scratch<T>(memory, depth * (columns.end - columns.begin));
        ForEachPatch(columns, [&](Index first, Index width) {
            const Matrix<const T> from = m_product.b.From(depths.begin, first);
            T* to = packed + (first - columns.begin) * depth;
            for (Index k = 0; k < depth; ++k, to += width) {
                if (width == kMaxPatchColumns && from.columnStride == 1)
                    std::copy_n(&from(k, 0), kMaxPatchColumns, to);
                else
                    for (Index j = 0; j < width; ++j) to[j] = from(k, j);
            }
        });
        return packed;
    }

    void SetLeft(Patch<T>& patch, Index firstRow, Range columns, Range depths) const {
        const Matrix<const T> a = m_product.a.From(firstRow, depths.begin);
        patch.aStride = DivideUp(patch.rows, m_loops.lanes) * m_loops.lanes;
        if (m_product.packedA != nullptr) {
            patch.a = m_product.packedA + firstRow * m_product.k + depths.begin * patch.aStride;
        } else if (a.rowStride == 1 && patch.aStride == patch.rows && columns.end - columns.begin <= kPackingCost) {
            patch.a = a.data;
            patch.aStride = a.columnStride;
        } else {
            thread_local detail::Memory memory;
            T* packed = Scratch<T>(memory, patch.depth * patch.aStride);
            m_loops.packPanel(a, patch.rows, patch.depth, packed, patch.aStride);
            patch.a = packed;
        }
    }

    void MultiplyBlock(Range columns, Range depths) const {
        const Matrix<T>& c = m_product.c;
        const Matrix<const T> addend = depths.begin > 0 ? Matrix<const T>{c.data, 1, c.columnStride} : m_product.addend;
        const T* packedB = PackRight(columns, depths);
        for (Index panel = m_panels.begin; panel < m_panels.end; ++panel) {
            const Index row = panel * m_loops.panelRows;
            Patch<T> patch{.rows = std::min(m_loops.panelRows, m_product.m - row), .depth = depths.end - depths.begin};
            SetLeft(patch, row, columns, depths);
            const auto& byWidth = m_loops.multiply[(patch.rows - 1) / m_loops.lanes];
            ForEachPatch(columns, [&](Index first, Index width) {
                patch.b = packedB ? Matrix<const T>{packedB + (first - columns.begin) * patch.depth, width, 1}
                                  : m_product.b.From(depths.begin, first);
                if (addend.data != nullptr) patch.addend = addend.From(row, first);
                patch.c = c.From(row, first);
                byWidth[width - 1](patch);
            });
        }
    }

    const Gemm<T>& m_product;
    Range m_panels;
    const GemmLoops<T>& m_loops = BestGemmLoops<T>();
};

// Into how many parts the panels are cut; the columns are cut into the rest. It minimises the slowest thread's work.
Index PanelParts(Index panels, Index columns, int shares, bool isPacked) {
    const auto cost = [&](Index parts) {
        return DivideUp(panels, parts) * (DivideUp(columns, shares / parts) + (isPacked ? 1 : kPackingCost));
    };
    Index best = 1;
    for (Index parts = 2; parts <= shares; ++parts)
        if (shares % parts == 0 && cost(parts) <= cost(best)) best = parts;
    return best;
}

}  // namespace

template <typename T>
void Multiply(const Gemm<T>& product, int threads) {
    if (product.m == 0 || product.n == 0) return;
    const Index panels = DivideUp(product.m, BestGemmLoops<T>().panelRows);
    const int shares =
        SharesFor(product.m * product.k * std::max(product.n, kMaxPatchColumns) / kElementsPerMultiplyAdd, threads);
    const Index parts = PanelParts(panels, product.n, shares, product.packedA != nullptr);
    InParallel(shares, [&](int share) {
        Share<T>(product, ShareOf(panels, share % parts, parts)).Run(ShareOf(product.n, share / parts, shares / parts));
    });
}

template <typename T>
void PackLeft(const Matrix<const T>& a, Index m, Index k, detail::Memory& packed, int threads) {
    const GemmLoops<T>& loops = BestGemmLoops<T>();
    T* to = Scratch<T>(packed, DivideUp(m, loops.lanes) * loops.lanes * std::max<Index>(k, 1));
    ParallelFor(DivideUp(m, loops.panelRows), loops.panelRows * k, threads, [&](Index panel) {
        const Index row = panel * loops.panelRows, rows = std::min(loops.panelRows, m - row);
        loops.packPanel(a.From(row, 0), rows, k, to + row * k, DivideUp(rows, loops.lanes) * loops.lanes);
    });
}

template void Multiply(const Gemm<float>&, int);
template void Multiply(const Gemm<double>&, int);
template void PackLeft(const Matrix<const float>&, Index, Index, detail::Memory&, int);
template void PackLeft(const Matrix<const double>&, Index, Index, detail::Memory&, int);

}  // namespace CNTK::backend::cpu
