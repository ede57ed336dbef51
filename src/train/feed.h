// A source, bound to the inputs that it feeds.
#pragma once

#include <unordered_map>

#include "cntk/minibatch_source.h"
#include "cntk/variable.h"

namespace CNTK::train {

using Streams = std::unordered_map<Variable, StreamInformation>;
using Minibatch = std::unordered_map<Variable, MinibatchData>;

/// One worker's part in reading.
struct Share {
    size_t workers = 1, rank = 0;
};

class Feed {
public:
    /// The streams may be another source's, in which case this one's of the same names serve.
    Feed(MinibatchSourcePtr source, Streams streams);

    MinibatchSource& Source() const { return *m_source; }
    /// Empty if `samples` is 0 or the data has run out.
    Minibatch Next(size_t samples, const Share& share, const DeviceDescriptor& device) const;

private:
    MinibatchSourcePtr m_source;
    Streams m_streams;
};

}  // namespace CNTK::train
