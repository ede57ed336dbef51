#include "data/speech/mlf.h"

#include "core/error.h"

namespace CNTK::data {

void Alignment::Append(Segment segment, size_t classes) {
    if (segment.label >= classes) detail::Fail("the class {} is not below the dimension, {}.", segment.label, classes);
    if (segment.frames > kMaxFrames - frames) detail::Fail("the utterance has more than {} frames.", kMaxFrames);
    if (segment.frames > 0) segments.push_back(segment);
    frames += segment.frames;
}

std::string LocateAlignment(const std::string& path, const TextExtent& extent) {
    return extent.line > 0 ? LocateLine(path, extent.line) : fmt::format("'{}', byte {}", path, extent.begin);
}

}  // namespace CNTK::data
