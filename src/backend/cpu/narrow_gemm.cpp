// These instructions outrun memory, so each operand is read and packed just once. The smaller is packed first, for all
// threads. The larger is cut among them, and packed a part at a time, which stays in the cache while the smaller
// passes.
#include "backend/cpu/narrow_gemm.h"

#include "backend/cpu/amx.h"
#include "backend/cpu/gemm.h"
#include "backend/cpu/scratch.h"
#include "core/platform/processor.h"

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

// An operand, in blocks.
struct Side {
    Index size, wordsEach;

    Index Blocks() const { return DivideUp(size, kNarrowSide); }
    Range Of(Range blocks) const { return {blocks.begin * kNarrowSide, std::min(size, blocks.end * kNarrowSide)}; }
    Index BlocksAtOnce() const {
        constexpr Index kMost = 16;
        return std::clamp<Index>(platform::CacheBytes() / 4 / (wordsEach * Index{sizeof(Word)}), 1, kMost);
    }
};

// Calls `visit` for nearly equal runs of at most so many.
template <typename Visit>
void ForEachRun(Range whole, Index most, const Visit& visit) {
    const Index runs = DivideUp(whole.Size(), most);
    for (Index run = 0; run < runs; ++run) visit(whole.Part(run, runs));
}

}  // namespace

class NarrowProduct::Schedule {
public:
    Schedule(const NarrowProduct& product, const Word* packedLeft, const Epilogue& epilogue)
        : m_product(product), m_packedLeft(packedLeft), m_epilogue(epilogue) {}

    void Run(int limit) const {
        const Side &cut = m_cutsRows ? m_left : m_right, &shared = m_cutsRows ? m_right : m_left;
        const Index work =
            m_left.size * m_product.m_sizes.depth.words * (1 + m_right.size / (2 * kMultiplyAddsPerElement));
        const int threads = ThreadsFor(work, limit);
        const bool isPacked = !m_cutsRows && m_packedLeft != nullptr;
        const Scratch<Word> scratch(isPacked ? 0 : shared.Blocks() * shared.wordsEach);
        if (!isPacked) {
            const int packers =
                ThreadsFor(shared.size * m_product.m_sizes.depth.words, std::min<Index>(threads, shared.Blocks()));
            RunPieces(packers, packers, [&](Index piece) {
                const Range blocks = PartOf(shared.Blocks(), piece, packers);
                Pack(!m_cutsRows, blocks, scratch.Data() + blocks.begin * shared.wordsEach);
            });
        }
        const Index runs = DivideUp(cut.Blocks(), cut.BlocksAtOnce() * threads) * threads;
        const Index parts = std::min({cut.Blocks(), runs, PiecesFor(work, threads)});
        const Index sharedParts = std::min(shared.Blocks(), DivideUp(threads, parts));
        RunPieces(parts * sharedParts, threads, [&](Index piece) {
            RunPiece(PartOf(cut.Blocks(), piece % parts, parts), PartOf(shared.Blocks(), piece / parts, sharedParts),
                     isPacked ? m_packedLeft : scratch.Data());
        });
    }

private:
    // Some packed blocks.
    struct Blocks {
        Range numbers;
        const Word* first;
    };

    void Pack(bool isLeft, Range blocks, Word* to) const {
        if (isLeft) return m_product.PackLeft(m_left.Of(blocks), to);
        m_product.PackRight(m_right.Of(blocks), to);
    }

    void RunPiece(Range own, Range others, const Word* packedOthers) const {
        const Side &cut = m_cutsRows ? m_left : m_right, &shared = m_cutsRows ? m_right : m_left;
        const bool isPacked = m_cutsRows && m_packedLeft != nullptr;
        const Scratch<Word> scratch(isPacked ? 0 : std::min(own.Size(), cut.BlocksAtOnce()) * cut.wordsEach);
        const AmxScope tiles(m_product.m_kernel.usesAmx);
        ForEachRun(own, cut.BlocksAtOnce(), [&](Range run) {
            if (!isPacked) Pack(m_cutsRows, run, scratch.Data());
            const Blocks part{run, isPacked ? m_packedLeft + run.begin * cut.wordsEach : scratch.Data()};
            ForEachRun(others, shared.BlocksAtOnce(), [&](Range otherRun) {
                const Blocks other{otherRun, packedOthers + otherRun.begin * shared.wordsEach};
                MultiplyBlocks(m_cutsRows ? part : other, m_cutsRows ? other : part,
                               isPacked && otherRun.begin == others.begin);
            });
        });
    }

    // Weights that were packed before come from memory. Each block of them then meets all its columns in turn, while
    // the next is fetched. Otherwise the tiles follow the result's order in memory.
    void MultiplyBlocks(const Blocks& left, const Blocks& right, bool isLeftCold) const {
        alignas(kCacheLineBytes) std::array<Word, kNarrowSide * kNarrowSide> sums;  // NOLINT(*-member-init)
        const Index height = left.numbers.Size(), width = right.numbers.Size();
        const Index lines = isLeftCold ? DivideUp(kNarrowSide, width) : 0;
        for (Index turn = 0; turn < height * width; ++turn) {
            const Index i = isLeftCold ? turn / width : turn % height, j = isLeftCold ? turn % width : turn / height;
            const Range rows = m_left.Of({left.numbers.begin + i, left.numbers.begin + i + 1});
            const Range columns = m_right.Of({right.numbers.begin + j, right.numbers.begin + j + 1});
            const Word* block = left.first + i * m_left.wordsEach;
            const Word* ahead = block + m_left.wordsEach + j * lines * m_product.m_sizes.depth.words;
            m_product.Multiply({block, right.first + j * m_right.wordsEach, m_product.m_sizes.depth, columns.Size(),
                                sums.data(), ahead, lines},
                               rows, columns);
            if (!isLeftCold && i + 1 == height) m_epilogue.Apply(m_left.Of(left.numbers), columns);
        }
        if (isLeftCold) m_epilogue.Apply(m_left.Of(left.numbers), m_right.Of(right.numbers));
    }

    const NarrowProduct& m_product;
    const Word* m_packedLeft;
    const Epilogue& m_epilogue;
    const Side m_left{m_product.m_sizes.m, m_product.m_sizes.leftWords},
        m_right{m_product.m_sizes.n, m_product.m_sizes.rightWords};
    const bool m_cutsRows = m_left.size >= m_right.size;
};

void NarrowProduct::Run(const Word* packedLeft, const Epilogue& epilogue, int threads) const {
    Schedule(*this, packedLeft, epilogue).Run(threads);
}

void NarrowProduct::PackAllLeft(Word* to, int threads) const {
    const Side left{m_sizes.m, m_sizes.leftWords};
    ParallelRanges(left.Blocks(), left.wordsEach, threads, [&](Range blocks) {
        ForEachRun(blocks, left.BlocksAtOnce(),
                   [&](Range run) { PackLeft(left.Of(run), to + run.begin * left.wordsEach); });
    });
}

}  // namespace CNTK::backend::cpu
