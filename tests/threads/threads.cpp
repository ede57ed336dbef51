#include "threads/threads.h"

namespace CNTK::test {

INSTANTIATE_TEST_SUITE_P(Limit, Threads, testing::Values(1, 4), testing::PrintToStringParamName());

}  // namespace CNTK::test
