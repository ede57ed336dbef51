// Finds the sequences of a CNTK text file, without parsing their numbers.
#pragma once

#include <functional>

#include "data/corpus/corpus.h"
#include "data/io/row_reader.h"

namespace CNTK::data {

/// How rows make sequences.
struct CtfGrouping {
    bool ignoresIds = false;
    std::string countedStream;  ///< Unless empty, only the rows with this stream count toward a length.
};

/// Whether the file's first row, comments aside, has no id. Throws if there is no such row, or if it is not CNTK text.
bool LacksIds(const DataFile& file);

/// The text is valid during the call. It ends with a newline, or is followed by one.
using SequenceVisitor =
    std::function<void(const SequenceEntry& entry, const TextExtent& extent, std::string_view text)>;

/// Visits each sequence in `extent` that has a length. The extent must begin where a sequence does. Without ids,
/// a key is the row's position among those in the extent that hold data, from 0.
void ScanCtf(const DataFile& file, const TextExtent& extent, const CtfGrouping& grouping, const SequenceVisitor& visit);

}  // namespace CNTK::data
