#include "cntk/minibatch.h"

#include "cntk/value.h"
#include "core/text.h"

namespace CNTK {

std::wstring MinibatchData::AsString() const {
    return detail::Wide(fmt::format("MinibatchData(data={}, samples={}, seqs={})",
                                    data ? detail::Utf8(data->AsString()) : "none", numberOfSamples,
                                    numberOfSequences));
}

}  // namespace CNTK
