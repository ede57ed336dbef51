#include "train/feed.h"

#include "core/error.h"

namespace CNTK::train {

using namespace detail;

Feed::Feed(MinibatchSourcePtr source, Streams streams) : m_source(std::move(source)), m_streams(std::move(streams)) {
    if (!m_source) Reject("TrainingSession: the source is null.");
    if (m_streams.empty()) Reject("TrainingSession: no input is bound to a stream.");
    for (auto& [input, stream] : m_streams)
        if (!m_source->StreamInfos().contains(stream)) stream = m_source->StreamInfo(stream.m_name);
}

Minibatch Feed::Next(size_t samples, const Share& share, const DeviceDescriptor& device) const {
    Minibatch minibatch;
    if (samples == 0) return minibatch;
    const auto& delivered = m_source->GetNextMinibatch(0, samples, share.workers, share.rank, device);
    if (delivered.empty()) return minibatch;
    for (const auto& [input, stream] : m_streams) {
        const auto found = delivered.find(stream);
        if (found == delivered.end()) Fail("TrainingSession: a minibatch lacks the stream '{}'.", Utf8(stream.m_name));
        minibatch.emplace(input, found->second);
    }
    return minibatch;
}

}  // namespace CNTK::train
