#include "graph/carried_steps.h"

#include <algorithm>

#include "core/per_thread.h"

namespace CNTK::detail {
namespace {

struct ThreadLife {
    std::shared_ptr<const void> token = std::make_shared<char>();
};

auto BelongsTo(const std::shared_ptr<const void>& caller) {
    return [&caller](const auto& stream) { return stream.thread.lock() == caller; };
}

}  // namespace

std::shared_ptr<const void> CarriedSteps::Caller() const {
    return m_onlyCaller ? m_onlyCaller : PerThread<ThreadLife>().token;
}

const History* CarriedSteps::Continue(const Function& node) {
    auto& [list, lastTaker] = m_streams[&node];
    const std::shared_ptr<const void> caller = Caller();
    if (const auto own = std::ranges::find_if(list, BelongsTo(caller)); own != list.end()) {
        // Where living threads pass sequences among them, a newer stream could be meant just as well.
        const bool isUnclear = own + 1 != list.end() && !lastTaker.expired();
        return isUnclear ? nullptr : &own->history;
    }
    if (list.size() > 1) return nullptr;
    if (list.empty()) return &Update(node, false);
    lastTaker = list[0].thread = caller;
    list[0].hasMoved = true;
    return &list[0].history;
}

History& CarriedSteps::Update(const Function& node, bool beginsAnew) {
    std::vector<Stream>& list = m_streams[&node].list;
    const std::shared_ptr<const void> caller = Caller();
    if (beginsAnew)
        std::erase_if(list, [](const Stream& stream) { return stream.hasMoved || stream.thread.expired(); });
    if (const auto own = std::ranges::find_if(list, BelongsTo(caller)); own != list.end())
        std::rotate(own, own + 1, list.end());
    else
        list.push_back({caller});
    return list.back().history;
}

HistoryByNode CarriedSteps::Latest() const {
    HistoryByNode histories;
    for (const auto& [node, streams] : m_streams)
        if (!streams.list.empty()) histories.emplace(node, streams.list.back().history);
    return histories;
}

void CarriedSteps::Restore(HistoryByNode histories) {
    m_streams.clear();
    for (auto& [node, history] : histories) m_streams[node].list.push_back({.history = std::move(history)});
}

}  // namespace CNTK::detail
