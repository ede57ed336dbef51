#include "cntk/minibatch.h"

#include "cntk/value.h"
#include "core/text.h"

namespace CNTK {

std::wstring StreamInformation::AsString() const { return m_name + L"(" + m_sampleLayout.AsString() + L")"; }

bool operator==(const StreamInformation& left, const StreamInformation& right) {
    return left.m_id == right.m_id && left.m_name == right.m_name && left.m_storageFormat == right.m_storageFormat &&
           left.m_elementType == right.m_elementType && left.m_sampleLayout == right.m_sampleLayout;
}

std::wstring MinibatchData::AsString() const {
    return detail::Wide(fmt::format("MinibatchData(data={}, samples={}, seqs={})",
                                    data ? detail::Utf8(data->AsString()) : "none", numberOfSamples,
                                    numberOfSequences));
}

}  // namespace CNTK
