// Host calls in a run on a GPU.
#pragma once

#include <vector>

#include "backend/gpu.h"
#include "ir/program.h"

namespace CNTK::runtime {

/// The host's copies of dense tensors that lie on a GPU. What the host itself wrote is kept, so that one index table
/// can be built from another without waiting for the GPU.
class HostCopies {
public:
    HostCopies(backend::Gpu& gpu, size_t values) : m_gpu(gpu), m_copies(values), m_isKept(values) {}

    /// Host memory to write the value to, before it is sent.
    ir::Tensor Draft(ir::ValueId value, ir::Tensor onGpu);
    /// Uploads the draft. If it is the whole of its buffer, it serves later Fetches too.
    void Send(ir::ValueId value, const ir::Tensor& onGpu, bool isWhole);
    /// The value, which lies in `buffer` from `bufferStart` on, for the host to read.
    ir::Tensor Fetch(ir::ValueId value, ir::Tensor onGpu, ir::ValueId buffer, const std::byte* bufferStart);

private:
    backend::Gpu& m_gpu;
    std::vector<detail::Memory> m_copies;
    std::vector<bool> m_isKept;
};

}  // namespace CNTK::runtime
