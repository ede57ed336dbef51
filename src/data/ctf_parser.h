// Turns the sequences of a CNTK text file into samples.
#pragma once

#include "data/ctf_index.h"

namespace CNTK::data {

/// `text` is the part of the file from the first extent's beginning to the last one's end.
std::shared_ptr<const Chunk> ParseCtf(std::string_view text, std::span<const TextExtent> extents,
                                      std::span<const CtfStream> streams, Diagnostics& diagnostics);

}  // namespace CNTK::data
