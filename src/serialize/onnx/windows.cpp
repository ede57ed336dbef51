// The rules for convolution and pooling. With the axes reversed, images and kernels are already as ONNX has them.
#include <algorithm>
#include <limits>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

// The cells that the windows reach beyond each end of the spatial axes, last axis first. Where they stop short, it is
// negative.
struct Margins {
    Shape before, after;

    Margins(const Context& op, const Shape& image, const Shape& positions, const Shape& spans,
            const std::vector<Index>& strides) {
        for (size_t axis = strides.size(); axis-- > 0;) {
            before.push_back(op.Size(axis));
            after.push_back((positions[axis] - 1) * strides[axis] + spans[axis] - image[axis] - before.back());
        }
    }

    // Cells too few for another window are ignored anyway, so they need not be cut off.
    void IgnoreRemainders(const std::vector<Index>& strides) {
        for (size_t i = 0; i < after.size(); ++i)
            if (after[i].IsConstant() && after[i].Constant() < 0 && -after[i].Constant() < strides.rbegin()[i])
                after[i] = 0;
    }

    // Whether the `pads` attribute can hold them.
    bool ArePads() const {
        return std::ranges::all_of(ir::Join(before, after),
                                   [](const Dim& size) { return size.IsConstant() && size.Constant() >= 0; });
    }
    Integers Pads() const { return Constants(ir::Join(before, after)); }

    // Adds them to x with a node of their own or, if `sign` is -1, takes them off.
    Tensor Pad(const Tensor& x, double fill, Index sign = 1) const {
        Shape shape = x.shape, amounts;
        for (const Shape* side : {&before, &after}) {
            amounts.insert(amounts.end(), {0, 0});
            for (size_t i = 0; i < side->size(); ++i) {
                amounts.push_back((*side)[i] * sign);
                shape[side->size() - 1 - i] = shape[side->size() - 1 - i] + amounts.back();
            }
        }
        return Apply("Pad", {x, x.builder->List(amounts), x.builder->Number(x.type, fill)}, shape);
    }
};

Integers LastFirst(const std::vector<Index>& list) { return {list.rbegin(), list.rend()}; }

bool CoversImage(const Shape& window, const Tensor& x, const Margins& margins) {
    return std::equal(window.begin(), window.end(), x.shape.begin()) && margins.ArePads() &&
           std::ranges::all_of(margins.Pads(), std::logical_not());
}

// Runtimes refuse a pad as wide as the window.
bool ArePoolPads(const Margins& margins, const Integers& window) {
    if (!margins.ArePads()) return false;
    const Integers pads = margins.Pads();
    for (size_t i = 0; i < pads.size(); ++i)
        if (pads[i] >= window[i % window.size()]) return false;
    return true;
}

}  // namespace

Tensor Rule(const Context& op, const ir::ConvolutionOp& convolution) {
    const Tensor x = op.Operand(0), kernel = op.Operand(1);
    const Shape result = op.ResultShape();
    Shape spans;
    for (const Index dilation : convolution.dilations) spans.push_back((kernel[spans.size()] - 1) * dilation + 1);
    Attributes attributes = {{"strides", LastFirst(convolution.strides)},
                             {"dilations", LastFirst(convolution.dilations)},
                             {"group", convolution.groups}};
    if (const Shape window(kernel.shape.begin(), kernel.shape.end() - 2); ir::Product(window).IsConstant())
        attributes["kernel_shape"] = Constants(Reversed(window));

    const bool isTransposed = convolution.pass == ir::ConvolutionOp::Pass::Data;
    Margins margins(op, isTransposed ? result : x.shape, isTransposed ? x.shape : result, spans, convolution.strides);
    if (!isTransposed) margins.IgnoreRemainders(convolution.strides);
    if (margins.ArePads()) {
        attributes["pads"] = margins.Pads();
        return Apply(isTransposed ? "ConvTranspose" : "Conv", {x, kernel}, result, attributes);
    }
    if (!isTransposed) return Apply("Conv", {margins.Pad(x, 0), kernel}, result, attributes);
    Shape reach = result;
    for (size_t axis = 0; axis < spans.size(); ++axis)
        reach[axis] = (x[axis] - 1) * convolution.strides[axis] + spans[axis];
    return margins.Pad(Apply("ConvTranspose", {x, kernel}, reach, attributes), 0, -1);
}

Tensor Rule(const Context& op, const ir::PoolOp& pool) {
    using enum ir::PoolOp::Kind;
    const Tensor x = op.Operand(0);
    const Shape result = op.ResultShape();
    Shape window;
    while (window.size() < pool.strides.size()) window.push_back(op.Size(pool.strides.size() + window.size()));
    Margins margins(op, x.shape, result, window, pool.strides);
    margins.IgnoreRemainders(pool.strides);

    const std::string name = pool.kind == Max ? "MaxPool" : "AveragePool";
    if (CoversImage(window, x, margins)) return Apply("Global" + name, {x}, result);
    if (!ir::Product(window).IsConstant()) op.Reject("the size of its window is not fixed");

    const Integers sizes = Constants(Reversed(window));
    Attributes attributes = {{"kernel_shape", sizes}, {"strides", LastFirst(pool.strides)}};
    if (ArePoolPads(margins, sizes)) {
        attributes["pads"] = margins.Pads();
        if (pool.kind == AverageWithPadding) attributes["count_include_pad"] = 1;
        return Apply(name, {x}, result, attributes);
    }
    const auto padded = [&](const Tensor& cells, double fill) {
        return Apply(name, {margins.Pad(cells, fill)}, result, attributes);
    };
    if (pool.kind == Max) return padded(x, -std::numeric_limits<double>::infinity());
    if (pool.kind == AverageWithPadding) return padded(x, 0);
    const Tensor realShare = padded(Expand(op.Graph().Number(x.type, 1), x.shape), 0);
    return Where(realShare, padded(x, 0) / realShare, 0);
}

}  // namespace CNTK::onnx
