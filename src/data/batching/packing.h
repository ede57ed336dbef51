// Copies drawn sequences into Values.
#pragma once

#include "data/batching/timeline.h"

namespace CNTK::data {

/// One stream of the sequences, padded with zeros to [sample x steps x sequences]. The Value owns its memory.
MinibatchData Pack(const Draw& draw, const StreamInformation& stream, const DeviceDescriptor& device);

}  // namespace CNTK::data
