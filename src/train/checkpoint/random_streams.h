// Where a graph's random operators stand.
#pragma once

#include "cntk/function.h"

namespace CNTK::train {

/// Each operator's seed and offset, under its uid.
Dictionary RandomStreamsOf(const Function& graph);

/// The streams may be those of another graph that was built the same way.
void RestoreRandomStreams(const Function& graph, const Dictionary& streams);

}  // namespace CNTK::train
