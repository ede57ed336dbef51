// What generation carries from one call to the next, beside the steps of PastValues.
#pragma once

#include <unordered_map>
#include <vector>

#include "backend/cpu/attention.h"
#include "cntk/axis.h"
#include "ir/attention.h"

namespace CNTK::ops {

class LowerContext;

/// It belongs to one Generator, whose programs point to it.
struct Decoding {
    Axis axis;                       ///< Of the tokens.
    std::vector<ir::Index> lengths;  ///< How many steps each stream had before this call.
    std::unordered_map<const Function*, backend::cpu::KeyValueCache> caches;
};

/// Causal attention along that axis, which appends to the node's cache and reads it. The bias has all steps so far.
ir::Value AttendToCache(const LowerContext& op, const ir::Attention& attention);

/// For each row, its step counted from the start of its stream.
ir::Value DecodedSteps(const LowerContext& op, const ir::Value& layout);

/// The last step of each sequence. A final product, as for a vocabulary, is computed only for those.
ir::Value LastSteps(const ir::Value& x, const ir::Value& layout);

}  // namespace CNTK::ops
