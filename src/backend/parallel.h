// The one way in which CPU code uses threads: OpenMP's pool, which oneDNN shares.
#pragma once

#include <algorithm>

#include "ir/dim.h"

namespace CNTK::backend {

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

inline Range ShareOf(ir::Index count, ir::Index share, ir::Index shares) {
    return {count * share / shares, count * (share + 1) / shares};
}

/// Calls `work(item)` for `count` items, each of which touches about `elementsEach` elements.
template <typename Work>
void ParallelFor(ir::Index count, ir::Index elementsEach, int threads, const Work& work) {
    const int shares = SharesFor(count * elementsEach, static_cast<int>(std::clamp<ir::Index>(count, 1, threads)));
    InParallel(shares, [&](int share) {
        const Range range = ShareOf(count, share, shares);
        for (ir::Index item = range.begin; item < range.end; ++item) work(item);
    });
}

}  // namespace CNTK::backend
