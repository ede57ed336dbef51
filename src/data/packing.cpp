#include "data/packing.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK::data {
namespace {

/// Calls `visit(samples, begin, end)` with the entries of every step in storage order. Padding has none.
template <typename Visit>
void ForEachStep(const Draw& draw, size_t stream, size_t steps, const Visit& visit) {
    for (const Sequence& sequence : draw.sequences) {
        const Samples& samples = sequence[stream];
        for (size_t step = 0; step < samples.Count(); ++step)
            visit(samples, samples.starts[step], samples.starts[step + 1]);
        for (size_t step = samples.Count(); step < steps; ++step) visit(samples, 0, 0);
    }
}

NDArrayViewPtr PackDense(const Draw& draw, const StreamInformation& stream, const NDShape& shape, size_t steps) {
    const size_t width = DataTypeSize(stream.m_elementType), sampleBytes = stream.m_sampleLayout.TotalSize() * width;
    NDArrayViewPtr array = detail::UninitializedArray(stream.m_elementType, shape, DeviceDescriptor::CPUDevice());
    std::byte* next = array->State().WritableDense();
    ForEachStep(draw, stream.m_id, steps, [&](const Samples& samples, size_t begin, size_t end) {
        std::byte* const padding = std::copy(samples.values + begin * width, samples.values + end * width, next);
        next += sampleBytes;
        std::fill(padding, next, std::byte{0});
    });
    return array;
}

NDArrayViewPtr PackSparse(const Draw& draw, const StreamInformation& stream, const NDShape& shape, size_t steps) {
    constexpr size_t kMaxEntries = std::numeric_limits<SparseIndexType>::max();
    const size_t width = DataTypeSize(stream.m_elementType);
    detail::SparseEntries entries{.perColumn = {0}};
    ForEachStep(draw, stream.m_id, steps, [&](const Samples& samples, size_t begin, size_t end) {
        if (entries.perEntry.size() + (end - begin) > kMaxEntries)
            detail::Reject("The minibatch of '{}' has more than {} non-zeros.", detail::Utf8(stream.m_name),
                           kMaxEntries);
        entries.values.insert(entries.values.end(), samples.values + begin * width, samples.values + end * width);
        entries.perEntry.insert(entries.perEntry.end(), samples.rows + begin, samples.rows + end);
        entries.perColumn.push_back(static_cast<SparseIndexType>(entries.perEntry.size()));
    });
    return detail::SparseArray(stream.m_elementType, StorageFormat::SparseCSC, shape, std::move(entries),
                               DeviceDescriptor::CPUDevice());
}

}  // namespace

MinibatchData Pack(const Draw& draw, const StreamInformation& stream, const DeviceDescriptor& device) {
    std::vector<size_t> lengths;
    lengths.reserve(draw.sequences.size());
    for (const Sequence& sequence : draw.sequences) lengths.push_back(sequence[stream.m_id].Count());
    const size_t steps = std::ranges::max(lengths);
    const NDShape shape = stream.m_sampleLayout.AppendShape({steps, lengths.size()});

    const NDArrayViewPtr array = IsSparseStorageFormat(stream.m_storageFormat) ? PackSparse(draw, stream, shape, steps)
                                                                               : PackDense(draw, stream, shape, steps);
    array->ChangeDevice(device);
    return {MakeSharedObject<Value>(array, detail::MaskFor(lengths, draw.starts, steps)),
            lengths.size() - std::ranges::count(lengths, 0), std::reduce(lengths.begin(), lengths.end()),
            draw.endsSweep};
}

}  // namespace CNTK::data
