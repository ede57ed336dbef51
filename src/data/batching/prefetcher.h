// Loads chunks on other threads, before they are needed.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "data/corpus/corpus.h"

namespace CNTK::data {

/// Gives the chunk, or throws what loading it threw.
using FutureChunk = std::future<std::shared_ptr<const Chunk>>;

/// Loads begin in the order of their requests. The threads start with the first ones, and sleep when there are none.
class Prefetcher {
public:
    Prefetcher(Corpus& corpus, size_t threads) : m_corpus(corpus), m_maxThreads(threads) {}
    /// Waits for the loads that have begun.
    ~Prefetcher() { Cancel(); }

    FutureChunk Request(size_t chunk, std::uint64_t seed);
    /// Forgets the requests whose loads have not begun.
    void Cancel();

private:
    using Load = std::packaged_task<std::shared_ptr<const Chunk>()>;

    void Serve(const std::stop_token& stop);

    Corpus& m_corpus;
    size_t m_maxThreads;
    std::mutex m_mutex;
    std::condition_variable_any m_requested;
    std::deque<Load> m_loads;
    std::vector<std::jthread> m_threads;  ///< Last, so that they end before what they use.
};

}  // namespace CNTK::data
