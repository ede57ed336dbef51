// Master label files, which give the class of each frame of each utterance.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "data/corpus/diagnostics.h"
#include "data/io/row_reader.h"

namespace CNTK::data {

/// One utterance's labels.
struct Alignment {
    /// Consecutive frames of one class.
    struct Segment {
        size_t label, frames;
    };

    /// A few bytes can announce any number of frames, and each takes memory.
    static constexpr size_t kMaxFrames = size_t{1} << 22;

    /// Throws `std::runtime_error` unless the label is below `classes`, and the frames stay within the limit.
    void Append(Segment segment, size_t classes);

    std::string name;
    TextExtent extent;  ///< A binary file has no lines, and gives 0.
    std::vector<Segment> segments = {};
    size_t frames = 0;
};

/// By its line or, in a binary file, its first byte.
std::string LocateAlignment(const std::string& path, const TextExtent& extent);

class MlfFormat {
public:
    using Visitor = std::function<void(Alignment&)>;

    virtual ~MlfFormat() = default;
    /// Where the utterances lie. Throws `std::runtime_error` if the file is in another format.
    virtual TextExtent Body(const DataFile& file) const = 0;
    /// Visits the utterances in the extent, but for those whose errors are tolerated.
    virtual void Scan(const DataFile& file, const TextExtent& extent, Diagnostics& diagnostics,
                      const Visitor& visit) const = 0;
};

/// Without the path of a state list, the rows give their classes as numbers.
std::unique_ptr<MlfFormat> TextMlf(const std::string& stateList, size_t classes);
std::unique_ptr<MlfFormat> BinaryMlf(size_t classes);

}  // namespace CNTK::data
