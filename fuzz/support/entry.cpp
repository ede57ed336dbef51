// What libFuzzer calls.
#include "harness.h"

extern "C" int LLVMFuzzerInitialize(int*, char***) {
    CNTK::SetMaxNumCPUThreads(1);
    CNTK::SetTraceLevel(CNTK::TraceLevel::Error);
    CNTK::DeviceDescriptor::TrySetDefaultDevice(CNTK::DeviceDescriptor::CPUDevice());
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t count) {
    CNTK::fuzz::Attempt([&] { CNTK::fuzz::TestOne({bytes, count}); });
    return 0;
}
