// The built-in minibatch source: deserializers, joined, on a timeline, packed.
#pragma once

#include <memory>

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

using Corpora = std::vector<std::unique_ptr<Corpus>>;

/// Throws `std::invalid_argument` if settings contradict each other.
void CheckConfiguration(const MinibatchSourceConfig& configuration);

/// The source reads the configuration's files, and then `others`.
MinibatchSourcePtr CreateSource(const MinibatchSourceConfig& configuration, Corpora others);

}  // namespace CNTK::data
