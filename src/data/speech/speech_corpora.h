// The speech formats: HTK's features and labels, and lattices.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

std::unique_ptr<Corpus> OpenFeatures(const Deserializer& options, const MinibatchSourceConfig& source);
/// Text or binary, by the deserializer's type.
std::unique_ptr<Corpus> OpenLabels(const Deserializer& options, const MinibatchSourceConfig& source);
std::unique_ptr<Corpus> OpenLattices(const Deserializer& options, const MinibatchSourceConfig& source);

}  // namespace CNTK::data
