// The deserializer for the CNTK binary format.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

std::unique_ptr<Corpus> OpenCbf(const Deserializer& options, const MinibatchSourceConfig& source);

}  // namespace CNTK::data
