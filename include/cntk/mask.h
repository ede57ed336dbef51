// NDMask.
#pragma once

#include <memory>
#include <vector>

#include "cntk/device.h"
#include "cntk/shape.h"

namespace CNTK {

/// What a step of a padded batch holds. A sequence whose first step is Valid continues the previous minibatch's.
enum class MaskKind : char { Invalid = 0, Valid = 1, SequenceBegin = 2 };

/// Says which steps of a Value are padding, and where sequences begin. Its shape is usually [steps x sequences].
class CNTK_API NDMask final : public ReferenceCount, public std::enable_shared_from_this<NDMask> {
public:
    /// All cells start Valid.
    explicit NDMask(const NDShape& shape, const DeviceDescriptor& device = DeviceDescriptor::CPUDevice());

    /// Marks a block of cells Invalid. Missing offsets are 0; missing or inferred extents run to the end.
    void InvalidateSection(const std::vector<size_t>& offset, const NDShape& extent);
    /// The earlier name of InvalidateSection.
    void MaskSection(const std::vector<size_t>& offset, const NDShape& extent) { InvalidateSection(offset, extent); }
    /// Marks one cell, or a block of them, as the beginning of a sequence.
    void MarkSequenceBegin(const std::vector<size_t>& offset);
    void MarkSequenceBegin(const std::vector<size_t>& offset, const NDShape& extent);
    /// Makes all cells Valid.
    void Clear();

    /// The number of Invalid cells.
    size_t MaskedCount() const;
    DeviceDescriptor Device() const { return m_device; }
    const NDShape& Shape() const { return m_shape; }
    const MaskKind* DataBuffer() const { return m_cells->data(); }

    /// A copy with cells of its own.
    NDMaskPtr DeepClone(const DeviceDescriptor& device) const;
    NDMaskPtr DeepClone() const { return DeepClone(m_device); }
    /// Another mask over the same cells.
    NDMaskPtr Alias() const;
    /// Copies the cells of a mask of this shape.
    void CopyFrom(const NDMask& source);

private:
    void Mark(const std::vector<size_t>& offset, const NDShape& extent, MaskKind kind);

    NDShape m_shape;
    DeviceDescriptor m_device;
    std::shared_ptr<std::vector<MaskKind>> m_cells;
};

}  // namespace CNTK
