#include "network/feeding.h"

#include <algorithm>

#include "tensor/array_state.h"

namespace CNTK::network {

using namespace detail;
using ir::Index;

namespace {

void RequireSameSequences(const Job& job, size_t argument) {
    const std::vector<ArgumentPort>& ports = job.network->ports.arguments;
    const size_t leader = ports[argument].leader;
    const Batch &mine = job.feeds[argument].batch, &theirs = job.feeds[leader].batch;
    const auto reject = [&](const std::string& difference) {
        Reject("{} and {} have the same dynamic axes, but their Values {}.", Describe(ports[leader].variable),
               Describe(ports[argument].variable), difference);
    };
    if (mine.lengths.size() != theirs.lengths.size())
        reject(fmt::format("have batches of {} and {}", theirs.lengths.size(), mine.lengths.size()));
    if (ports[argument].layout == ir::kNone) return;
    if (mine.lengths != theirs.lengths) reject("differ in the lengths of their sequences");
    if (mine.starts != theirs.starts) reject("differ in which sequences begin");
}

void RequireNamedSizes(const ArgumentPort& port, const Batch& batch, runtime::Execution& run) {
    const std::vector<std::wstring>& names = FieldsOf(port.variable).dimensionNames;
    for (size_t axis = 0; axis < names.size(); ++axis) {
        const auto size = static_cast<Index>(batch.sample[axis]);
        if (!run.IsBound(port.dims[axis])) run.Bind(port.dims[axis], size);
        if (run.Size(port.dims[axis]) != size)
            Reject("The dimension '{}' is {} in the Value for {}, but {} elsewhere.", Utf8(names[axis]), size,
                   Describe(port.variable), run.Size(port.dims[axis]));
    }
}

void BindSizes(const ArgumentPort& port, const Batch& batch, bool leads, runtime::Execution& run) {
    const size_t rank = batch.sample.Rank();
    for (size_t axis = 0; axis < rank; ++axis) run.Bind(port.dims[axis], static_cast<Index>(batch.sample[axis]));
    if (port.dims.size() > rank) run.Bind(port.dims.back(), std::ssize(batch.lengths));
    if (port.layout == ir::kNone) return;
    run.Bind(port.dims[rank], static_cast<Index>(batch.steps));
    if (leads) run.SetLayout(port.layout, batch.lengths, batch.starts);
}

// Lists the non-zeros of the valid steps, with their columns renumbered to match the packed rows.
void FeedSparse(const Job& job, const ArgumentPort& port, const Feed& feed, runtime::Execution& run) {
    const SparseEntries& entries = feed.data->State().storage->sparse;
    const Batch& batch = feed.batch;
    const size_t columnsPerStep = batch.sample.SubShape(1).TotalSize(), bytes = DataTypeSize(feed.data->GetDataType());
    const auto firstEntry = [&](size_t sequence, size_t column) {
        return entries.perColumn[sequence * batch.steps * columnsPerStep + column];
    };

    Index count = 0;
    for (size_t sequence = 0; sequence < batch.lengths.size(); ++sequence)
        count += firstEntry(sequence, batch.lengths[sequence] * columnsPerStep) - firstEntry(sequence, 0);
    const ir::Program& program = job.network->executable->program;
    run.Bind(program.TypeOf(program.inputs[port.input]).shape[0], count);

    std::byte* weights = run.DraftInput(port.input).data;
    auto *rows = run.DraftInput(port.input + 1).As<Index>(), *columns = run.DraftInput(port.input + 2).As<Index>();
    const ir::SequenceLayout* layout = run.LayoutOrNull(port.layout);
    for (Index sequence = 0; sequence < std::ssize(batch.lengths); ++sequence) {
        for (size_t column = 0; column < batch.lengths[sequence] * columnsPerStep; ++column) {
            const size_t row =
                layout != nullptr ? layout->Row(sequence, static_cast<Index>(column / columnsPerStep)) : sequence;
            const size_t first = firstEntry(sequence, column), size = firstEntry(sequence, column + 1) - first;
            weights = std::copy_n(entries.values.data() + first * bytes, size * bytes, weights);
            rows = std::copy_n(entries.perEntry.data() + first, size, rows);
            columns = std::fill_n(columns, size, row * columnsPerStep + column % columnsPerStep);
        }
    }
}

}  // namespace

void FeedArguments(const Job& job, runtime::Execution& run) {
    const std::vector<ArgumentPort>& ports = job.network->ports.arguments;
    for (size_t i = 0; i < ports.size(); ++i) {
        const ArgumentPort& port = ports[i];
        const ArrayState& data = job.feeds[i].data->State();
        RequireSameSequences(job, i);
        RequireNamedSizes(port, job.feeds[i].batch, run);
        BindSizes(port, job.feeds[i].batch, port.leader == i, run);
        if (data.format != StorageFormat::Dense)
            FeedSparse(job, port, job.feeds[i], run);
        else if (job.network->executable->BackwardReads(port.input))
            run.CopyInput(port.input, data.Resident());
        else
            run.SetInput(port.input, data.Resident());
    }
}

}  // namespace CNTK::network
