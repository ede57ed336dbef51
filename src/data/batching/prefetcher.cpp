#include "data/batching/prefetcher.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <deque>
#include <exception>
#include <optional>
#include <utility>

#include "core/mutex.h"
#include "core/platform/floating_point.h"
#include "core/platform/process.h"
#include "core/platform/threads.h"

namespace CNTK::data {
namespace {

/// A condition variable that a fork leaves usable: the standard one would wait for the parent's sleepers.
class Signal {
public:
    /// Gives up the lock while it sleeps. It may also return for no reason.
    void Wait(std::unique_lock<detail::Mutex>& lock) {
        const std::uint32_t seen = m_count;
        lock.unlock();
        platform::SleepWhile(m_count, seen);
        lock.lock();
    }

    void Notify(int sleepers) {
        ++m_count;
        platform::Wake(m_count, sleepers);
    }

private:
    std::atomic<std::uint32_t> m_count = 0;
};

}  // namespace

struct Prefetcher::Request {
    struct Outcome {
        std::shared_ptr<const Chunk> chunk;
        std::vector<SequenceEntry> entries;
        std::exception_ptr failure;
    };

    size_t chunk;
    std::optional<std::uint64_t> seed;  ///< Without one, only the entries are wanted.
    std::optional<Outcome> outcome;
};

class Prefetcher::Queue : public std::enable_shared_from_this<Queue> {
public:
    using Outcome = Request::Outcome;

    Queue(Corpus& corpus, size_t threads) : m_corpus(corpus), m_maxThreads(threads) {}

    Corpus& Source() const { return m_corpus; }

    void Add(const Ticket& request) {
        const std::unique_lock lock = Lock();
        StartThread();
        if (m_threads == 0) return;
        // Entries are awaited at once, so they go first.
        m_waiting.insert(request->seed ? m_waiting.end() : m_waiting.begin(), request);
        m_requested.Notify(1);
    }

    Outcome Await(Request& request) {
        std::unique_lock lock = Lock();
        while (!request.outcome && IsServed(request)) m_progressed.Wait(lock);
        std::optional<Outcome> done = std::move(request.outcome);
        lock.unlock();
        Outcome outcome = done ? std::move(*done) : Perform(request);
        if (outcome.failure) std::rethrow_exception(outcome.failure);
        return outcome;
    }

    void Cancel() {
        const std::unique_lock lock = Lock();
        m_waiting.clear();
    }

    void Close() {
        std::unique_lock lock(m_mutex);
        if (m_generation != platform::ForkGeneration()) return;
        m_isClosed = true;
        m_requested.Notify(INT_MAX);
        while (m_threads > 0) m_progressed.Wait(lock);
    }

private:
    /// For the source's own thread, which may find itself in a forked child.
    std::unique_lock<detail::Mutex> Lock() {
        std::unique_lock lock(m_mutex);
        if (std::exchange(m_generation, platform::ForkGeneration()) == platform::ForkGeneration()) return lock;
        m_threads = 0;
        m_waiting.insert(m_waiting.begin(), m_begun.begin(), m_begun.end());
        m_begun.clear();
        for (size_t i = 0; i < m_waiting.size(); ++i) StartThread();
        if (m_threads == 0) m_waiting.clear();
        return lock;
    }

    bool IsServed(const Request& request) const {
        return std::ranges::find(m_begun, &request, &Ticket::get) != m_begun.end() ||
               std::ranges::find(m_waiting, &request, &Ticket::get) != m_waiting.end();
    }

    /// If the system has none to give, it is not asked again: a later thread would call the user beside the awaiting
    /// one.
    void StartThread() {
        if (m_threads == m_maxThreads) return;
        if (platform::StartDaemon("cntk-reader", [self = shared_from_this()] { self->Serve(); }))
            ++m_threads;
        else
            m_maxThreads = m_threads;
    }

    void Serve() {
        while (const Ticket request = Take()) {
            Outcome outcome = Perform(*request);
            const std::scoped_lock lock(m_mutex);
            request->outcome = std::move(outcome);
            std::erase(m_begun, request);
            m_progressed.Notify(1);
        }
    }

    /// Null when the thread is to end.
    Ticket Take() {
        std::unique_lock lock(m_mutex);
        while (!m_isClosed && m_waiting.empty()) m_requested.Wait(lock);
        if (m_isClosed) {
            --m_threads;
            m_progressed.Notify(1);
            return nullptr;
        }
        m_begun.push_back(std::move(m_waiting.front()));
        m_waiting.pop_front();
        return m_begun.back();
    }

    Outcome Perform(const Request& request) const try {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        if (request.seed) return {.chunk = m_corpus.Load(request.chunk, *request.seed)};
        return {.entries = m_corpus.Entries(request.chunk)};
    } catch (...) {
        return {.failure = std::current_exception()};
    }

    Corpus& m_corpus;

    detail::Mutex m_mutex;  ///< Guards the rest, and the requests' outcomes.
    std::uint32_t m_generation = platform::ForkGeneration();
    size_t m_threads = 0, m_maxThreads;
    bool m_isClosed = false;
    std::deque<Ticket> m_waiting;
    std::vector<Ticket> m_begun;
    Signal m_requested, m_progressed;
};

Prefetcher::Prefetcher(Corpus& corpus, size_t threads) : m_queue(std::make_shared<Queue>(corpus, threads)) {}

Prefetcher::~Prefetcher() { m_queue->Close(); }

Prefetcher::Ticket Prefetcher::Order(size_t chunk, std::uint64_t seed) {
    auto ticket = std::make_shared<Request>(Request{.chunk = chunk, .seed = seed});
    m_queue->Add(ticket);
    return ticket;
}

std::shared_ptr<const Chunk> Prefetcher::Await(const Ticket& ticket) { return m_queue->Await(*ticket).chunk; }

void Prefetcher::Cancel() { m_queue->Cancel(); }

std::vector<SequenceEntry> Prefetcher::Entries(size_t chunk) {
    if (!m_queue->Source().CallsUser()) return m_queue->Source().Entries(chunk);
    const auto ticket = std::make_shared<Request>(Request{.chunk = chunk});
    m_queue->Add(ticket);
    return m_queue->Await(*ticket).entries;
}

}  // namespace CNTK::data
