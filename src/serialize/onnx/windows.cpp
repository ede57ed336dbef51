// The rules for convolution and pooling. With the axes reversed, images and kernels are already as ONNX has them.
#include <algorithm>
#include <limits>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

// Runtimes have kernels for no more.
constexpr size_t kMaxPooledAxes = 3;

// The cells that the windows reach beyond each end of the spatial axes, last axis first. Where they stop short, it is
// negative.
struct Margins {
    Shape before, after;

    Margins(const Shape& padding, const Shape& image, const Shape& positions, const Shape& spans,
            const std::vector<Index>& strides) {
        for (size_t axis = strides.size(); axis-- > 0;) {
            before.push_back(padding[axis]);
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

// `sizes` holds the padding, then the window.
Tensor Pool(const Context& op, const ir::PoolOp& pool, const Tensor& x, const Shape& sizes, const Shape& result) {
    using enum ir::PoolOp::Kind;
    const Shape window(sizes.begin() + std::ssize(pool.strides), sizes.end());
    Margins margins(sizes, x.shape, result, window, pool.strides);
    margins.IgnoreRemainders(pool.strides);

    const std::string name = pool.kind == Max ? "MaxPool" : "AveragePool";
    if (CoversImage(window, x, margins)) return Apply("Global" + name, {x}, result);
    if (!ir::Product(window).IsConstant()) op.Reject("the size of its window is not fixed");

    const Integers kernel = Constants(Reversed(window));
    Attributes attributes = {{"kernel_shape", kernel}, {"strides", LastFirst(pool.strides)}};
    if (ArePoolPads(margins, kernel)) {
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

}  // namespace

Tensor Rule(const Context& op, const ir::ConvolutionOp& convolution) {
    if (convolution.direction == ir::ConvolutionOp::Direction::Filter) op.Reject("it is the gradient of a filter");
    const Tensor x = op.Operand(0), kernel = op.Operand(1);
    const Shape result = op.ResultShape();
    Shape spans;
    for (const Index dilation : convolution.dilations) spans.push_back((kernel[spans.size()] - 1) * dilation + 1);
    Attributes attributes = {{"strides", LastFirst(convolution.strides)},
                             {"dilations", LastFirst(convolution.dilations)},
                             {"group", convolution.groups}};
    if (const Shape window(kernel.shape.begin(), kernel.shape.end() - 2); ir::Product(window).IsConstant())
        attributes["kernel_shape"] = Constants(Reversed(window));

    const bool isTransposed = convolution.direction == ir::ConvolutionOp::Direction::Data;
    Margins margins(op.Sizes(), isTransposed ? result : x.shape, isTransposed ? x.shape : result, spans,
                    convolution.strides);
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
    if (pool.backward) op.Reject("it is the gradient of a pooling");
    const size_t rank = pool.strides.size();
    const Shape sizes = op.Sizes(), result = op.ResultShape();
    Tensor x = op.Operand(0);
    if (rank <= kMaxPooledAxes) return Pool(op, pool, x, sizes, result);

    // The maximum and the mean of a box can be taken one axis at a time.
    for (size_t axis = 0; axis < rank; ++axis) {
        const Dim inner = ir::Product(std::span(result).first(axis)),
                  outer = ir::Product(std::span(x.shape).subspan(axis + 1));
        Shape shape = x.shape;
        shape[axis] = result[axis];
        x = Reshape(Pool(op, {pool.kind, {1, pool.strides[axis]}}, Reshape(x, {inner, x[axis], 1, outer}),
                         {0, sizes[axis], 1, sizes[rank + axis]}, {inner, result[axis], 1, outer}),
                    shape);
    }
    return x;
}

}  // namespace CNTK::onnx
