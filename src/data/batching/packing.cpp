#include "data/batching/packing.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/error.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK::data {
namespace {

/// The timeline ends a minibatch where the shape changes, but the lanes of truncation cannot wait for each other.
const NDShape& SampleShape(const Draw& draw, const StreamInformation& stream) {
    const NDShape* common = nullptr;
    for (const Sequence& sequence : draw.sequences) {
        const NDShape* const shape = sequence[stream.m_id].shape;
        if (common && shape && *shape != *common)
            detail::Fail("The stream '{}' has samples of the shapes {} and {}, but truncation needs one shape.",
                         detail::Utf8(stream.m_name), *common, *shape);
        if (shape) common = shape;
    }
    return common ? *common : stream.m_sampleLayout;
}

NDArrayViewPtr PackDense(const Draw& draw, const StreamInformation& stream, const NDShape& shape, size_t steps) {
    const size_t width = DataTypeSize(stream.m_elementType);
    const size_t sampleBytes = shape.TotalSize() / (steps * draw.sequences.size()) * width;
    NDArrayViewPtr array = detail::UninitializedArray(stream.m_elementType, shape, DeviceDescriptor::CPUDevice());
    std::byte* next = array->State().WritableDense();
    for (const Sequence& sequence : draw.sequences) {
        const Samples& samples = sequence[stream.m_id];
        const auto start = [&](size_t step) { return samples.values + samples.starts[step] * width; };
        const auto end = [&](size_t step) { return start(step + 1) + samples.overlap * width; };
        for (size_t step = 0; step < steps; ++step, next += sampleBytes) {
            std::byte* const padding = step < samples.Count() ? std::copy(start(step), end(step), next) : next;
            std::fill(padding, next + sampleBytes, std::byte{0});
        }
    }
    return array;
}

NDArrayViewPtr PackSparse(const Draw& draw, const StreamInformation& stream, const NDShape& shape, size_t steps) {
    constexpr size_t kMaxEntries = std::numeric_limits<SparseIndexType>::max();
    const size_t width = DataTypeSize(stream.m_elementType);
    detail::SparseEntries entries{.perColumn = std::vector<SparseIndexType>(steps * draw.sequences.size() + 1)};
    auto columnEnd = entries.perColumn.begin() + 1;
    for (const Sequence& sequence : draw.sequences) {
        const Samples& samples = sequence[stream.m_id];
        const size_t count = samples.Count(), before = entries.perEntry.size();
        const size_t begin = count > 0 ? samples.starts.front() : 0, end = count > 0 ? samples.starts.back() : 0;
        if (before + (end - begin) > kMaxEntries)
            detail::Reject("The minibatch of '{}' has more than {} non-zeros.", detail::Utf8(stream.m_name),
                           kMaxEntries);
        entries.values.insert(entries.values.end(), samples.values + begin * width, samples.values + end * width);
        entries.perEntry.insert(entries.perEntry.end(), samples.rows + begin, samples.rows + end);
        for (size_t step = 0; step < steps; ++step)
            *columnEnd++ =
                static_cast<SparseIndexType>(before + (step < count ? samples.starts[step + 1] : end) - begin);
    }
    return detail::SparseArray(stream.m_elementType, StorageFormat::SparseCSC, shape, std::move(entries),
                               DeviceDescriptor::CPUDevice());
}

}  // namespace

MinibatchData Pack(const Draw& draw, const StreamInformation& stream, const DeviceDescriptor& device) {
    std::vector<size_t> lengths;
    lengths.reserve(draw.sequences.size());
    for (const Sequence& sequence : draw.sequences) lengths.push_back(sequence[stream.m_id].Count());
    const size_t steps = std::max<size_t>(1, std::ranges::max(lengths));
    const NDShape shape = SampleShape(draw, stream).AppendShape({steps, lengths.size()});

    const NDArrayViewPtr array = IsSparseStorageFormat(stream.m_storageFormat) ? PackSparse(draw, stream, shape, steps)
                                                                               : PackDense(draw, stream, shape, steps);
    array->ChangeDevice(device);
    return {MakeSharedObject<Value>(array, detail::MaskFor(lengths, draw.starts, steps)),
            lengths.size() - std::ranges::count(lengths, 0), std::reduce(lengths.begin(), lengths.end()),
            draw.endsSweep};
}

}  // namespace CNTK::data
