// How a padded Value divides into sequences.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cntk/value.h"

namespace CNTK::detail {

/// The sequences of a Value shaped [sample x steps x sequences].
struct Batch {
    NDShape sample;
    size_t steps = 1;  ///< With padding.
    std::vector<size_t> lengths;
    std::vector<bool> starts;
};

/// Reads a Value as samples that fit `sample`, whose unbound dimensions fit any size, along `dynamicAxes` axes.
/// Throws `std::invalid_argument` with the reason, which the caller puts in its context.
Batch ReadBatch(const Value& value, const NDShape& sample, size_t dynamicAxes);

/// The mask for sequences padded to `steps`, or null if they all fill it and begin here.
NDMaskPtr MaskFor(const std::vector<size_t>& lengths, const std::vector<bool>& starts, size_t steps);

}  // namespace CNTK::detail
