// How kernels cut their work into pieces for the thread pool.
//
// The cut depends on the sizes and on the number of threads, never on who runs what. A kernel that adds up keeps a sum
// for each piece, so its result is the same at every call.
#pragma once

#include <algorithm>

#include "core/thread_pool.h"
#include "ir/dim.h"

namespace CNTK::backend {

constexpr ir::Index kCacheLineBytes = 64;

struct Range {
    ir::Index begin, end;

    ir::Index Size() const { return end - begin; }
    /// As PartOf does.
    Range Part(ir::Index part, ir::Index parts) const;
    bool operator==(const Range&) const = default;
};

inline ir::Index DivideUp(ir::Index a, ir::Index b) { return (a + b - 1) / b; }

/// One of `parts` nearly equal runs of `count` items. The first is among the largest, since it is the calling thread's,
/// which starts before the others.
inline Range PartOf(ir::Index count, ir::Index part, ir::Index parts) {
    return {DivideUp(count * part, parts), DivideUp(count * (part + 1), parts)};
}

inline Range Range::Part(ir::Index part, ir::Index parts) const {
    const Range own = PartOf(Size(), part, parts);
    return {begin + own.begin, begin + own.end};
}

/// How many threads are worth waking for a task that touches so many elements.
inline int ThreadsFor(ir::Index elements, ir::Index limit) {
    constexpr ir::Index kElementsPerThread = 8192;
    return static_cast<int>(std::max<ir::Index>(1, std::min(elements / kElementsPerThread, limit)));
}

/// Into how many pieces to cut such a task. Cores seldom run equally fast, so each thread gets several, as long as they
/// stay long enough to be worth fetching into another core's cache.
inline ir::Index PiecesFor(ir::Index elements, int threads) {
    constexpr ir::Index kElementsPerPiece = 100'000, kMaxPiecesPerThread = 8;
    if (threads == 1) return 1;
    return threads * std::clamp<ir::Index>(elements / kElementsPerPiece / threads, 1, kMaxPiecesPerThread);
}

/// Calls `work(piece)` for each piece, on up to `threads` threads, and passes on the first exception. No piece may wait
/// for another: one thread may run them all.
template <typename Work>
void RunPieces(ir::Index pieces, int threads, const Work& work) {
    if (threads == 1 || pieces <= 1) {
        for (ir::Index piece = 0; piece < pieces; ++piece) work(piece);
        return;
    }
    const auto run = [](const void* erased, ir::Index piece) { (*static_cast<const Work*>(erased))(piece); };
    detail::RunInPool({run, &work, pieces, static_cast<int>(std::min<ir::Index>(threads, pieces))});
}

/// Calls `work(range)` for runs of `count` items, each of which touches about `elementsEach` elements.
template <typename Work>
void ParallelRanges(ir::Index count, ir::Index elementsEach, int limit, const Work& work) {
    const int threads = ThreadsFor(count * elementsEach, std::min<ir::Index>(count, limit));
    const ir::Index pieces = std::min(count, PiecesFor(count * elementsEach, threads));
    RunPieces(pieces, threads, [&](ir::Index piece) { work(PartOf(count, piece, pieces)); });
}

/// The same, but calls `work(item)` for each item.
template <typename Work>
void ParallelFor(ir::Index count, ir::Index elementsEach, int limit, const Work& work) {
    ParallelRanges(count, elementsEach, limit, [&](Range range) {
        for (ir::Index item = range.begin; item < range.end; ++item) work(item);
    });
}

}  // namespace CNTK::backend
