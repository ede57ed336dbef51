// Where the windows of a convolution or pooling lie. Sizes are ir::Dims, so one set of formulas serves inference and
// lowering, with free dimensions or without.
#pragma once

#include <vector>

#include "ops/family.h"

namespace CNTK::ops {

/// How the window moves along one axis. Position p covers the cells p * stride - Lower() + tap * dilation.
struct Slide {
    ir::Dim window = 1;
    ir::Index stride = 1, dilation = 1, lowerPad = 0, upperPad = 0;
    bool autoPad = false;
    bool roundsUp = false;  ///< Whether a last window may overhang.
    ir::Dim size = 1, positions = 1;

    ir::Dim Span() const { return (window - 1) * dilation + 1; }
    ir::Dim PositionsOver(const ir::Dim& cells) const;
    /// The smallest size that has that many positions.
    ir::Dim SizeFor(const ir::Dim& count) const;
    /// The padding before the first cell. It is negative if the first window starts further in.
    ir::Dim Lower() const;
};

using Slides = std::vector<Slide>;

/// One property of each axis.
template <typename Property>
auto Each(const Slides& slides, Property property) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<Property, const Slide&>>> values;
    for (const Slide& slide : slides) values.push_back(std::invoke(property, slide));
    return values;
}

/// The list with its last entry repeated up to `windowRank` entries, and then `fill` up to `rank`.
template <typename T>
std::vector<T> Extended(std::vector<T> list, size_t windowRank, size_t rank, T fill) {
    if (!list.empty() && list.size() < windowRank) list.resize(windowRank, T(list.back()));
    if (list.size() < rank) list.resize(rank, fill);
    return list;
}

/// A slide per axis of `image`, from the node's attributes, whose last entries repeat up to `windowRank`.
Slides ReadSlides(const detail::OpContext& op, const ir::Shape& image, const ir::Shape& window, size_t windowRank);
/// Throws unless the window fits along each axis whose size is known.
void CheckFit(const detail::OpContext& op, const Slides& slides);
/// Makes the run throw unless it fits along the others.
void RequireFit(const LowerContext& op, const Slides& slides);

/// The shape, with a symbol for each unbound dimension. Symbols are numbered from `firstSymbol`.
ir::Shape Symbolic(const NDShape& shape, size_t firstSymbol = 0);
/// The reverse: a size that is not constant is inferred if that axis of `source` is, and otherwise free.
NDShape Concrete(const ir::Shape& sizes, const NDShape& source);

/// The slides' numbers, in the order of `ir::table::WindowSizes`.
ir::Shape WindowSizes(const Slides& slides);

/// A node's slides, with symbols for unbound dimensions. They run over the result of a transposed convolution or of an
/// unpooling.
Slides ConvolutionSlides(const detail::OpContext& op);
Slides PoolingSlides(const detail::OpContext& op);

/// Convolution or, if the attribute `sequential` is set, ConvolutionSequenceShape.
FunctionPtr ConvolutionPrimitive(const Variable& kernel, const Variable& operand, const Dictionary& attributes,
                                 const std::wstring& name);

}  // namespace CNTK::ops
