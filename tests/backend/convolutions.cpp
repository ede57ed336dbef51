#include "backend/convolutions.h"

#include <cmath>
#include <numeric>

namespace CNTK::test {

std::ostream& operator<<(std::ostream& stream, const ConvolutionCase& row) {
    using testing::PrintToString;
    return stream << row.samples << " images " << PrintToString(row.image) << ", window " << PrintToString(row.window)
                  << ", strides " << PrintToString(row.strides) << ", dilations " << PrintToString(row.dilations)
                  << ", " << row.channels << " to " << row.maps << " channels in " << row.groups << " groups"
                  << (row.isPadded ? ", padded" : "");
}

ConvolutionCase RandomConvolution(unsigned seed) {
    std::mt19937 random(seed);
    const auto between = [&](size_t low, size_t high) { return low + random() % (high - low + 1); };
    const auto oneOf = [&](const std::vector<size_t>& choices) { return choices[random() % choices.size()]; };

    ConvolutionCase row{.samples = between(1, 5), .isPadded = between(0, 1) == 1};
    const size_t rank = oneOf({1, 2, 2, 2, 2, 3}), side = oneOf({0, 0, 0, 1, 3});
    const bool isPlain = between(0, 3) == 0;
    for (size_t axis = 0; axis < rank; ++axis) {
        row.window.push_back(side > 0 ? side : between(1, rank == 3 ? 3 : 5));
        row.strides.push_back(isPlain ? 1 : oneOf({1, 1, 2, 2, 3}));
        row.dilations.push_back(isPlain ? 1 : oneOf({1, 1, 1, 2, 3}));
        const size_t extent = (row.window.back() - 1) * row.dilations.back() + 1;
        row.image.push_back(extent + between(0, std::array<size_t, 3>{150, 14, 4}[rank - 1]));
    }
    const bool isDepthwise = between(0, 4) == 0;
    row.groups = isDepthwise ? between(2, 40) : oneOf({1, 1, 1, 2, 3});
    const auto perGroup = [&] { return isDepthwise ? 1 : between(1, oneOf({4, 20, 40}) / row.groups); };
    row.channels = row.groups * perGroup();
    row.maps = row.groups * perGroup();
    return row;
}

Sequences ResultsOf(const ConvolutionCase& row, DataType type) {
    Bench bench(type);
    const auto draw = [&](const NDShape& shape) {
        Numbers numbers(shape.TotalSize());
        for (double& number : numbers) number = static_cast<double>(bench.random() % 2001) / 1024 - 1;
        return numbers;
    };
    const NDShape image = NDShape(row.image).AppendShape({row.channels});
    const NDShape filter = NDShape(row.window).AppendShape({row.channels / row.groups, row.maps});
    const Variable x = bench.Batch(image, draw(image.AppendShape({row.samples})));
    const Parameter w = bench.Weights(filter, draw(filter));
    std::vector<bool> padding(row.image.size(), row.isPadded);
    padding.push_back(false);
    const FunctionPtr y = Convolution(w, x, NDShape(row.strides).AppendShape({row.channels / row.groups}), {true},
                                      padding, NDShape(row.dilations).AppendShape({1}), 1, row.groups);

    Values outputs = {{y, nullptr}}, gradients = {{x, nullptr}, {w, nullptr}};
    const BackPropStatePtr state = y->Forward(bench.arguments, outputs, Cpu(), {y});
    const NDShape& shape = outputs.at(y)->Shape();
    y->Backward(state, {{y, std::make_shared<Value>(Array(shape, draw(shape), type))}}, gradients);

    Sequences results = {NumbersOf(outputs.at(y)), NumbersOf(gradients.at(x)), NumbersOf(gradients.at(w))};
    for (Numbers& numbers : results) {
        const double squares = std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0);
        const double scale = std::sqrt(squares / static_cast<double>(numbers.size()));
        for (double& number : numbers) number /= std::max(scale, 1.0);
    }
    return results;
}

}  // namespace CNTK::test
