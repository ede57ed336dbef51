// The built-in minibatch source: deserializers, joined, on a timeline, packed.
#pragma once

#include <functional>

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

using Corpora = std::vector<std::unique_ptr<Corpus>>;

/// Throws `std::invalid_argument` if settings contradict each other.
void CheckConfiguration(const MinibatchSourceConfig& configuration);

/// `addParts` appends what the source reads besides the configuration's files.
MinibatchSourcePtr CreateSource(const MinibatchSourceConfig& configuration,
                                const std::function<void(Corpora&)>& addParts);

}  // namespace CNTK::data
