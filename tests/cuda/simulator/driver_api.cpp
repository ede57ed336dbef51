// CUDA's devices, contexts, memory and stream. There are two devices, which share everything.
#include <cuda.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "cuda/simulator/device.h"

using namespace simulator;

namespace {

std::mutex g_pinnedMutex;
std::vector<std::vector<std::byte>> g_pinned;

std::byte* Pointer(CUdeviceptr address) { return std::bit_cast<std::byte*>(address); }
bool Holds(CUdeviceptr address, size_t bytes) { return Device::Instance().Holds(Pointer(address), bytes); }

bool IsPinned(const void* data, size_t bytes) {
    const auto* first = static_cast<const std::byte*>(data);
    const std::scoped_lock lock(g_pinnedMutex);
    return std::ranges::any_of(g_pinned, [&](const std::vector<std::byte>& block) {
        return first >= block.data() && first + bytes <= block.data() + block.size();
    });
}

template <typename T>
CUresult Answer(T* place, std::type_identity_t<T> value) {
    *place = value;
    return CUDA_SUCCESS;
}

CUresult QueueIf(bool isValid, CUstream stream, std::function<void()> work) {
    if (g_contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (!isValid || stream != TheOnly<CUstream>()) return CUDA_ERROR_INVALID_VALUE;
    Device::Instance().Queue(std::move(work));
    return CUDA_SUCCESS;
}

}  // namespace

struct CUevent_st {
    size_t queuedBefore = 0;
};

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return Answer(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return Answer(count, 2); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return Answer(device, ordinal); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) { return Answer(bytes, Device::kMemoryBytes); }

// NVRTC asks any driver for its private functions, to reach its cache.
CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
    *table = nullptr;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
    return Answer(text, error == CUDA_ERROR_INVALID_CONTEXT ? "no context is current" : "the simulator refuses a call");
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
    std::snprintf(name, size, "Simulated GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return Answer(value, 9);
    return Answer(value, attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 1 : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
    return Answer(context, TheOnly<CUcontext>());
}
CUresult cuCtxPushCurrent(CUcontext /*context*/) { return Answer(&g_contextDepth, g_contextDepth + 1); }
CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return Answer(&g_contextDepth, g_contextDepth - 1); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    if (g_contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    *address = std::bit_cast<CUdeviceptr>(Device::Instance().Allocate(bytes));
    return *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    return Device::Instance().Free(Pointer(address)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocHost(void** data, size_t bytes) {
    const std::scoped_lock lock(g_pinnedMutex);
    return Answer(data, g_pinned.emplace_back(bytes).data());
}

// The source is read late, as a real device may read it, and must be pinned, or a real call could block.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return QueueIf(Holds(to, bytes) && IsPinned(from, bytes), stream, [=] { std::memcpy(Pointer(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return QueueIf(Holds(from, bytes) && !Device::Instance().Holds(to, 1), stream,
                   [=] { std::memcpy(to, Pointer(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    const bool apart = to + bytes <= from || from + bytes <= to;
    return QueueIf(Holds(to, bytes) && Holds(from, bytes) && apart, stream,
                   [=] { std::memcpy(Pointer(to), Pointer(from), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    return QueueIf(Holds(to, bytes), stream, [=] { std::memset(Pointer(to), value, bytes); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return Answer(stream, TheOnly<CUstream>()); }

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return Answer(event, new CUevent_st); }

CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
    return Answer(&event->queuedBefore, Device::Instance().Queue([] {}));
}

CUresult cuEventSynchronize(CUevent event) {
    Device::Instance().RunUntil(event->queuedBefore);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    CUevent_st end;
    cuEventRecord(&end, stream);
    return cuEventSynchronize(&end);
}
// NOLINTEND(readability-identifier-naming)
