// Operators that slide a window over an image: convolution, pooling and cropping.
//
// An image is [spatial axes... x channels]. A list that has an entry per axis may be short: its last entry repeats.
#pragma once

#include <string>
#include <vector>

#include "cntk/function.h"

namespace CNTK {

/// How a window's elements become one.
enum class PoolingType { Max = 0, Average = 1 };

/// Correlates the operand with a kernel [window... x channels x maps], giving [positions... x maps].
///
/// The window slides along the channels as along any other axis. To keep it still there, leave the kernel's channels
/// inferred, or end `autoPadding` with false. With `autoPadding`, an axis of size n has (n - 1) / stride + 1 positions.
/// Each position along an axis without `sharing` has weights of its own: the kernel is [window... x channels x those
/// positions... x maps]. With `reductionRank` 0, neither operand nor kernel has a channel axis. Each of the `groups`
/// maps its share of the channels to its share of the maps. A `sequential` kernel has one more axis before the
/// channels, which slides along the sequence. `maxTempMemSizeInSamples` is only stored.
CNTK_API FunctionPtr Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides = {1},
                                 const std::vector<bool>& sharing = {true},
                                 const std::vector<bool>& autoPadding = {true}, const NDShape& dilation = {1},
                                 size_t reductionRank = 1, size_t groups = 1, size_t maxTempMemSizeInSamples = 0,
                                 bool sequential = false, const std::wstring& name = L"");

/// The adjoint of the convolution that takes an image of `outputShape` to the operand's shape. The kernel is
/// [window... x output channels x operand's channels]. An `outputShape` of `{0}` asks for the smallest such image.
CNTK_API FunctionPtr ConvolutionTranspose(const Variable& kernel, const Variable& operand, const NDShape& strides = {1},
                                          const std::vector<bool>& sharing = {true},
                                          const std::vector<bool>& autoPadding = {true},
                                          const NDShape& outputShape = {0}, const NDShape& dilation = {1},
                                          size_t reductionRank = 1, size_t maxTempMemSizeInSamples = 0,
                                          const std::wstring& name = L"");
/// The same, with the padding of each axis spelt out.
CNTK_API FunctionPtr ConvolutionTranspose(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                          const std::vector<bool>& sharing, const std::vector<size_t>& lowerPad,
                                          const std::vector<size_t>& upperPad, const NDShape& outputShape,
                                          const NDShape& dilation, size_t maxTempMemSizeInSamples,
                                          const std::wstring& name = L"");

/// The maximum or average of each window. `NDShape::Unknown()` is the window over all axes but the last.
/// With `ceilOutDim`, a last window may overhang the image; one wholly past it takes the last cell.
/// With `includePad`, an average counts the padding as zeros.
CNTK_API FunctionPtr Pooling(const Variable& operand, PoolingType type, const NDShape& window,
                             const NDShape& strides = {1}, const std::vector<bool>& autoPadding = {false},
                             bool ceilOutDim = false, bool includePad = false, const std::wstring& name = L"");
/// The same, with the padding of each axis spelt out.
CNTK_API FunctionPtr Pooling(const Variable& operand, PoolingType type, const NDShape& window, const NDShape& strides,
                             const std::vector<size_t>& lowerPad, const std::vector<size_t>& upperPad,
                             bool ceilOutDim = false, bool includePad = false, const std::wstring& name = L"");

/// Undoes max pooling: puts each element of the operand where its window of `poolingInput` has its first maximum, and
/// zeros elsewhere. Of two windows that share a maximum, the later one wins.
CNTK_API FunctionPtr Unpooling(const Variable& operand, const Variable& poolingInput, PoolingType type,
                               const NDShape& window, const NDShape& strides = {1},
                               const std::vector<bool>& autoPadding = {false}, const std::wstring& name = L"");

/// Max-pools each of the regions [4 x count] of an image [width x height x channels] to `outputShape`, giving
/// [outputShape x channels x count]. A region is (left, top, right, bottom), all inclusive; `spatialScale` turns these
/// into pixels.
CNTK_API FunctionPtr ROIPooling(const Variable& operand, const Variable& regions, PoolingType type,
                                const NDShape& outputShape, double spatialScale, const std::wstring& name);

/// Cuts axes 0 and 1 of the operand to the referent's sizes, starting at the offsets.
CNTK_API FunctionPtr Crop(const Variable& operand, const Variable& referent, size_t offsetX, size_t offsetY,
                          const std::wstring& name = L"");
/// The same, at the offsets that line both up with a variable that they are computed from.
CNTK_API FunctionPtr Crop(const Variable& operand, const Variable& referent, const std::wstring& name = L"");
/// The same, where each is computed from an ancestor of its own, and those two line up.
CNTK_API FunctionPtr Crop(const Variable& operand, const Variable& referent, const Variable& operandAncestor,
                          const Variable& referentAncestor, const std::wstring& name = L"");

namespace Internal {

/// The convolution primitive, plain or transposed.
CNTK_API FunctionPtr Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                 const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                 const NDShape& dilation, bool transpose, const NDShape& outputShape, size_t groups,
                                 size_t maxTempMemSizeInSamples, const std::wstring& name = L"");
/// The same, with the padding of each axis spelt out.
CNTK_API FunctionPtr Convolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                 const std::vector<bool>& sharing, const std::vector<size_t>& lowerPad,
                                 const std::vector<size_t>& upperPad, const NDShape& dilation, bool transpose,
                                 const NDShape& outputShape, size_t groups, size_t maxTempMemSizeInSamples,
                                 const std::wstring& name = L"");
/// Convolution with reduction rank 0.
CNTK_API FunctionPtr SpatialConvolution(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                        const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                        const NDShape& dilation, size_t maxTempMemSizeInSamples,
                                        const std::wstring& name = L"");

/// The length that each of the operand's sequences has after a sequential convolution.
CNTK_API FunctionPtr ConvolutionSequenceShape(const Variable& kernel, const Variable& operand, const NDShape& strides,
                                              const std::vector<bool>& sharing, const std::vector<bool>& autoPadding,
                                              const NDShape& dilation, bool transpose, const NDShape& outputShape,
                                              size_t groups, size_t maxTempMemSizeInSamples,
                                              const std::wstring& name = L"");
/// The same, with reduction rank 0.
CNTK_API FunctionPtr SpatialConvolutionSequenceShape(const Variable& kernel, const Variable& operand,
                                                     const NDShape& strides, const std::vector<bool>& sharing,
                                                     const std::vector<bool>& autoPadding, const NDShape& dilation,
                                                     size_t maxTempMemSizeInSamples, const std::wstring& name = L"");

}  // namespace Internal
}  // namespace CNTK
