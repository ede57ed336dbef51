// Lets a kernel keep what it has worked out from its sizes, which seldom change from one run to the next.
#pragma once

#include <algorithm>
#include <vector>

#include "backend/backend.h"

namespace CNTK::backend::cpu {

class LaunchSizes {
public:
    /// Calls `update`, unless the last one that returned was for the same sizes.
    template <typename Update>
    void IfChanged(const Launch& launch, const Update& update) {
        m_latest.assign(launch.sizes.begin(), launch.sizes.end());
        for (const std::span<const ir::Tensor> tensors : {launch.operands, launch.results})
            for (const ir::Tensor& tensor : tensors) std::ranges::copy(tensor.Sizes(), std::back_inserter(m_latest));
        if (m_latest == m_known) return;
        m_known.clear();
        update();
        m_known = m_latest;
    }

private:
    std::vector<ir::Index> m_known, m_latest;
};

}  // namespace CNTK::backend::cpu
