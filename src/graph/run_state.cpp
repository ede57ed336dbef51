#include "graph/run_state.h"

#include <algorithm>
#include <utility>

namespace CNTK::detail {

std::optional<StreamPosition> RunState::Stream() const {
    const std::scoped_lock lock(m_mutex);
    return m_stream;
}

void RunState::SetStream(StreamPosition position) {
    const std::scoped_lock lock(m_mutex);
    m_stream = position;
}

StreamPosition RunState::AdvanceStream(std::uint64_t count) {
    const std::scoped_lock lock(m_mutex);
    StreamPosition& next = m_stream.value();
    return {next.seed, std::exchange(next.offset, next.offset + count)};
}

double RunState::DropoutRate() const {
    const std::scoped_lock lock(m_mutex);
    return m_dropoutRate.value();
}

void RunState::SetDropoutRate(double rate) {
    const std::scoped_lock lock(m_mutex);
    m_dropoutRate = rate;
}

void RunState::ShowIn(Dictionary& attributes) const {
    // Other threads may be reading an entry that is right already.
    const auto show = [&]<typename T>(const wchar_t* name, T value) {
        if (T& shown = attributes[name].Value<T>(); shown != value) shown = value;
    };
    const std::scoped_lock lock(m_mutex);
    if (m_dropoutRate) show(key::kDropoutRate, *m_dropoutRate);
    if (!m_stream) return;
    show(key::kRandomSeed, size_t{m_stream->seed});
    show(key::kRandomOffset, size_t{m_stream->offset});
}

void RunState::WithCarriedSteps(const std::function<void(CarriedSteps&)>& use) {
    const std::scoped_lock lock(m_mutex);
    use(m_carriedSteps);
}

RunState::NetworkPtr RunState::MoveToFront(const NetworkTest& test) {
    const auto found = std::ranges::find_if(m_networks, [&](const NetworkPtr& network) { return test(*network); });
    if (found == m_networks.end()) return nullptr;
    std::rotate(m_networks.begin(), found, found + 1);
    return m_networks.front();
}

RunState::NetworkPtr RunState::FindNetwork(const NetworkTest& test) {
    const std::scoped_lock lock(m_mutex);
    return MoveToFront(test);
}

RunState::NetworkPtr RunState::FindOrAddNetwork(const NetworkTest& test, const NetworkPtr& network) {
    NetworkPtr evicted;  // It outlives the lock, since it may be the last owner of an array with the user's deleter.
    const std::scoped_lock lock(m_mutex);
    if (NetworkPtr known = MoveToFront(test)) return known;
    if (m_networks.size() == kMaxNetworks) {
        evicted = std::move(m_networks.back());
        m_networks.pop_back();
    }
    m_networks.insert(m_networks.begin(), network);
    return network;
}

}  // namespace CNTK::detail
