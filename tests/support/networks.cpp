#include "support/networks.h"

#include "cntk/layers.h"

namespace CNTK::test {
namespace {

using namespace Layers;

ParameterInitializer Seeded() { return UniformInitializer(0.5, /*seed=*/1); }

FunctionPtr DenseNetwork() {
    const Layer layers = Sequential({Dense(32, {.init = Seeded()}), Tanh, Dense(4, {.init = Seeded()})});
    return layers(InputVariable({20}, DataType::Float, BatchAxis()));
}

// The second convolution has the channels that Winograd's method needs.
FunctionPtr ConvolutionalNetwork() {
    const auto conv = [] { return Conv({3, 3}, 16, {.pad = true, .init = Seeded()}); };
    const Layer layers = Sequential({conv(), BatchNorm(), ReLU, conv(), MaxPool({4, 4}), Dense(4, {.init = Seeded()})});
    return layers(InputVariable({8, 8, 2}, DataType::Float, BatchAxis()));
}

FunctionPtr RecurrentNetwork() {
    const Layer layers = Sequential({Embedding(8, {Seeded()}), Bidirectional(LSTM(6, {Seeded()}), GRU(6, {Seeded()})),
                                     Dense(4, {.init = Seeded()})});
    return layers(InputVariable({50}, /*isSparse=*/true, DataType::Float));
}

}  // namespace

const std::vector<Network>& Networks() {
    static const std::vector<Network> kNetworks = {
        {"dense", DenseNetwork}, {"convolutional", ConvolutionalNetwork}, {"recurrent", RecurrentNetwork}};
    return kNetworks;
}

ValuePtr RandomValue(const Variable& variable, unsigned seed) {
    Bench bench(DataType::Float, seed);
    const size_t count = 1 + seed % 5, size = variable.Shape().TotalSize();
    if (!variable.IsSparse()) return bench.arguments.at(bench.RandomBatch(variable.Shape(), count));

    std::vector<std::vector<size_t>> sequences(count);
    for (std::vector<size_t>& words : sequences)
        for (size_t left = 1 + bench.random() % 9; left > 0; --left) words.push_back(bench.random() % size);
    return bench.arguments.at(bench.OneHotSteps(size, sequences));
}

ValuePtr Scores(const FunctionPtr& network, unsigned seed) {
    const Variable input = network->Arguments().at(0);
    Values outputs = {{network, nullptr}};
    network->Evaluate({{input, RandomValue(input, seed)}}, outputs, TestedDevice());
    return outputs.at(network);
}

}  // namespace CNTK::test
