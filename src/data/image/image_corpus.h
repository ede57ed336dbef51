// The deserializer for images, named in a map file or held in it as base64.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

std::unique_ptr<Corpus> OpenImages(const Deserializer& options, const MinibatchSourceConfig& source);

}  // namespace CNTK::data
