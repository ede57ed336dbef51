#include "backend/cpu/gemm.h"

#include <algorithm>
#include <cstring>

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
// A piece of the work has at least this many columns, unless threads would be idle.
constexpr Index kMinPieceColumns = 256;
constexpr Index kMultiplyAddsPerElement = 16;

template <typename T>
T* Scratch(detail::Memory& memory, Index count) {
    memory.Reserve(count * sizeof(T));
    return memory.Data<T>();
}

// The columns, cut into strips of one patch. They differ in width by one at most: narrow ones cannot hide the latency
// of a multiply-add.
class Strips {
public:
    explicit Strips(Index columns)
        : m_count(DivideUp(columns, kMaxPatchColumns)), m_narrow(columns / m_count), m_wide(columns % m_count) {}

    Index Count() const { return m_count; }
    Index First(Index strip) const { return strip * m_narrow + std::min(strip, m_wide); }
    Index Width(Index strip) const { return m_narrow + (strip < m_wide ? 1 : 0); }

private:
    Index m_count, m_narrow, m_wide;
};

// Copies b so that each strip is read straight through. Where b's columns are far from contiguous, a patch would
// otherwise touch a cache line per row.
template <typename T>
const T* PackRight(const Gemm<T>& product, const Strips& strips, int threads) {
    constexpr Index kRowsAtOnce = 32;
    thread_local detail::Memory memory;
    T* packed = Scratch<T>(memory, product.k * product.n);
    ParallelFor(DivideUp(product.k, kRowsAtOnce), kRowsAtOnce * product.n, threads, [&](Index block) {
        const Range rows = {block * kRowsAtOnce, std::min(product.k, (block + 1) * kRowsAtOnce)};
        for (Index strip = 0; strip < strips.Count(); ++strip) {
            const Index width = strips.Width(strip);
            const Matrix<const T> from = product.b.From(0, strips.First(strip));
            T* to = packed + strips.First(strip) * product.k + rows.begin * width;
            for (Index row = rows.begin; row < rows.end; ++row, to += width) {
                if (width == kMaxPatchColumns && from.columnStride == 1)
                    std::memcpy(to, &from(row, 0), kMaxPatchColumns * sizeof(T));
                else
                    for (Index j = 0; j < width; ++j) to[j] = from(row, j);
            }
        }
    });
    return packed;
}

template <typename T>
class Multiplication {
public:
    Multiplication(const Gemm<T>& product, int threads) : m_product(product), m_strips(product.n) {
        if (product.b.rowStride != 1 && product.m > m_loops.panelRows)
            m_packedB = PackRight(product, m_strips, threads);
    }

    void Run(int threads) const {
        const Index work =
            m_product.m * m_product.k * std::max(m_product.n, kMaxPatchColumns) / kMultiplyAddsPerElement;
        const int shares = SharesFor(work, threads);
        const Index panels = DivideUp(m_product.m, m_loops.panelRows);
        const Index pieces = std::max<Index>(
            shares, std::min(PiecesFor(work, shares),
                             DivideUp(panels * DivideUp(m_product.n, kMinPieceColumns), shares) * shares));
        const Index parts = PanelParts(panels, pieces);
        ShareOut(pieces, shares, [&](Index piece) {
            RunPiece(ShareOf(panels, piece % parts, parts), ShareOf(m_strips.Count(), piece / parts, pieces / parts));
        });
    }

private:
    // Into how many parts the panels, which are runs of a's rows, are cut; the strips are cut into the rest.
    // It minimises the work of the largest piece.
    Index PanelParts(Index panels, Index pieces) const {
        const Index overhead = m_product.packedA != nullptr ? 1 : kPackingCost;
        const auto cost = [&](Index parts) {
            return DivideUp(panels, parts) *
                   (DivideUp(m_strips.Count(), pieces / parts) * m_strips.Width(0) + overhead);
        };
        Index best = 1;
        for (Index parts = 2; parts <= pieces; ++parts)
            if (pieces % parts == 0 && cost(parts) <= cost(best)) best = parts;
        return best;
    }

