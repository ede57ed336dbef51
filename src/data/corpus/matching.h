// Finds the sequences of several deserializers that belong together.
#pragma once

#include <functional>

#include "cntk/settings.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// One part's share in a joined sequence.
struct Match {
    Place place;
    size_t length;
};

/// Takes a key, and its match in each part.
using MatchVisitor = std::function<void(std::uint64_t key, std::span<const Match> matches)>;

/// Visits the first part's sequences that all others have too, and warns of the rest. Throws `std::runtime_error` if
/// there is none, or where a match would be a guess: a later part has the key twice, or parts without ids differ in
/// their numbers of sequences.
void MatchByKey(std::span<const std::unique_ptr<Corpus>> parts, TraceLevel traceLevel, const MatchVisitor& visit);

}  // namespace CNTK::data
