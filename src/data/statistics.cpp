// The means and deviations of a source's streams.
#include <algorithm>
#include <cmath>

#include "cntk/minibatch_source.h"
#include "core/error.h"
#include "core/platform/floating_point.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK {
namespace {

using Statistics = std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>>;

/// Welford's running moments, which stay accurate when the mean dwarfs the deviation.
class Moments {
public:
    explicit Moments(const NDShape& sample) : m_sample(sample), m_means(sample.TotalSize()), m_squares(m_means) {}

    void Add(const Value& value) {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        const detail::Batch batch = detail::ReadBatch(value, m_sample, 2);
        const std::vector<double> numbers = detail::ToDoubles(*value.Data());
        for (size_t sequence = 0; sequence < batch.lengths.size(); ++sequence)
            for (size_t step = 0; step < batch.lengths[sequence]; ++step)
                AddSample(std::span(numbers).subspan((sequence * batch.steps + step) * m_means.size()));
    }

    bool IsEmpty() const { return m_count == 0; }
    const std::vector<double>& Means() const { return m_means; }

    std::vector<double> InverseDeviations() const {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        constexpr double kLeastVariance = 1e-10;  // Keeps the result finite for an element that never changes.
        std::vector<double> inverses = m_squares;
        for (double& x : inverses) x = 1 / std::sqrt(std::max(x / m_count, kLeastVariance));
        return inverses;
    }

private:
    void AddSample(std::span<const double> sample) {
        ++m_count;
        for (size_t i = 0; i < m_means.size(); ++i) {
            const double before = sample[i] - m_means[i];
            m_means[i] += before / m_count;
            m_squares[i] += before * (sample[i] - m_means[i]);
        }
    }

    NDShape m_sample;
    double m_count = 0;
    std::vector<double> m_means, m_squares;
};

void Store(const std::vector<double>& numbers, const StreamInformation& stream, const DeviceDescriptor& device,
           NDArrayViewPtr& result) {
    if (!result) result = MakeSharedObject<NDArrayView>(stream.m_elementType, stream.m_sampleLayout, device);
    result->CopyFrom(*detail::FromDoubles(numbers, result->GetDataType(), stream.m_sampleLayout, device));
}

void StoreAll(const std::unordered_map<StreamInformation, Moments>& moments, Statistics& statistics,
              const DeviceDescriptor& device) {
    for (const auto& [stream, sums] : moments) {
        if (sums.IsEmpty()) detail::Fail("the source has no data left.");
        Store(sums.Means(), stream, device, statistics.at(stream).first);
        Store(sums.InverseDeviations(), stream, device, statistics.at(stream).second);
    }
}

}  // namespace

// The source and its Values may be of the user's own classes, so they are called outside WithContext.
void ComputeInputPerDimMeansAndInvStdDevs(const MinibatchSourcePtr& source, Statistics& statistics,
                                          const DeviceDescriptor& device) {
    constexpr size_t kElementsAtOnce = size_t{1} << 18;
    static constexpr auto kName = "ComputeInputPerDimMeansAndInvStdDevs";
    const auto named = [](const auto& work) { detail::WithContext(work, [] { return kName; }); };
    if (!source) detail::Reject("{}: the source is null.", kName);
    if (source->IsInfinite()) detail::Reject("{}: the source never ends. Limit it to one sweep.", kName);
    std::unordered_map<StreamInformation, Moments> moments;
    size_t widest = 1;
    for (const auto& wanted : statistics) {
        const StreamInformation& stream = wanted.first;
        if (!source->StreamInfos().contains(stream))
            detail::Reject("{}: the source has no stream {}.", kName, detail::Utf8(stream.AsString()));
        named([&] { moments.emplace(stream, stream.m_sampleLayout); });
        widest = std::max(widest, stream.m_sampleLayout.TotalSize());
    }
    for (;;) {
        const auto& minibatch = source->GetNextMinibatch(kElementsAtOnce / widest + 1, DeviceDescriptor::CPUDevice());
        if (minibatch.empty()) break;
        for (auto& sums : moments) {
            const auto found = minibatch.find(sums.first);
            if (found == minibatch.end() || !found->second.data)
                detail::Throw<std::logic_error>("{}: a minibatch lacks the stream {}.", kName,
                                                detail::Utf8(sums.first.AsString()));
            const Value plain(found->second.data->Data(), found->second.data->Mask());
            named([&] { sums.second.Add(plain); });
        }
    }
    named([&] { StoreAll(moments, statistics, device); });
}

}  // namespace CNTK
