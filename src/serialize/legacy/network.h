// Models in the format from before CNTK 2.0, which BrainScript and NDL wrote.
#pragma once

#include <iosfwd>

#include "core/graph_algorithms.h"
#include "serialize/legacy/nodes.h"

namespace CNTK::legacy {

struct Node {
    std::wstring type, name;
    DataType elementType;
    Recipe recipe;
    bool isResult = false;  ///< The file lists it as a criterion, a metric or an output.

    /// For messages, as in `the Times node 'hidden'`.
    std::string Description() const;
};

/// What a file says, before any of it is built.
struct Network {
    std::vector<Node> nodes;
    detail::Edges inputs;
};

/// Whether the stream holds such a model, or else none at all. It reads nothing.
bool BeginsNetwork(std::istream& stream);

Network ReadNetwork(std::istream& stream);

/// A Combine over the network's results, in the order of their names.
FunctionPtr Convert(const Network& network, const DeviceDescriptor& device);

}  // namespace CNTK::legacy