    void RunPiece(Range panels, Range strips) const {
        const Index count = strips.end - strips.begin, k = m_product.k;
        const Index depthBlocks = count == 1 && m_product.packedA ? 1 : std::max<Index>(1, DivideUp(k, kMaxBlockDepth));
        const Index stripBytes = kMaxPatchColumns * DivideUp(k + 1, depthBlocks) * static_cast<Index>(sizeof(T));
        const Index blocks = std::min(count, DivideUp(count * stripBytes, kBlockBytes));
        for (Index j = 0; j < blocks; ++j) {
            const Range block = ShareOf(count, j, blocks);
            for (Index depths = 0; depths < depthBlocks; ++depths)
                for (Index panel = panels.begin; panel < panels.end; ++panel)
                    MultiplyPanel(panel * m_loops.panelRows, {strips.begin + block.begin, strips.begin + block.end},
                                  ShareOf(k, depths, depthBlocks));
        }
    }

    void SetLeft(Patch<T>& patch, Index firstRow, Range strips, Range depths) const {
        const Matrix<const T> a = m_product.a.From(firstRow, depths.begin);
        patch.aStride = DivideUp(patch.rows, m_loops.lanes) * m_loops.lanes;
        if (m_product.packedA != nullptr) {
            patch.a = m_product.packedA + firstRow * m_product.k + depths.begin * patch.aStride;
        } else if (a.rowStride == 1 && patch.aStride == patch.rows &&
                   (strips.end - strips.begin) * kMaxPatchColumns <= kPackingCost) {
            patch.a = a.data;
            patch.aStride = a.columnStride;
        } else {
            thread_local detail::Memory memory;
            T* packed = Scratch<T>(memory, patch.depth * patch.aStride);
            m_loops.packPanel(a, patch.rows, patch.depth, packed, patch.aStride);
            patch.a = packed;
        }
    }

    void MultiplyPanel(Index row, Range strips, Range depths) const {
        const Matrix<const T> addend = depths.begin > 0 ? m_product.c.Const() : m_product.addend;
        Patch<T> patch{.rows = std::min(m_loops.panelRows, m_product.m - row), .depth = depths.end - depths.begin};
        SetLeft(patch, row, strips, depths);
        const auto& byWidth = m_loops.multiply[(patch.rows - 1) / m_loops.lanes];
        for (Index strip = strips.begin; strip < strips.end; ++strip) {
            const Index first = m_strips.First(strip), width = m_strips.Width(strip);
            const Matrix<const T> b =
                m_packedB ? Matrix<const T>{m_packedB + first * m_product.k, width, 1} : m_product.b.From(0, first);
            patch.b = b.From(depths.begin, 0);
            if (addend.data != nullptr) patch.addend = addend.From(row, first);
            patch.c = m_product.c.From(row, first);
            byWidth[width - 1](patch);
        }
    }

    const Gemm<T>& m_product;
    const GemmLoops<T>& m_loops = BestGemmLoops<T>();
    Strips m_strips;
    const T* m_packedB = nullptr;
};

}  // namespace

template <typename T>
void Multiply(const Gemm<T>& product, int threads) {
    if (product.m > 0 && product.n > 0) Multiplication<T>(product, threads).Run(threads);
}

void MultiplyInCache(const Gemm<float>& product) {
    const GemmLoops<float>& loops = BestGemmLoops<float>();
    const Strips strips(product.n);
    for (Index row = 0; row < product.m; row += loops.panelRows) {
        Patch<float> patch{std::min(loops.panelRows, product.m - row), product.k, &product.a(row, 0),
                           product.a.columnStride};
        const auto& byWidth = loops.multiply[(patch.rows - 1) / loops.lanes];
        for (Index strip = 0; strip < strips.Count(); ++strip) {
            patch.b = product.b.From(0, strips.First(strip));
            if (product.addend.data != nullptr) patch.addend = product.addend.From(row, strips.First(strip));
            patch.c = product.c.From(row, strips.First(strip));
            byWidth[strips.Width(strip) - 1](patch);
        }
    }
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
