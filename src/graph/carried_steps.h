// The steps that a Function's PastValues hand on from one minibatch to the next.
//
// A call does not name the stream of minibatches that it belongs to, so its thread stands for that. Threads may each
// have a stream, or pass one among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cntk/common.h"

namespace CNTK::detail {

/// The last steps that one PastValue saw at each place in the batch, oldest first.
struct History {
    std::int64_t bytesPerStep = 0;
    std::vector<std::vector<std::byte>> tails;
};

using HistoryByNode = std::unordered_map<const Function*, History>;

class CarriedSteps {
public:
    /// What the caller continues: its own history, or else the only one, which it takes over. That is empty if there is
    /// none, and null if it is unclear which is meant.
    const History* Continue(const Function& node);
    /// The caller's history. Beginning anew ends the streams that belong to no living thread, which bounds the memory.
    History& Update(const Function& node, bool beginsAnew);

    /// The most recently used.
    HistoryByNode Latest() const;
    /// Forgets all others. Any thread may continue these.
    void Restore(HistoryByNode histories);
    /// Says that all calls form one stream, as a trainer's do.
    void IgnoreThreads() { m_onlyCaller = std::make_shared<char>(); }

private:
    struct Stream {
        std::weak_ptr<const void> thread;
        History history;
        bool hasMoved = false;  ///< Its sequences began on another thread.
    };
    struct Streams {
        std::vector<Stream> list;  ///< The most recently used comes last.
        std::weak_ptr<const void> lastTaker;
    };

    /// It lives as long as the thread does.
    std::shared_ptr<const void> Caller() const;

    std::unordered_map<const Function*, Streams> m_streams;
    std::shared_ptr<const void> m_onlyCaller;
};

}  // namespace CNTK::detail
