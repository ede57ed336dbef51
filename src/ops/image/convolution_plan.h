// What a convolution's attributes and shapes come to. Inference and lowering share it.
#pragma once

#include <vector>

#include "ops/image/windows.h"

namespace CNTK::ops {

/// A convolution from an image [sizes...] to [positions... x maps], whose last two axes are stored as one. A transposed
/// convolution goes the other way.
struct ConvolutionPlan {
    Slides slides;
    std::vector<bool> sharing;
    ir::Index groups;
    bool isTransposed;
    ir::Dim maps;

    ir::Shape Image() const { return Each(slides, &Slide::size); }
    ir::Shape Responses() const {
        ir::Shape shape = Each(slides, &Slide::positions);
        shape.back() = shape.back() * maps;
        return shape;
    }
    ir::Shape Result() const { return isTransposed ? Image() : Responses(); }

    /// How many sets of weights each axis has.
    ir::Shape WeightSets() const {
        ir::Shape counts = Each(slides, &Slide::positions);
        for (size_t axis = 0; axis < counts.size(); ++axis)
            if (sharing[axis]) counts[axis] = 1;
        return counts;
    }
    bool IsShared() const { return ir::Product(WeightSets()) == 1; }

    /// Whether the window takes in all the channels at once, as in the textbook.
    bool CoversChannels() const {
        const Slide& last = slides.back();
        return last.positions == 1 && last.Lower() == 0 && last.window == last.size && last.Span() == last.size;
    }
};

size_t GroupCount(const detail::OpContext& op);
/// What was asked for as a transposed convolution's result. Sizes that were not asked for are inferred.
NDShape WantedImage(const detail::OpContext& op);

/// Throws if the shapes do not suit the attributes, whose last entries repeat up to `windowRank`.
ConvolutionPlan PlanConvolution(const detail::OpContext& op, const ir::Shape& kernel, const ir::Shape& operand,
                                size_t windowRank);

}  // namespace CNTK::ops
