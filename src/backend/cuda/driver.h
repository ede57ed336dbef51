// Every call into CUDA, cuBLAS, cuDNN and NVRTC passes through here. Only the module in driver/ needs their headers and
// libraries. A call that fails throws `std::runtime_error`.
#pragma once

#include <compare>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cntk/device.h"
#include "ir/operations.h"

namespace CNTK::backend::cuda {

/// c = a b, or c += a b, for each item of a batch. Matrices are column-major, and c is dense.
struct Product {
    struct Factor {
        const void* data;
        bool transposed;
        int leading;  ///< The distance between columns as they are stored.
        ir::Index batchStride;
    };

    bool isDouble, allowsTf32, accumulates;
    int m, n, k, batch;
    Factor a, b;
    void* c;
};

/// A float convolution over two or three axes. Lists start with the slowest axis, and tensors' with samples or maps and
/// then channels. All three tensors are stored channels-last. The padding is the same at both ends.
struct ConvolutionShape {
    ir::ConvolutionOp::Direction direction;
    std::vector<int> x, w, y, padding, strides, dilations;
    int groups;
    bool allowsTf32;
    auto operator<=>(const ConvolutionShape&) const = default;
};

/// Descriptors and an algorithm, for one shape.
class ConvolutionPlan {
public:
    virtual ~ConvolutionPlan() = default;
    virtual size_t WorkspaceBytes() const = 0;
    /// Writes the tensor that the direction computes. Returns false if cuDNN declines after all.
    virtual bool Run(void* x, void* w, void* y, void* workspace) const = 0;
};

/// One GPU, and the one stream that all its work is queued on. Any thread may call.
class Driver {
public:
    using Event = void*;
    using Function = void*;

    /// Compiled kernels on the GPU. Its end waits for those that are queued.
    class Binary {
    public:
        virtual ~Binary() = default;
        virtual Function Find(const std::string& name) const = 0;
    };

    virtual ~Driver() = default;

    /// Null if the GPU's memory is full.
    virtual std::byte* Allocate(size_t bytes) = 0;
    virtual void Free(std::byte* data) = 0;
    virtual std::byte* AllocatePinned(size_t bytes) = 0;

    virtual void CopyToDevice(std::byte* to, const std::byte* pinned, size_t bytes) = 0;
    virtual void CopyToHost(std::byte* to, const std::byte* from, size_t bytes) = 0;
    virtual void CopyWithin(std::byte* to, const std::byte* from, size_t bytes) = 0;
    virtual void Clear(std::byte* data, size_t bytes) = 0;

    virtual void Synchronize() = 0;
    virtual Event NewEvent() = 0;
    virtual void Record(Event event) = 0;
    /// Waits for what was queued before the event was last recorded.
    virtual void Wait(Event event) = 0;

    /// Compiles and loads CUDA C++.
    virtual std::unique_ptr<Binary> Build(const std::string& source) = 0;
    /// Runs at least so many threads of a kernel, whose one parameter has these bytes.
    virtual void Launch(Function kernel, ir::Index threads, std::span<const std::byte> parameter) = 0;

    virtual void Multiply(const Product& product) = 0;
    /// Null if cuDNN has no algorithm for the shape.
    virtual std::unique_ptr<ConvolutionPlan> Plan(const ConvolutionShape& shape) = 0;
};

/// What the module's function CntkCudaModule points to.
struct Module {
    std::vector<GPUProperties> (*list)();
    std::unique_ptr<Driver> (*open)(unsigned id);
};

}  // namespace CNTK::backend::cuda
