// The calls of CUDA's driver API.
#include <array>
#include <bit>

#include "backend/cuda/driver/context.h"

namespace CNTK::backend::cuda {
namespace {

constexpr unsigned kThreadsPerBlock = 128;

CUdeviceptr OnDevice(const std::byte* data) { return std::bit_cast<CUdeviceptr>(data); }

CUdevice DeviceNumbered(unsigned id) {
    CUdevice device = 0;
    Check(cuDeviceGet(&device, static_cast<int>(id)));
    return device;
}

GPUProperties PropertiesOf(unsigned id) {
    const CUdevice device = DeviceNumbered(id);
    const auto attribute = [&](CUdevice_attribute which) {
        int value = 0;
        Check(cuDeviceGetAttribute(&value, which, device));
        return value;
    };
    const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    // CUDA does not tell. Turing and the A100 have 64 float units to a multiprocessor, and all since have 128.
    const int coresEach = major * 10 + minor <= 80 ? 64 : 128;
    std::array<char, 256> name{};
    Check(cuDeviceGetName(name.data(), name.size() - 1, device));
    size_t memory = 0;
    Check(cuDeviceTotalMem(&memory, device));
    return {id, major, minor, coresEach * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), name.data(), memory};
}

std::vector<GPUProperties> List() {
    Check(cuInit(0));
    int version = 0, count = 0;
    Check(cuDriverGetVersion(&version));
    if (version / 1000 < CUDA_VERSION / 1000)
        throw std::runtime_error(
            fmt::format("the driver is for CUDA {}, but CUDA {} is needed", version / 1000, CUDA_VERSION / 1000));
    Check(cuDeviceGetCount(&count));
    std::vector<GPUProperties> gpus(count);
    for (unsigned id = 0; id < gpus.size(); ++id) gpus[id] = PropertiesOf(id);
    return gpus;
}

class CudaDriver final : public Driver {
public:
    explicit CudaDriver(unsigned id) : m_properties(PropertiesOf(id)) {
        Check(cuDevicePrimaryCtxRetain(&m_context.context, DeviceNumbered(id)));
        // This kind of stream keeps its order with the default one, where the user's cudaMemcpy of a DataBuffer runs.
        Check(InContext(cuStreamCreate, &m_context.stream, CU_STREAM_DEFAULT));
    }

    std::byte* Allocate(size_t bytes) override {
        CUdeviceptr data = 0;
        const CUresult status = InContext(cuMemAlloc, &data, bytes);
        if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
        Check(status);
        return std::bit_cast<std::byte*>(data);
    }
    void Free(std::byte* data) override { Check(InContext(cuMemFree, OnDevice(data))); }
    std::byte* AllocatePinned(size_t bytes) override {
        void* data = nullptr;
        Check(InContext(cuMemAllocHost, &data, bytes));
        return static_cast<std::byte*>(data);
    }

    void CopyToDevice(std::byte* to, const std::byte* pinned, size_t bytes) override {
        Check(InContext(cuMemcpyHtoDAsync, OnDevice(to), pinned, bytes, m_context.stream));
    }
    void CopyToHost(std::byte* to, const std::byte* from, size_t bytes) override {
        Check(InContext(cuMemcpyDtoHAsync, to, OnDevice(from), bytes, m_context.stream));
    }
    void CopyWithin(std::byte* to, const std::byte* from, size_t bytes) override {
        Check(InContext(cuMemcpyDtoDAsync, OnDevice(to), OnDevice(from), bytes, m_context.stream));
    }
    void Clear(std::byte* data, size_t bytes) override {
        Check(InContext(cuMemsetD8Async, OnDevice(data), 0, bytes, m_context.stream));
    }

    void Synchronize() override { Check(InContext(cuStreamSynchronize, m_context.stream)); }
    Event NewEvent() override {
        CUevent event = nullptr;
        Check(InContext(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
        return event;
    }
    void Record(Event event) override {
        Check(InContext(cuEventRecord, static_cast<CUevent>(event), m_context.stream));
    }
    void Wait(Event event) override { Check(InContext(cuEventSynchronize, static_cast<CUevent>(event))); }

    std::unique_ptr<Binary> Build(const std::string& source) override {
        return std::make_unique<LoadedBinary>(
            *this, CompileToCubin(source, m_properties.versionMajor * 10 + m_properties.versionMinor));
    }

    void Launch(Function kernel, ir::Index threads, std::span<const std::byte> parameter) override {
        const auto blocks = static_cast<unsigned>((threads + kThreadsPerBlock - 1) / kThreadsPerBlock);
        size_t bytes = parameter.size();
        std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, const_cast<std::byte*>(parameter.data()),
                                      CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
        Check(InContext(cuLaunchKernel, static_cast<CUfunction>(kernel), blocks, 1, 1, kThreadsPerBlock, 1, 1, 0,
                        m_context.stream, nullptr, extra.data()));
    }

    void Multiply(const Product& product) override { MultiplyWithBlas(m_context, product); }
    std::unique_ptr<ConvolutionPlan> Plan(const ConvolutionShape& shape) override {
        return PlanWithDnn(m_context, shape);
    }

private:
    class LoadedBinary final : public Binary {
    public:
        LoadedBinary(CudaDriver& driver, const std::string& cubin) : m_driver(driver) {
            Check(driver.InContext(cuModuleLoadData, &m_module, cubin.data()));
        }
        // If any of this fails, the GPU is lost, and the next call says so.
        ~LoadedBinary() override {
            CUcontext context = m_driver.m_context.context;
            if (cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
            if (cuStreamSynchronize(m_driver.m_context.stream) == CUDA_SUCCESS) cuModuleUnload(m_module);
            cuCtxPopCurrent(&context);
        }

        Function Find(const std::string& name) const override {
            CUfunction function = nullptr;
            Check(m_driver.InContext(cuModuleGetFunction, &function, m_module, name.c_str()));
            return function;
        }

    private:
        CudaDriver& m_driver;
        CUmodule m_module = nullptr;
    };

    // The caller checks the status, so that a message gives the line of the call that failed.
    template <typename... Parameters>
    [[nodiscard]] CUresult InContext(CUresult (*function)(Parameters...),
                                     std::type_identity_t<Parameters>... arguments) {
        const Current current(m_context);
        return function(arguments...);
    }

    GPUProperties m_properties;
    Context m_context;
};

std::unique_ptr<Driver> Open(unsigned id) { return std::make_unique<CudaDriver>(id); }

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module* CntkCudaModule() {
    static const Module kModule = {List, Open};
    return &kModule;
}

}  // namespace CNTK::backend::cuda
