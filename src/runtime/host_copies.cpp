#include "runtime/host_copies.h"

namespace CNTK::runtime {

using namespace ir;

Tensor HostCopies::Draft(ValueId value, Tensor onGpu) {
    m_copies[value].Reserve(onGpu.Bytes());
    onGpu.data = m_copies[value].Data();
    return onGpu;
}

void HostCopies::Send(ValueId value, const Tensor& onGpu, bool isWhole) {
    backend::CopyBytes({onGpu.data, &m_gpu}, Draft(value, onGpu).data, onGpu.Bytes());
    m_isKept[value] = isWhole;
}

Tensor HostCopies::Fetch(ValueId value, Tensor onGpu, ValueId buffer, const std::byte* bufferStart) {
    if (onGpu.element == Element::Layout) return onGpu;
    if (m_isKept[buffer]) {
        onGpu.data = m_copies[buffer].Data() + (onGpu.data - bufferStart);
        return onGpu;
    }
    const Tensor copy = Draft(value, onGpu);
    backend::CopyBytes(copy.data, {onGpu.data, &m_gpu}, onGpu.Bytes());
    return copy;
}

}  // namespace CNTK::runtime
