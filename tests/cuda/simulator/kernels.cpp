// Our own kernels. The real NVRTC compiles their text, and then the host's compiler does, to run them.
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string_view>

#include "cuda/simulator/device.h"

using namespace simulator;

namespace {

// What CUDA C++ has built in. Every kernel then takes a pointer to its parameter.
constexpr std::string_view kPrelude = R"(
#define __global__
#define __grid_constant__ &
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)
#define MATH(name) template <typename T> T name(T x) { return __builtin_##name(x); }
MATH(fabs) MATH(floor) MATH(sqrt) MATH(exp) MATH(expm1) MATH(log) MATH(log1p) MATH(tanh) MATH(sin) MATH(cos) MATH(tan)
MATH(asin) MATH(acos) MATH(atan) MATH(sinh) MATH(cosh) MATH(asinh) MATH(atanh) MATH(erf)
template <typename T> T abs(T x) { return fabs(x); }
template <typename T> T pow(T x, T y) { return __builtin_pow(x, y); }
template <typename T> void atomicAdd(T* sum, T term) { *sum += term; }
struct { unsigned x; } blockIdx, blockDim, threadIdx;
extern "C" void Become(unsigned block, unsigned size, unsigned thread) {
    blockIdx = {block}, blockDim = {size}, threadIdx = {thread};
}
)";

constexpr size_t kMaxParameterBytes = 32764;

thread_local std::string g_lastSource;

void* CompileForHost(const std::string& source) {
    const std::string library =
        std::filesystem::temp_directory_path() / ("cntk-simulator-" + std::to_string(getpid()) + "-" +
                                                  std::to_string(++Device::Instance().counts.compilations) + ".so");
    const std::string command =
        CNTK_HOST_COMPILER
        " -std=c++17 -x c++ -shared -fPIC -Wl,-Bsymbolic -fno-exceptions -fno-builtin -pipe -nostdlib - -lgcc -o '" +
        library + "'";
    FILE* compiler = popen(command.c_str(), "w");
    if (compiler == nullptr) return nullptr;
    std::fputs((std::string(kPrelude) + source).c_str(), compiler);
    void* module = pclose(compiler) == 0 ? dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    std::filesystem::remove(library);
    return module;
}

// Here a kernel could follow a pointer to the host's memory, so its parameter is searched for them. No size is so
// large.
bool PointsToHost(const std::vector<void*>& words) {
    return std::ranges::any_of(words, [](void* word) {
        const auto number = reinterpret_cast<std::intptr_t>(word);
        return number > std::intptr_t{1} << 44 && !Device::Instance().Holds(word, 0);
    });
}

}  // namespace

struct CUfunc_st {
    void (*run)(const void* parameter);
    void (*become)(unsigned block, unsigned blockSize, unsigned thread);
};

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int headerCount,
                               const char* const* headers, const char* const* headerNames) {
    static const auto kReal = reinterpret_cast<decltype(&nvrtcCreateProgram)>(dlsym(RTLD_NEXT, "nvrtcCreateProgram"));
    g_lastSource = source;
    return kReal(program, source, name, headerCount, headers, headerNames);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    if (g_contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (std::string_view(static_cast<const char*>(image), 4) != "\177ELF") return CUDA_ERROR_INVALID_IMAGE;
    if (std::atomic<size_t>& refusals = Device::Instance().counts.loadsToRefuse; refusals > 0) {
        --refusals;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *module = static_cast<CUmodule>(CompileForHost(g_lastSource));
    return *module == nullptr ? CUDA_ERROR_INVALID_SOURCE : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    if (g_contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    return dlclose(module) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    *function = new CUfunc_st{reinterpret_cast<decltype(CUfunc_st::run)>(dlsym(module, name)),
                              reinterpret_cast<decltype(CUfunc_st::become)>(dlsym(module, "Become"))};
    return (*function)->run == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned gridY, unsigned gridZ, unsigned blockSize,
                        unsigned blockY, unsigned blockZ, unsigned /*sharedBytes*/, CUstream stream, void** parameters,
                        void** extra) {
    if (g_contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    const size_t bytes = *static_cast<size_t*>(extra[3]);
    const std::vector<void*> words(static_cast<void**>(extra[1]),
                                   static_cast<void**>(extra[1]) + bytes / sizeof(void*));
    if (blocks == 0 || blockSize > 1024 || gridY * gridZ * blockY * blockZ != 1 || stream != TheOnly<CUstream>() ||
        parameters != nullptr || bytes > kMaxParameterBytes || PointsToHost(words))
        return CUDA_ERROR_INVALID_VALUE;
    // Backwards, in case a kernel relies on the order of its threads.
    Device::Instance().Queue([=] {
        for (unsigned thread = blocks * blockSize; thread-- > 0;) {
            function->become(thread / blockSize, blockSize, thread % blockSize);
            function->run(words.data());
        }
    });
    return CUDA_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)
