#include "network/computation_network.h"

#include <algorithm>
#include <list>

#include "graph/inference.h"
#include "tensor/array_state.h"

namespace CNTK::network {

using namespace detail;

namespace {

struct KnownRequest {
    Request request;
    std::vector<Variable> arguments;
    std::vector<std::shared_ptr<const ComputationNetwork>> networks;
};

// What FunctionState::networks points to.
struct Cache {
    std::recursive_mutex mutex;
    std::list<KnownRequest> requests;
    ops::Memories memories;
};

Cache& CacheOf(const Function& function) {
    FunctionState& state = function.State();
    const std::scoped_lock lock(state.mutex);
    if (!state.networks) state.networks = std::make_shared<Cache>();
    return *static_cast<Cache*>(state.networks.get());
}

// A reader knows only how many numbers a sample has, and delivers them along one axis.
bool IsFlattened(const NDShape& given, const NDShape& sample) {
    if (given.Rank() != 3 || sample.HasUnboundDimension() || given[0] != sample.TotalSize()) return false;
    return sample.Rank() == 0 || sample.Rank() > 3 || given.SubShape(0, sample.Rank()) != sample;
}

Feed ReadFeed(const Variable& argument, const CNTK::Value& value) {
    if (value.GetDataType() != argument.GetDataType())
        Reject("it holds {}, not {}.", value.GetDataType(), argument.GetDataType());
    if (argument.IsSparse() && !value.IsSparse()) Reject("it is dense, but the input is sparse.");
    const bool isFlattened = IsFlattened(value.Shape(), argument.Shape());
    Batch batch =
        ReadBatch(value, isFlattened ? NDShape{value.Shape()[0]} : argument.Shape(), argument.DynamicAxes().size());
    if (isFlattened) batch.sample = argument.Shape();

    const bool staysSparse =
        value.IsSparse() && !isFlattened && !argument.NeedsGradient() && argument.Shape().Rank() > 0;
    const StorageFormat format = staysSparse ? StorageFormat::SparseCSC : StorageFormat::Dense;
    return {value.GetStorageFormat() == format ? value.Data() : InFormat(*value.Data(), format), std::move(batch)};
}

std::vector<Feed> ReadFeeds(const Function& function, const std::vector<Variable>& arguments, const ValueMap& values) {
    std::vector<Feed> feeds;
    feeds.reserve(arguments.size());
    for (const Variable& argument : arguments) {
        const auto found = values.find(argument);
        if (found == values.end() || !found->second)
            Reject("{}: no Value was given for its argument {}.", Describe(function), Describe(argument));
        feeds.push_back(WithContext([&] { return ReadFeed(argument, *found->second); },
                                    [&] { return "The Value for " + Describe(argument); }));
    }
    return feeds;
}

Assumptions AssumptionsOf(const std::vector<Feed>& feeds) {
    Assumptions assumptions;
    for (const Feed& feed : feeds) {
        assumptions.isSparse.push_back(feed.data->IsSparse());
        const std::vector<bool>& starts = feed.batch.starts;
        assumptions.mayContinue |= std::find(starts.begin(), starts.end(), false) != starts.end();
    }
    return assumptions;
}

// An input's inferred dimensions are fixed for good by the first data that it is given.
void SettleInputs(const std::vector<Variable>& arguments, const std::vector<Feed>& feeds) {
    for (size_t i = 0; i < arguments.size(); ++i) {
        NDShape& shape = FieldsOf(arguments[i]).shape;
        for (size_t axis = 0; axis < shape.Rank(); ++axis)
            if (shape[axis] == NDShape::InferredDimension) shape[axis] = feeds[i].batch.sample[axis];
    }
}

std::shared_ptr<const ComputationNetwork> Compile(const Function& function, const Request& request,
                                                  Assumptions assumptions, const DeviceDescriptor& device) {
    InferGraph(function);
    ir::Program program;
    Ports ports = Lower(function, request, assumptions, CacheOf(function).memories, program);
    std::vector<ir::ValueId> steadyInputs;
    for (const StoredPort& port : ports.stored)
        if (!port.isUpdated) steadyInputs.push_back(program.inputs[port.input]);
    auto executable = std::make_shared<runtime::Executable>(std::move(program), device, std::move(steadyInputs));
    return std::make_shared<ComputationNetwork>(
        ComputationNetwork{device, std::move(assumptions), std::move(ports), std::move(executable)});
}

}  // namespace

Job PrepareJob(const Function& function, const Request& request, const ValueMap& arguments,
               const DeviceDescriptor& device) {
    Cache& cache = CacheOf(function);
    const std::scoped_lock lock(cache.mutex);
    auto known = std::ranges::find(cache.requests, request, &KnownRequest::request);
    if (known == cache.requests.end()) known = cache.requests.insert(known, {request, ArgumentsFor(function, request)});

    std::vector<Feed> feeds = ReadFeeds(function, known->arguments, arguments);
    Assumptions assumptions = AssumptionsOf(feeds);
    for (const std::shared_ptr<const ComputationNetwork>& network : known->networks)
        if (network->device == device && network->assumptions == assumptions) return {network, std::move(feeds)};

    const std::scoped_lock compiling(g_compileMutex);
    SettleInputs(known->arguments, feeds);
    known->networks.push_back(Compile(function, request, std::move(assumptions), device));
    return {known->networks.back(), std::move(feeds)};
}

ops::Memories& MemoriesOf(const Function& function) { return CacheOf(function).memories; }

}  // namespace CNTK::network
