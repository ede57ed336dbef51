#include <gtest/gtest.h>

#include "CNTKLibrary.h"

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    CNTK::SetCheckedMode(true);
    const int status = RUN_ALL_TESTS();
    CNTK::DistributedCommunicator::Finalize();
    return status;
}
