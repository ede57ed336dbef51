// The calls of NVRTC.
#include <array>

#include "backend/cuda/driver/context.h"

namespace CNTK::backend::cuda {
namespace {

std::string Fetch(nvrtcProgram program, decltype(nvrtcGetCUBINSize) getSize, decltype(nvrtcGetCUBIN) get) {
    size_t size = 0;
    Check(getSize(program, &size));
    std::string bytes(size, '\0');
    Check(get(program, bytes.data()));
    return bytes;
}

}  // namespace

std::string CompileToCubin(const std::string& source, int capability) {
    nvrtcProgram program = nullptr;
    Check(nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);

    const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
    // No fused multiply-add: a comparison must see the same numbers whether or not it was fused with its operands.
    const std::array options = {architecture.c_str(), "--std=c++17", "--device-as-default-execution-space",
                                "--fmad=false"};
    if (const nvrtcResult status = nvrtcCompileProgram(program, options.size(), options.data());
        status != NVRTC_SUCCESS)
        throw std::runtime_error(fmt::format("NVRTC reports {}: {}", Explain(status),
                                             Fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()));
    return Fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

}  // namespace CNTK::backend::cuda
