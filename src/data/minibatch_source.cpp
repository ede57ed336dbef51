// What all minibatch sources share.
#include "cntk/minibatch_source.h"

#include <algorithm>
#include <cstdint>

#include "cntk/variable.h"
#include "core/error.h"

namespace CNTK {
namespace {

using Minibatch = std::unordered_map<StreamInformation, MinibatchData>;

template <typename Matches>
const StreamInformation& OnlyStream(const std::unordered_set<StreamInformation>& streams, const std::wstring& wanted,
                                    const Matches& matches) {
    const auto count = std::ranges::count_if(streams, matches);
    if (count == 1) return *std::ranges::find_if(streams, matches);
    std::wstring offered;
    for (const StreamInformation& stream : streams) offered += (offered.empty() ? L"" : L", ") + stream.AsString();
    detail::Fail("StreamInfo: {} streams match {}. The source has {}.", count, detail::Utf8(wanted),
                 detail::Utf8(offered));
}

}  // namespace

const size_t MinibatchSource::InfinitelyRepeat = SIZE_MAX;
const size_t MinibatchSource::FullDataSweep = SIZE_MAX - 1;
const size_t MinibatchSource::DefaultRandomizationWindowInChunks = 128;

const StreamInformation& MinibatchSource::StreamInfo(const std::wstring& name) {
    return OnlyStream(StreamInfos(), L"the name '" + name + L"'",
                      [&](const StreamInformation& stream) { return stream.m_name == name; });
}

const StreamInformation& MinibatchSource::StreamInfo(const Variable& variable) {
    return OnlyStream(StreamInfos(), variable.AsString(), [&](const StreamInformation& stream) {
        return stream.m_sampleLayout == variable.Shape() && stream.m_elementType == variable.GetDataType() &&
               IsSparseStorageFormat(stream.m_storageFormat) == variable.IsSparse();
    });
}

const Minibatch& MinibatchSource::GetNextMinibatch(size_t samples, const DeviceDescriptor& device) {
    return GetNextMinibatch(0, samples, device);
}

const Minibatch& MinibatchSource::GetNextMinibatch(size_t sequences, size_t samples, const DeviceDescriptor& device) {
    return GetNextMinibatch(sequences, samples, 1, 0, device);
}

Dictionary MinibatchSource::GetCheckpointState() const { return {}; }

void MinibatchSource::RestoreFromCheckpoint(const Dictionary& /*checkpoint*/) {}

bool MinibatchSource::IsInfinite() { return false; }

}  // namespace CNTK
