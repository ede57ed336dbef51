// Layer, and the layers that have no parameters and no block.
#include "cntk/layers.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/random.h"
#include "cntk/ops/shape.h"
#include "cntk/ops/structure.h"
#include "core/error.h"
#include "layers/block.h"

namespace CNTK::Layers {

using detail::BuiltInLayer;

Layer::Layer(FunctionPtr (*unary)(const Variable&, const std::wstring&))
    : m_build([unary](const Variable& x) { return unary(x, L""); }) {
    if (unary == nullptr) detail::Reject("Layer: the operator is null.");
}

FunctionPtr Layer::operator()(const Variable& input) const {
    if (!input.IsInitialized()) detail::Reject("Layer: the input is a null Variable.");
    const Variable output = detail::Invoke(m_build, input);
    // A Function with several outputs could not be the next layer's input.
    return output.IsOutput() && output.Owner()->Outputs().size() > 1 ? Combine({output}) : FunctionPtr(output);
}

Layer Layer::Named(const std::wstring& name) const {
    return BuiltInLayer([layer = *this, name](const Variable& x) {
        const detail::LayerScope scope(name);
        return Alias(layer(x), name);
    });
}

Layer Sequential(std::vector<Layer> layers) {
    return BuiltInLayer([layers = std::move(layers)](Variable x) {
        for (size_t i = 0; i < layers.size(); ++i)
            x = detail::WithContextOnOurErrors([&] { return layers[i](x); },
                                               [&] { return fmt::format("Layer {} of {}", i + 1, layers.size()); });
        return x;
    });
}

Layer Dropout(double rate) {
    return BuiltInLayer([=](const Variable& x) { return CNTK::Dropout(x, rate); });
}

Layer LeakyReLU(double slope) {
    return BuiltInLayer([=](const Variable& x) { return CNTK::LeakyReLU(x, slope); });
}

Layer Reshape(const NDShape& shape) {
    return BuiltInLayer([=](const Variable& x) { return CNTK::Reshape(x, shape); });
}

}  // namespace CNTK::Layers
