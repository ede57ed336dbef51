// Turns the sequences of a CNTK text file into samples.
#pragma once

#include "data/corpus/diagnostics.h"
#include "data/ctf/ctf_scanner.h"
#include "data/ctf/ctf_syntax.h"

namespace CNTK::data {

std::shared_ptr<const Chunk> ParseCtf(const DataFile& file, const TextExtent& extent, const CtfGrouping& grouping,
                                      std::span<const CtfStream> streams, Diagnostics& diagnostics);

}  // namespace CNTK::data
