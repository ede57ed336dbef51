// Frame mode.
#pragma once

#include "data/corpus/corpus.h"

namespace CNTK::data {

/// Each frame of the utterances as a sequence of one step, in the same chunks. An utterance's streams have equal
/// lengths.
std::unique_ptr<Corpus> SplitIntoFrames(std::unique_ptr<Corpus> utterances);

}  // namespace CNTK::data
