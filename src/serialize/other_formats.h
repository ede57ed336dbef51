// Telling what a file is, once it has turned out not to be what was asked for.
#pragma once

#include <functional>
#include <iosfwd>

namespace CNTK::detail {

/// Runs `read`, which says whether it found anything in the stream. If it found nothing or throws, and the stream can
/// seek and is in a well-known format of another kind, the error names that format.
void ReadOrNameFormat(std::istream& stream, const std::function<bool()>& read);

}  // namespace CNTK::detail
