// Finds the sequences of a CNTK text file in one pass, without parsing their numbers.
#pragma once

#include <istream>

#include "data/corpus.h"
#include "data/ctf_syntax.h"
#include "data/diagnostics.h"

namespace CNTK::data {

/// Where a sequence lies in the file.
struct TextExtent {
    size_t begin, end;  ///< In bytes.
    size_t line;
};

struct CtfIndex {
    CorpusIndex entries;
    std::vector<std::vector<TextExtent>> extents;  ///< One for each entry.
};

struct CtfLayout {
    std::vector<CtfStream> streams;
    size_t chunkBytes;  ///< A chunk is larger only if it is a single sequence.
    bool ignoresIds;
};

CtfIndex IndexCtf(std::istream& file, const CtfLayout& layout, const Diagnostics& diagnostics);

}  // namespace CNTK::data
