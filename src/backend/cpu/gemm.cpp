// A micro-kernel sums one tile of c in registers. All the rest is about having its operands near:
//
//         a                  b                 c
//     +---+---+         +-+-+-+-+-+       +-+-+-+-+-+     A panel is the rows of a that one tile needs,
//     |###|   | panel   |#|#|#| | |       |#|#|#| | |     and a strip the columns of b.
//     +---+---+         +-+-+-+-+-+       +-+-+-+-+-+
//     |   |   |         | | | | | |       | | | | | |
//     +---+---+         +-+-+-+-+-+       +-+-+-+-+-+
//     depth blocks      |block|
//
// The depth is cut so that a panel stays near while it meets each strip of a block. The strips are cut into blocks that
// fit the second-level cache, where they stay while every panel passes. Panels are packed, so that they are read in
// order; strips only if they lie badly. Meanwhile the next panel comes from memory, a slice with each
// strip. Threads cut the panels and the strips, never the depth. So an element's sum runs in an order that only k
// decides, whatever the threads, the packing and the caches.
#include "backend/cpu/gemm.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "backend/cpu/bfloat16_gemm.h"
#include "backend/cpu/blas.h"
#include "backend/cpu/gemm_loops.h"
#include "backend/cpu/panel_feed.h"
#include "backend/cpu/scratch.h"
#include "backend/parallel.h"
#include "core/platform/processor.h"

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

constexpr Index kMaxBlockDepth = 384;
// An epilogue takes so many rows at a time, which is enough for its own loops.
constexpr Index kEpilogueRows = 256;
constexpr Index kColumnAhead = 512, kLeastDotDepth = 16;
constexpr Index kPackedRowsAtOnce = 8, kPageBytes = 4096, kPanelsToRepayCopy = 8;
// Sending a number to another core costs about as much as this many multiply-adds.
constexpr Index kHandOverCost = 24;

// The columns, cut into strips of one tile. They differ in width by one at most: narrow ones cannot hide the latency
// of a multiply-add.
class Strips {
public:
    explicit Strips(Index columns)
        : m_count(DivideUp(columns, kMaxTileColumns)), m_narrow(columns / m_count), m_wide(columns % m_count) {}

    Index Count() const { return m_count; }
    Index First(Index strip) const { return strip * m_narrow + std::min(strip, m_wide); }
    Index Width(Index strip) const { return m_narrow + (strip < m_wide ? 1 : 0); }

private:
    Index m_count, m_narrow, m_wide;
};

template <typename T>
class Multiplication {
public:
    explicit Multiplication(const Gemm<T>& product)
        : m_product(product), m_strips(product.n), m_chain(ChainOf(product)) {}

    void Run(int limit) const {
        const int threads = ThreadsFor(Work(), limit);
        const Cut cut = threads == 1 ? Cut{1, 1} : BestCut(threads);
        RunPieces(cut.panels * cut.strips, threads, [&](Index piece) {
            RunPiece(PartOf(Panels(), piece % cut.panels, cut.panels),
                     PartOf(m_strips.Count(), piece / cut.panels, cut.strips));
        });
    }

private:
    // Into how many parts the panels and the strips are cut.
    struct Cut {
        Index panels, strips;
    };

    // The kernels for one column take no chain.
    Chain<T> ChainOf(const Gemm<T>& product) const {
        return (product.n > 1 && product.m % m_loops.lanes == 0 ? product.epilogue : Epilogue{}).template AsChain<T>();
    }

    Index Work() const {
        return m_product.m * m_product.k * std::max(m_product.n, kMaxTileColumns) / kMultiplyAddsPerElement;
    }
    Index Panels() const { return DivideUp(m_product.m, m_loops.panelRows); }

    // As if every piece were the largest.
    Index Cost(Cut cut) const {
        const Index columns = DivideUp(m_strips.Count(), cut.strips) * m_strips.Width(0);
        const Index overhead = m_product.packedA != nullptr ? 1 : kPackingCost;
        const Index piece = DivideUp(Panels(), cut.panels) * (columns + overhead) + (PacksRight() ? columns : 0);
        // What reads the result threads it out by columns, so a cut across them sends half of it to another core.
        return cut.panels * cut.strips * piece * (m_product.k + (cut.panels > 1 ? kHandOverCost : 0));
    }

