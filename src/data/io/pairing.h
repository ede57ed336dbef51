// Rows without ids are joined by their positions, which blank and comment rows can put in doubt.
#pragma once

#include "data/corpus/corpus.h"

namespace CNTK::data {

/// A base for a corpus whose keys may be the positions of its rows, counting only those that hold data.
struct RowPositions {
    /// Notes each such row, in order.
    void NoteRow(std::uint64_t position, size_t line);

    size_t lastLine = 0;
    size_t skippedRows = 0;  ///< Before the last line.
    size_t firstSkippedLine = 0;
    std::uint64_t gapsHash = 0;  ///< Of where rows were skipped, and how many.
    std::string path;
};

/// A skipped row may be a stray one, or stand for a sample that is missing. This throws `std::runtime_error`, with the
/// file and the line, unless the other parts show which it is.
void CheckPairing(std::span<const std::unique_ptr<Corpus>> parts);

}  // namespace CNTK::data
