// Several deserializers as one.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// The first part's sequences, in its chunks, with the streams that the other parts have under the same keys.
/// In frame mode, utterances are then split into their frames.
std::unique_ptr<Corpus> Join(std::vector<std::unique_ptr<Corpus>> parts, const MinibatchSourceConfig& configuration);

}  // namespace CNTK::data
