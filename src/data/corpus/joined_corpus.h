// Several deserializers as one.
#pragma once

#include "cntk/settings.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// The first part's sequences, in its chunks, with the streams that the other parts have under the same keys.
/// A sequence that some part lacks is left out.
std::unique_ptr<Corpus> Join(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel);

}  // namespace CNTK::data
