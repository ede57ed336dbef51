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
constexpr Index kPackedRowsAtOnce = 8;
// Packing a panel costs about as much as multiplying it by this many columns.
constexpr Index kPackingCost = 12;
// Sending a number to another core costs about as much as this many multiply-adds.
constexpr Index kHandOverCost = 24;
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

template <typename T>
class Multiplication {
public:
    explicit Multiplication(const Gemm<T>& product) : m_product(product), m_strips(product.n) {}

    void Run(int threads) const {
        const int shares = ThreadsFor(Work(), threads);
        const Cut cut = shares == 1 ? Cut{1, 1} : BestCut(shares);
        RunPieces(cut.panels * cut.strips, shares, [&](Index piece) {
            RunPiece(PartOf(Panels(), piece % cut.panels, cut.panels),
                     PartOf(m_strips.Count(), piece / cut.panels, cut.strips));
        });
    }

private:
    // Into how many parts the panels, which are runs of a's rows, and the strips are cut.
    struct Cut {
        Index panels, strips;
    };

    Index Work() const {
        return m_product.m * m_product.k * std::max(m_product.n, kMaxPatchColumns) / kMultiplyAddsPerElement;
    }
    Index Panels() const { return DivideUp(m_product.m, m_loops.panelRows); }

    // As if every piece were the largest.
    Index Cost(Cut cut) const {
        const Index columns = DivideUp(m_strips.Count(), cut.strips) * m_strips.Width(0);
        const Index overhead = m_product.packedA != nullptr ? 1 : kPackingCost;
        const Index piece = DivideUp(Panels(), cut.panels) * (columns + overhead) + (PacksRight() ? columns : 0);
        // What reads the result shares it out by columns, so a cut across them sends half of it to another core.
        return cut.panels * cut.strips * piece * (m_product.k + (cut.panels > 1 ? kHandOverCost : 0));
    }

    // More pieces balance better, and so may cost a little more.
    Cut BestCut(int shares) const {
        Cut best{1, shares};
        Index least = Cost(best);
        for (Index pieces = shares; pieces <= PiecesFor(Work(), shares); pieces *= 2) {
            for (Index panels = 1; panels <= pieces; ++panels) {
                if (pieces % panels != 0) continue;
                const Index cost = Cost({panels, pieces / panels}),
                            allowance = pieces > best.panels * best.strips ? least / 32 : 0;
                if (cost > least + allowance) continue;
                best = {panels, pieces / panels};
                least = std::min(least, cost);
            }
        }
        return best;
    }

    void RunPiece(Range panels, Range strips) const {
        const Index count = strips.end - strips.begin, k = m_product.k;
        const Index depthBlocks = count == 1 && m_product.packedA ? 1 : std::max<Index>(1, DivideUp(k, kMaxBlockDepth));
        const Index stripBytes = kMaxPatchColumns * DivideUp(k + 1, depthBlocks) * static_cast<Index>(sizeof(T));
        const Index blocks = std::min(count, DivideUp(count * stripBytes, kBlockBytes));
        for (Index j = 0; j < blocks; ++j) {
            const Range share = PartOf(count, j, blocks),
                        block = {strips.begin + share.begin, strips.begin + share.end};
            for (Index i = 0; i < depthBlocks; ++i) {
                const Range depths = PartOf(k, i, depthBlocks);
                const T* packedB = PacksRight() ? PackRight(block, depths) : nullptr;
                for (Index done = 0; done < panels.end - panels.begin; ++done) {
                    const Index panel = m_product.lastRowsFirst ? panels.end - 1 - done : panels.begin + done;
                    MultiplyPanel(panel * m_loops.panelRows, block, depths, packedB);
                }
            }
        }
    }

    // Where b's columns are far from contiguous, a patch would touch a cache line per row.
    bool PacksRight() const { return m_product.b.rowStride != 1 && m_product.m > m_loops.panelRows; }

    const T* PackRight(Range strips, Range depths) const {
        thread_local detail::Memory memory;
        const Index depth = depths.end - depths.begin;
        T* packed = Scratch<T>(memory, (strips.end - strips.begin) * kMaxPatchColumns * depth);
        for (Index first = 0; first < depth; first += kPackedRowsAtOnce) {
            for (Index strip = strips.begin; strip < strips.end; ++strip) {
                const Index width = m_strips.Width(strip);
                const Matrix<const T> from = m_product.b.From(depths.begin, m_strips.First(strip));
                T* to = packed + ((strip - strips.begin) * depth + first) * kMaxPatchColumns;
                for (Index row = first; row < std::min(depth, first + kPackedRowsAtOnce);
                     ++row, to += kMaxPatchColumns) {
                    if (width == kMaxPatchColumns && from.columnStride == 1)
                        std::memcpy(to, &from(row, 0), kMaxPatchColumns * sizeof(T));
                    else
                        for (Index j = 0; j < width; ++j) to[j] = from(row, j);
                }
            }
        }
        return packed;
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

    // While a panel is multiplied, each of the first strips fetches one cache line of every column of the next.
    void SetAhead(Patch<T>& patch, Index row, Index line, Range depths) const {
        constexpr Index kLine = kCacheLineBytes / sizeof(T);
        const Index next = m_product.lastRowsFirst ? row - m_loops.panelRows : row + m_loops.panelRows;
        const bool isPacked = m_product.packedA != nullptr;
        const Matrix<const T> panel =
            isPacked ? Matrix<const T>{m_product.packedA + next * m_product.k, 1, m_loops.panelRows}
                     : m_product.a.From(next, 0);
        const bool isWanted =
            next >= 0 && panel.rowStride == 1 && line * kLine < std::min(m_loops.panelRows, m_product.m - next);
        patch.ahead = isWanted ? &panel(line * kLine, depths.begin) : patch.a;
        patch.aheadStride = isWanted ? panel.columnStride : 0;
    }

    void MultiplyPanel(Index row, Range strips, Range depths, const T* packedB) const {
        const Matrix<const T> addend = depths.begin > 0 ? m_product.c.Const() : m_product.addend;
        Patch<T> patch{.rows = std::min(m_loops.panelRows, m_product.m - row), .depth = depths.end - depths.begin};
        SetLeft(patch, row, strips, depths);
        const auto& byWidth = m_loops.multiply[(patch.rows - 1) / m_loops.lanes];
        for (Index strip = strips.begin; strip < strips.end; ++strip) {
            const Index first = m_strips.First(strip), width = m_strips.Width(strip);
            patch.b = packedB ? Matrix<const T>{packedB + (strip - strips.begin) * patch.depth * kMaxPatchColumns,
                                                kMaxPatchColumns, 1}
                              : m_product.b.From(depths.begin, first);
            if (addend.data != nullptr) patch.addend = addend.From(row, first);
            patch.c = m_product.c.From(row, first);
            SetAhead(patch, row, strip - strips.begin, depths);
            byWidth[width - 1](patch);
        }
    }

    const Gemm<T>& m_product;
    const GemmLoops<T>& m_loops = BestGemmLoops<T>();
    Strips m_strips;
};

}  // namespace

template <typename T>
void Multiply(const Gemm<T>& product, int threads) {
    if (product.m > 0 && product.n > 0) Multiplication<T>(product).Run(threads);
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
