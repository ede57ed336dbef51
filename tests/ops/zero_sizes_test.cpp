// A window, stride or dilation of zero is refused by name, wherever it can be given.
#include "cntk/layers.h"
#include "support/testing.h"

namespace CNTK::test {
namespace {

using enum PoolingType;

struct ZeroCase {
    const char* builder;
    std::vector<std::string> arguments;  // Those of the three that it has.
    FunctionPtr (*build)(const NDShape& window, const NDShape& stride, const NDShape& dilation);
};

Variable Image() { return InputVariable({6, 6, 1}, DataType::Float); }
Variable Kernel(const NDShape& window) { return Parameter(window.AppendShape({1, 1}), 1.0F); }

const std::vector<std::string> kAll = {"window", "stride", "dilation"}, kUndilated = {"window", "stride"};

// clang-format off
const std::vector<ZeroCase> kZeroCases = {
    {"Convolution",           kAll,       [](auto& w, auto& s, auto& d) { return Convolution(Kernel(w), Image(), s, {true}, {false}, d); }},
    {"padded Convolution",    kAll,       [](auto& w, auto& s, auto& d) { return Convolution(Kernel(w), Image(), s, {true}, {true}, d); }},
    {"ConvolutionTranspose",  kAll,       [](auto& w, auto& s, auto& d) { return ConvolutionTranspose(Kernel(w), Image(), s, {true}, {false}, {0}, d); }},
    {"Pooling",               kUndilated, [](auto& w, auto& s, auto&) { return Pooling(Image(), Average, w, s); }},
    {"Unpooling",             kUndilated, [](auto& w, auto& s, auto&) { return Unpooling(Image(), Image(), Max, w, s); }},
    {"Layers::Conv",          kAll,       [](auto& w, auto& s, auto& d) { return Layers::Conv(w, 2, {.strides = s, .dilation = d})(Image()); }},
    {"Layers::ConvTranspose", kAll,       [](auto& w, auto& s, auto& d) { return Layers::ConvTranspose(w, 2, {.strides = s, .dilation = d})(Image()); }},
    {"Layers::MaxPool",       kUndilated, [](auto& w, auto& s, auto&) { return Layers::MaxPool(w, {.strides = s})(Image()); }},
};
// clang-format on

TEST(ZeroSizes, AreRefusedByName) {
    for (const ZeroCase& row : kZeroCases) {
        SCOPED_TRACE(row.builder);
        EXPECT_NO_THROW(row.build({1, 1}, {1, 1}, {1, 1}));
        for (const std::string& zero : row.arguments) {
            const auto sizes = [&](const char* argument) { return NDShape{1, zero == argument ? 0U : 1U}; };
            ExpectThrows([&] { row.build(sizes("window"), sizes("stride"), sizes("dilation")); }, {zero});
        }
    }
}

}  // namespace
}  // namespace CNTK::test
