#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include "cntk/device.h"
#include "cntk/settings.h"

// With CNTK_TEST_DEVICE=gpu the tests run on GPU 0, and fail if there is none.
int main(int argc, char** argv) try {
    using CNTK::DeviceDescriptor;
    testing::InitGoogleTest(&argc, argv);
    CNTK::SetCheckedMode(true);
    const char* device = std::getenv("CNTK_TEST_DEVICE");
    const bool onGpu = device != nullptr && std::string_view(device) == "gpu";
    DeviceDescriptor::TrySetDefaultDevice(onGpu ? DeviceDescriptor::GPUDevice(0) : DeviceDescriptor::CPUDevice());
    return RUN_ALL_TESTS();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