    // More pieces balance better, and so may cost a little more.
    Cut BestCut(int threads) const {
        Cut best{1, threads};
        Index least = Cost(best);
        const Index most = m_product.n == 1 ? std::max<Index>(threads, Panels() / kMaxColumnPanels) : INT_MAX;
        for (Index pieces = threads; pieces <= std::min(most, PiecesFor(Work(), threads)); pieces *= 2) {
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

    Index DepthBlocks() const { return std::max<Index>(1, DivideUp(m_product.k, kMaxBlockDepth)); }
    Range Depths(Index block) const { return PartOf(m_product.k, block, DepthBlocks()); }
    Range RowsOf(Range panels) const {
        return {panels.begin * m_loops.panelRows, std::min(m_product.m, panels.end * m_loops.panelRows)};
    }
    void Finish(Range panels, Range strips) const {
        if (!m_chain)
            m_product.epilogue.Apply(RowsOf(panels), {m_strips.First(strips.begin), m_strips.First(strips.end)});
    }

    void RunPiece(Range panels, Range strips) const {
        if (panels.Size() == 0 || strips.Size() == 0) return;
        if (strips.Size() == 1 && m_product.packedA != nullptr && !PacksRight()) return RunOneStrip(panels, strips);
        // The rest of the cache is for the panels, for c, and for what passes through.
        const Index depth = Depths(0).Size(), bytesEach = kMaxTileColumns * (depth + kEpilogueRows / 2) * sizeof(T);
        const Index blocks = std::min(strips.Size(), DivideUp(strips.Size() * bytesEach, platform::CacheBytes() / 2));
        const bool packs = PacksRight() || CrowdsCache(panels, DivideUp(strips.Size(), blocks));
        const Scratch<T> packedB(packs ? DivideUp(strips.Size(), blocks) * kMaxTileColumns * depth : 0);
        for (Index j = 0; j < blocks; ++j) RunBlock(panels, strips.Part(j, blocks), packs ? packedB.Data() : nullptr);
    }

    void RunBlock(Range panels, Range strips, T* packedB) const {
        const Index turns = DepthBlocks() * panels.Size(), together = kEpilogueRows / m_loops.panelRows;
        const auto panelAt = [&](Index turn) -> Panel {
            const Index own = turn % panels.Size();
            return {(m_product.lastRowsFirst ? panels.end - 1 - own : panels.begin + own) * m_loops.panelRows,
                    Depths(turn / panels.Size())};
        };
        PanelFeed<T> feed(m_product, strips.Size(), Depths(0).Size(), turns > 1);
        Panel next = panelAt(0);
        feed.Turn(&next);
        feed.Pack(next.depths);
        for (Index turn = 0; turn < turns; ++turn) {
            const Panel panel = std::exchange(next, panelAt(turn + 1));
            const Index done = turn % panels.Size() + 1;
            if (packedB != nullptr && done == 1) PackRight(strips, panel.depths, packedB);
            MultiplyPanel(panel, strips, feed.Turn(turn + 1 < turns ? &next : nullptr), packedB, &feed);

            if (turn < turns - panels.Size() || (done % together != 0 && done < panels.Size())) continue;
            const Index first = (done - 1) / together * together;
            Finish(m_product.lastRowsFirst ? Range{panels.end - done, panels.end - first}
                                           : Range{panels.begin + first, panels.begin + done},
                   strips);
        }
    }

    // No number of a is used twice, so it is best read in the order in which it lies.
    void RunOneStrip(Range panels, Range strip) const {
        const Index whole = m_product.n == 1 ? std::min(panels.end, m_product.m / m_loops.panelRows) - panels.begin : 0;
        const Index groups = DivideUp(whole, kMaxColumnPanels), turns = groups + panels.Size() - whole;
        for (Index turn = 0; turn < turns; ++turn) {
            const Index place = m_product.lastRowsFirst ? turns - 1 - turn : turn;
            const Range group = place < groups ? PartOf(whole, place, groups) : Range{whole + place - groups, 0};
            const Index row = (panels.begin + group.begin) * m_loops.panelRows;
            for (Index i = 0; i < DepthBlocks(); ++i) {
                if (place < groups)
                    MultiplyColumn(row, group.Size(), Depths(i));
                else
                    MultiplyPanel({row, Depths(i)}, strip, PackedPanel(m_product, {row, Depths(i)}), nullptr, nullptr);
            }
        }
        Finish(panels, strip);
    }

    void MultiplyColumn(Index row, Index panels, Range depths) const {
        const Matrix<const T> bias = depths.begin > 0 ? m_product.c.Const() : m_product.bias;
        // Fetching ahead in a matrix that the cache may have only takes time.
        const bool isUncached = m_product.m * m_product.k * Index{sizeof(T)} > platform::CacheBytes();
        m_loops.columnKernels[panels - 1](
            {.depth = depths.Size(),
             .a = m_product.packedA + row * m_product.k + depths.begin * m_loops.panelRows,
             .b = m_product.b.From(depths.begin, 0),
             .bias = bias.data != nullptr ? bias.From(row, 0) : bias,
             .c = m_product.c.From(row, 0)},
            m_loops.panelRows * m_product.k, isUncached ? kColumnAhead : 0);
    }

    // Where b's columns are far from contiguous, a tile would touch a cache line per row.
    bool PacksRight() const { return !AreNear<T>(m_product.b.rowStride) && m_product.m > m_loops.panelRows; }

    // Parts of columns that lie whole pages apart have only some of the cache's sets. Enough panels repay a copy.
    bool CrowdsCache(Range panels, Index strips) const {
        const Index stride = m_product.b.columnStride * Index{sizeof(T)};
        return m_product.b.rowStride == 1 && stride % kPageBytes == 0 && panels.Size() >= kPanelsToRepayCopy &&
               strips * kMaxTileColumns * stride > platform::CacheBytes() / 2;
    }

    void PackRight(Range strips, Range depths, T* packed) const {
        const Index depth = depths.Size();
        if (m_product.b.rowStride == 1) {
            for (Index strip = strips.begin; strip < strips.end; ++strip, packed += depth * kMaxTileColumns)
                for (Index j = 0; j < m_strips.Width(strip); ++j)
                    std::copy_n(&m_product.b(depths.begin, m_strips.First(strip) + j), depth, packed + j * depth);
            return;
        }
        for (Index first = 0; first < depth; first += kPackedRowsAtOnce) {
            for (Index strip = strips.begin; strip < strips.end; ++strip) {
                const Index width = m_strips.Width(strip);
                const Matrix<const T> from = m_product.b.From(depths.begin, m_strips.First(strip));
                T* to = packed + ((strip - strips.begin) * depth + first) * kMaxTileColumns;
                for (Index row = first; row < std::min(depth, first + kPackedRowsAtOnce);
                     ++row, to += kMaxTileColumns) {
                    if (width == kMaxTileColumns && from.columnStride == 1)
                        std::memcpy(to, &from(row, 0), kMaxTileColumns * sizeof(T));
                    else
                        for (Index j = 0; j < width; ++j) to[j] = from(row, j);
                }
            }
        }
    }

    void MultiplyPanel(const Panel& panel, Range strips, const Matrix<const T>& a, const T* packedB,
                       PanelFeed<T>* feed) const {
        const auto& [row, depths] = panel;
        MicroTile<T> tile{std::min(m_loops.panelRows, m_product.m - row), depths.Size(), a.data, a.columnStride};
        const Index first = m_strips.First(strips.begin);
        const Matrix<const T> bias = depths.begin > 0 ? m_product.c.Const() : m_product.bias;
        if (bias.data != nullptr) tile.bias = bias.From(row, first);
        tile.b = m_product.b.From(depths.begin, first);
        if (packedB != nullptr)
            tile.b = tile.b.rowStride == 1 ? Matrix<const T>{packedB, 1, tile.depth}
                                           : Matrix<const T>{packedB, kMaxTileColumns, 1};
        tile.c = m_product.c.From(row, first);
        tile.chain = m_chain && depths.end == m_product.k ? &m_chain : nullptr;
        tile.row = row;

        const auto& byWidth = m_loops.KernelsFor(tile.rows);
        for (Index strip = strips.begin; strip < strips.end; ++strip) {
            const Range slice = feed != nullptr ? feed->Aim(strip - strips.begin, tile) : Range{};
            const Index width = m_strips.Width(strip);
            tile.column = m_strips.First(strip);
            byWidth[width - 1](tile);
            if (slice.Size() > 0) feed->Pack(slice);
            if (tile.depth > 0) tile.b.data += packedB ? tile.depth * kMaxTileColumns : width * tile.b.columnStride;
            tile.bias.data += width * tile.bias.columnStride;
            tile.c.data += width * tile.c.columnStride;
        }
    }

    const Gemm<T>& m_product;
    const GemmLoops<T>& m_loops = BestGemmLoops<T>();
    Strips m_strips;
    Chain<T> m_chain;
};

// One row would leave all other lanes of a tile idle, so here the depth lies along them.
template <typename T>
void MultiplyRow(const Gemm<T>& product, int threads) {
    const Scratch<T> row(product.k);
    for (Index k = 0; k < product.k; ++k) row.Data()[k] = product.a(0, k);
    ParallelRanges(product.n, product.k / 2, threads, [&, dot = BestGemmLoops<T>().dot](Range columns) {
        for (Index j = columns.begin; j < columns.end; ++j)
            product.c(0, j) =
                dot(row.Data(), &product.b(0, j), product.k) + (product.bias.data != nullptr ? product.bias(0, j) : 0);
        product.epilogue.Apply({0, 1}, columns);
    });
}

// Returns how many of the columns it could take.
template <typename T>
Index MultiplyFlat(const Gemm<T>& product, const GemmLoops<T>& loops) {
    const Index vectors = product.m == loops.lanes ? 1 : product.m == 2 * loops.lanes ? 2 : 0;
    if (vectors == 0 || (product.b.rowStride != 1 && product.b.columnStride != 1)) return 0;
    const auto kernel = loops.flatKernels[product.b.rowStride == 1 ? 0 : 1][vectors - 1];
    if (kernel == nullptr) return 0;
    kernel({product.m, product.k, product.a.data, product.a.columnStride, product.b, product.bias, product.c},
           product.n / kFlatTileColumns);
    return product.n - product.n % kFlatTileColumns;
}

}  // namespace

template <typename T>
void Multiply(const Gemm<T>& product, int threads) {
    if (product.m == 0 || product.n == 0) return;
    if constexpr (std::is_same_v<T, float>)
        if (product.precision == ir::Precision::BFloat16 && product.k > 0) return MultiplyInBFloat16(product, threads);
    if (TryBlas(product, threads)) return;
    const bool isOneRow =
        product.m == 1 && product.k >= kLeastDotDepth && product.a.data != nullptr && product.b.rowStride == 1;
    (isOneRow ? MultiplyRow<T> : MultiplyInPanels<T>)(product, threads);
}

template <typename T>
void MultiplyInPanels(const Gemm<T>& product, int threads) {
    Multiplication<T>(product).Run(threads);
}

template <typename T>
void MultiplyInCache(const Gemm<T>& product) {
    const GemmLoops<T>& loops = BestGemmLoops<T>();
    const Index done = MultiplyFlat(product, loops);
    if (done == product.n) return;
    const Strips strips(product.n - done);
    for (Index row = 0; row < product.m; row += loops.panelRows) {
        MicroTile<T> tile{std::min(loops.panelRows, product.m - row),
                          product.k,
                          &product.a(row, 0),
                          product.a.columnStride,
                          product.b.From(0, done),
                          product.bias.data != nullptr ? product.bias.From(row, done) : Matrix<const T>{},
                          product.c.From(row, done)};
        const auto& byWidth = loops.KernelsFor(tile.rows);
        for (Index strip = 0; strip < strips.Count(); ++strip) {
            const Index width = strips.Width(strip);
            byWidth[width - 1](tile);
            tile.b.data += width * tile.b.columnStride;
            tile.bias.data += width * tile.bias.columnStride;
            tile.c.data += width * tile.c.columnStride;
        }
    }
}

template <typename T>
Index PackedCount(Index m, Index k, ir::Precision precision) {
    if (precision == ir::Precision::BFloat16 && HasBFloat16Kernels()) return PackedBFloat16Words(m, k);
    const Index lanes = BestGemmLoops<T>().lanes;
    return DivideUp(m, lanes) * lanes * std::max<Index>(k, 1);
}

template <typename T>
void PackLeft(const Matrix<const T>& a, Index m, Index k, ir::Precision precision, T* packed, int threads) {
    const bool rounds = precision == ir::Precision::BFloat16;
    if constexpr (std::is_same_v<T, float>)
        if (rounds && HasBFloat16Kernels()) return PackLeftInBFloat16(a, m, k, packed, threads);
    const GemmLoops<T>& loops = BestGemmLoops<T>();
    ParallelFor(DivideUp(m, loops.panelRows), loops.panelRows * k, threads, [&](Index panel) {
        const Index row = panel * loops.panelRows, rows = std::min(loops.panelRows, m - row);
        const Index stride = DivideUp(rows, loops.lanes) * loops.lanes;
        loops.packPanel(a.From(row, 0), rows, k, packed + row * k, stride);
        if constexpr (std::is_same_v<T, float>)
            if (rounds) RoundToBFloat16(packed + row * k, stride * k);
    });
}

template void Multiply(const Gemm<float>&, int);
template void Multiply(const Gemm<double>&, int);
template void MultiplyInPanels(const Gemm<float>&, int);
template void MultiplyInCache(const Gemm<float>&);
template void MultiplyInCache(const Gemm<double>&);
template Index PackedCount<float>(Index, Index, ir::Precision);
template Index PackedCount<double>(Index, Index, ir::Precision);
template void PackLeft(const Matrix<const float>&, Index, Index, ir::Precision, float*, int);
template void PackLeft(const Matrix<const double>&, Index, Index, ir::Precision, double*, int);

}  // namespace CNTK::backend::cpu
