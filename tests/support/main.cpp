#include <gtest/gtest.h>

#include "cntk/settings.h"

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    CNTK::SetCheckedMode(true);
    return RUN_ALL_TESTS();
}
