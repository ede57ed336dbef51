// Float convolutions that are large enough for Winograd's method, against the same in double, which is direct.
#include "support/testing.h"

namespace CNTK::test {
namespace {

struct Case {
    size_t width, height, channels, maps, window;
    bool isPadded;
    size_t samples;
};

Sequences ValuesAndGradients(const Case& row, DataType type) {
    Bench bench(type);
    const Variable x = bench.RandomBatch({row.width, row.height, row.channels}, row.samples);
    const Parameter kernel = bench.RandomWeights({row.window, row.window, row.channels, row.maps}, -0.1, 0.1);
    const FunctionPtr y =
        Sin(Convolution(kernel, x, {1, 1, row.channels}, {true}, {row.isPadded, row.isPadded, false}));
    Values outputs = {{y, nullptr}}, gradients = {{x, nullptr}, {kernel, nullptr}};
    y->Gradients(bench.arguments, gradients, outputs, Cpu());
    Sequences results = {NumbersOf(outputs.at(y)), NumbersOf(gradients.at(x)), NumbersOf(gradients.at(kernel))};
    for (double& sum : results[2]) sum /= std::sqrt(row.width * row.height * row.samples);

    // A transformed filter is kept, but only while the weights stay as they are.
    kernel.SetValue(Array(kernel.Shape(), bench.Draw(kernel.Shape().TotalSize(), -0.1, 0.1), type));
    y->Forward(bench.arguments, outputs, Cpu(), {y});
    results.push_back(NumbersOf(outputs.at(y)));
    return results;
}

void ExpectAsDirect(const std::vector<Case>& cases) {
    for (const Case& row : cases) {
        SCOPED_TRACE(testing::Message() << row.width << " x " << row.height << " x " << row.channels);
        const Sequences fast = ValuesAndGradients(row, DataType::Float),
                        direct = ValuesAndGradients(row, DataType::Double);
        for (size_t i = 0; i < fast.size(); ++i) ExpectNear(fast[i], direct[i], 3e-5);
    }
}

TEST(Winograd, AgreesWithDirectConvolutionInSmallTiles) {
    ExpectAsDirect({{8, 8, 48, 64, 3, true, 1}, {10, 8, 50, 67, 3, false, 2}, {10, 10, 130, 140, 3, true, 1}});
}

TEST(Winograd, AgreesWithDirectConvolution) {
    ExpectAsDirect({
        {8, 8, 16, 16, 3, true, 4},
        {11, 7, 17, 35, 3, true, 5},
        {13, 9, 70, 16, 3, false, 3},
        {14, 14, 32, 64, 5, true, 1},
        {9, 12, 19, 81, 5, false, 3},
        {33, 30, 16, 20, 3, true, 2},
    });
}

}  // namespace
}  // namespace CNTK::test
