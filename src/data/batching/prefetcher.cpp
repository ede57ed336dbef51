#include "data/batching/prefetcher.h"

namespace CNTK::data {

FutureChunk Prefetcher::Request(size_t chunk, std::uint64_t seed) {
    const std::lock_guard lock(m_mutex);
    if (m_threads.size() < m_maxThreads) m_threads.emplace_back([this](const std::stop_token& stop) { Serve(stop); });
    m_requested.notify_one();
    return m_loads.emplace_back([this, chunk, seed] { return m_corpus.Load(chunk, seed); }).get_future();
}

void Prefetcher::Cancel() {
    const std::lock_guard lock(m_mutex);
    m_loads.clear();
}

void Prefetcher::Serve(const std::stop_token& stop) {
    while (true) {
        std::unique_lock lock(m_mutex);
        if (!m_requested.wait(lock, stop, [&] { return !m_loads.empty(); })) return;
        Load load = std::move(m_loads.front());
        m_loads.pop_front();
        lock.unlock();
        load();
    }
}

}  // namespace CNTK::data
