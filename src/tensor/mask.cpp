#include "cntk/mask.h"

#include <algorithm>

#include "core/error.h"

namespace CNTK {

using namespace detail;

NDMask::NDMask(const NDShape& shape, const DeviceDescriptor& device)
    : m_shape(shape),
      m_device(device),
      m_cells(std::make_shared<std::vector<MaskKind>>(shape.TotalSize(), MaskKind::Valid)) {
    if (shape.Rank() > 2)
        Throw<std::logic_error>("NDMask {}: a mask has at most two axes, steps and sequences.", shape);
}

void NDMask::InvalidateSection(const std::vector<size_t>& offset, const NDShape& extent) {
    Mark(offset, extent, MaskKind::Invalid);
}

void NDMask::MarkSequenceBegin(const std::vector<size_t>& offset) {
    MarkSequenceBegin(offset, NDShape(offset.size(), 1));
}

void NDMask::MarkSequenceBegin(const std::vector<size_t>& offset, const NDShape& extent) {
    Mark(offset, extent, MaskKind::SequenceBegin);
}

void NDMask::Mark(const std::vector<size_t>& offset, const NDShape& extent, MaskKind kind) {
    if (std::max(offset.size(), extent.Rank()) > m_shape.Rank())
        Throw<std::logic_error>("NDMask {}: a section has more axes than the mask.", m_shape);
    struct Range {
        size_t begin, count, size;
    };
    const auto along = [&](size_t axis) {
        const size_t size = axis < m_shape.Rank() ? m_shape[axis] : 1, begin = axis < offset.size() ? offset[axis] : 0;
        const bool toEnd = axis >= extent.Rank() || extent[axis] == NDShape::InferredDimension;
        if (begin > size || (!toEnd && extent[axis] > size - begin))
            Reject("NDMask {}: the section {} at {} does not fit axis {}.", m_shape, extent, NDShape(offset), axis);
        return Range{begin, toEnd ? size - begin : extent[axis], size};
    };
    const Range steps = along(0), sequences = along(1);
    for (size_t sequence = sequences.begin; sequence < sequences.begin + sequences.count; ++sequence)
        std::fill_n(m_cells->data() + sequence * steps.size + steps.begin, steps.count, kind);
}

void NDMask::Clear() { std::ranges::fill(*m_cells, MaskKind::Valid); }

size_t NDMask::MaskedCount() const { return std::ranges::count(*m_cells, MaskKind::Invalid); }

NDMaskPtr NDMask::DeepClone(const DeviceDescriptor& device) const {
    auto copy = std::make_shared<NDMask>(m_shape, device);
    copy->CopyFrom(*this);
    return copy;
}

NDMaskPtr NDMask::Alias() const {
    auto alias = std::make_shared<NDMask>(m_shape, m_device);
    alias->m_cells = m_cells;
    return alias;
}

void NDMask::CopyFrom(const NDMask& source) {
    if (source.m_shape != m_shape) Reject("NDMask {}: it cannot be copied from {}.", m_shape, source.m_shape);
    *m_cells = *source.m_cells;
}

}  // namespace CNTK
