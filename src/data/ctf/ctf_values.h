// Parses the numbers of one sample of CNTK text.
#pragma once

#include <optional>

#include "data/corpus/column_chunk.h"
#include "data/ctf/ctf_syntax.h"

namespace CNTK::data {

/// Adds the sample at `next` to the column, and moves to the bar or control character after it, which is not beyond
/// `end`. If the sample is bad, this returns what is wrong, and changes nothing.
std::optional<std::string> ParseSample(const char*& next, const char* end, const CtfStream& stream, Column& column);

}  // namespace CNTK::data
