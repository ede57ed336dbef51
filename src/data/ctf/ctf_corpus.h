// The deserializer for the CNTK text format.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// Opens and indexes the file.
std::unique_ptr<Corpus> OpenCtf(const Deserializer& options, const MinibatchSourceConfig& source);

}  // namespace CNTK::data
