// Loads chunks on other threads, before they are needed.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "data/corpus/corpus.h"

namespace CNTK::data {

/// Loads begin in the order of their requests. The threads start with the first ones, and sleep when there are none.
/// Without threads, a chunk is loaded by whoever awaits it. A forked child starts threads of its own, and begins again
/// the loads that were under way.
class Prefetcher {
public:
    struct Request;
    using Ticket = std::shared_ptr<Request>;

    Prefetcher(Corpus& corpus, size_t threads);
    Prefetcher(const Prefetcher&) = delete;
    Prefetcher& operator=(const Prefetcher&) = delete;
    /// Waits for the loads that have begun.
    ~Prefetcher();

    Ticket Order(size_t chunk, std::uint64_t seed);
    /// Gives the chunk, or throws what loading it threw.
    std::shared_ptr<const Chunk> Await(const Ticket& ticket);
    /// Forgets the requests whose loads have not begun. Their tickets must not be awaited.
    void Cancel();

    /// The corpus's entries for a chunk. If it calls the user's code, this takes its turn with the loads.
    std::vector<SequenceEntry> Entries(size_t chunk);

private:
    class Queue;

    std::shared_ptr<Queue> m_queue;  ///< The threads share it, since they end a moment after they have said so.
};

}  // namespace CNTK::data
