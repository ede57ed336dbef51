// The one way in which CPU code uses threads: OpenMP's pool, which oneDNN shares.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "ir/dim.h"

namespace CNTK::backend {

constexpr ir::Index kCacheLineBytes = 64;

/// While it lives, this thread takes denormal numbers as zero. Decaying averages fill up with them, and some processors
/// are a hundred times slower on them. The user's own code never sees the mode.
class FlushDenormals {
public:
    FlushDenormals();
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;
    ~FlushDenormals();

private:
    [[maybe_unused]] unsigned m_previous = 0;
};

void RunShares(int shares, void (*run)(const void* work, int share), const void* work);

/// Calls `work(share)` for each share at once, with denormals flushed, and passes on the first exception.
template <typename Work>
void InParallel(int shares, const Work& work) {
    RunShares(shares, [](const void* erased, int share) { (*static_cast<const Work*>(erased))(share); }, &work);
}

/// How many threads are worth waking for a task that touches so many elements.
inline int SharesFor(ir::Index elements, int threads) {
    constexpr ir::Index kElementsPerShare = 8192;
    return static_cast<int>(std::clamp<ir::Index>(elements / kElementsPerShare, 1, threads));
}

struct Range {
    ir::Index begin, end;
};

inline ir::Index DivideUp(ir::Index a, ir::Index b) { return (a + b - 1) / b; }

/// The first share is among the largest, since it is the calling thread's, which starts before the others.
inline Range ShareOf(ir::Index count, ir::Index share, ir::Index shares) {
    return {DivideUp(count * share, shares), DivideUp(count * (share + 1), shares)};
}

/// Into how many pieces to cut a task that touches so many elements. Cores seldom run equally fast, so each thread gets
/// several, as long as they stay long enough to be worth fetching into another core's cache.
inline ir::Index PiecesFor(ir::Index elements, int shares) {
    constexpr ir::Index kElementsPerPiece = 100'000, kMaxPiecesPerShare = 8;
    return shares == 1 ? 1
                       : shares * std::clamp<ir::Index>(elements / kElementsPerPiece / shares, 1, kMaxPiecesPerShare);
}

/// Calls `work(piece)` for each piece. A thread does its own run of them, and then those that others have not begun.
template <typename Work>
void ShareOut(ir::Index pieces, int shares, const Work& work) {
    if (pieces == shares) return InParallel(shares, work);
    struct alignas(kCacheLineBytes) Counter {
        std::atomic<ir::Index> begun = 0;
    };
    std::vector<Counter> counters(shares);
    InParallel(shares, [&](int share) {
        for (int turn = 0; turn < shares; ++turn) {
            const int owner = (share + turn) % shares;
            const Range run = ShareOf(pieces, owner, shares);
            for (ir::Index piece = 0; (piece = run.begin + counters[owner].begun++) < run.end;) work(piece);
        }
    });
}

/// Calls `work(item)` for `count` items, each of which touches about `elementsEach` elements.
template <typename Work>
void ParallelFor(ir::Index count, ir::Index elementsEach, int threads, const Work& work) {
    const int shares = SharesFor(count * elementsEach, static_cast<int>(std::clamp<ir::Index>(count, 1, threads)));
    const ir::Index pieces = PiecesFor(count * elementsEach, shares);
    ShareOut(pieces, shares, [&](ir::Index piece) {
        const Range range = ShareOf(count, piece, pieces);
        for (ir::Index item = range.begin; item < range.end; ++item) work(item);
    });
}

}  // namespace CNTK::backend
