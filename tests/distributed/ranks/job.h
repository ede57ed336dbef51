// Every rank runs every test. `Workers` tests suit any number of ranks.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

using Arrays = std::vector<NDArrayViewPtr>;

inline size_t Rank() { return MPICommunicator()->CurrentWorker().m_globalRank; }
inline size_t Ranks() { return MPICommunicator()->Workers().size(); }
inline DistributedCommunicator::WorkerSet Everyone() { return MPICommunicator()->Workers(); }

}  // namespace CNTK::test
