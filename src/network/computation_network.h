// A Function's compiled programs.
#pragma once

#include <memory>
#include <vector>

#include "graph/value_map.h"
#include "network/lowering.h"
#include "runtime/executable.h"
#include "tensor/batch.h"

namespace CNTK::network {

/// The program for one request. It never changes, and serves every batch size and sequence length.
struct ComputationNetwork {
    Request request;
    std::vector<Variable> arguments;  ///< What ArgumentsFor gives.
    DeviceDescriptor device;
    Assumptions assumptions;
    Ports ports;
    std::shared_ptr<runtime::Executable> executable;
};

/// An argument's Value, checked against its variable.
struct Feed {
    NDArrayViewPtr data;  ///< Dense or SparseCSC.
    detail::Batch batch;
};

/// A network, and what to feed each of its arguments.
struct Job {
    std::shared_ptr<const ComputationNetwork> network;
    std::vector<Feed> feeds;
};

/// Checks the arguments, and compiles unless the Function still has a network for such a request.
Job PrepareJob(const Function& function, const Request& request, const ValueMap& given, const DeviceDescriptor& device);

}  // namespace CNTK::network
