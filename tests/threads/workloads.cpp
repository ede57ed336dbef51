#include "threads/workloads.h"

#include "cntk/layers.h"

namespace CNTK::test {
namespace {

using Layers::AveragePool;
using Layers::BatchNorm;
using Layers::Layer;
using Layers::MaxPool;
using Layers::Sequential;

ParameterInitializer SmallWeights(unsigned long seed) { return UniformInitializer(0.1, seed); }
Layer SeededDense(size_t size) { return Layers::Dense(size, {.init = SmallWeights(size)}); }
Layer SeededConv(size_t side, size_t stride) {
    return Layers::Conv({side, side}, 16, {.strides = {stride}, .pad = true, .init = SmallWeights(side + stride)});
}

Variable Samples(const NDShape& shape, DataType type) { return InputVariable(shape, type, true, L"", BatchAxis()); }

// The square makes the gradients depend on the results.
FunctionPtr Joined(const Variable& input, const Layer& first, const Layer& second) {
    return Square(second(Alias(first(input), L"hidden")));
}

FunctionPtr Products(DataType type) {
    return Joined(Samples({128}, type), Sequential({SeededDense(192), Tanh}), SeededDense(96));
}

FunctionPtr MapsWithSums(DataType type) { return Joined(Samples({512}, type), Layers::LayerNorm(), Softmax); }

// The first can take Winograd's method, and the others cannot.
FunctionPtr Convolutions(DataType type) {
    return Joined(Samples({12, 12, 16}, type), Sequential({SeededConv(3, 1), ReLU}),
                  Sequential({SeededConv(3, 2), SeededConv(1, 2)}));
}

FunctionPtr NormalizedConvolutions(DataType type) {
    FunctionPtr model = Joined(Samples({12, 12, 16}, type), Sequential({SeededConv(3, 1), BatchNorm(), ReLU}),
                               Sequential({SeededConv(3, 2), BatchNorm(), SeededDense(32)}));
    // Fresh statistics are zeros and ones, which would hide a wrong fold.
    unsigned long seed = 0;
    for (const Variable& leaf : model->Inputs())
        if (!leaf.IsInput() && leaf.Shape().Rank() == 1 && leaf.GetDataType() == DataType::Float)
            leaf.GetValue()->CopyFrom(*NDArrayView::RandomUniform<float>(leaf.Shape(), 0.5, 1.5, ++seed));
    return model;
}

FunctionPtr Pools(DataType type) {
    return Joined(Samples({16, 16, 8}, type), MaxPool({3, 3}, {.strides = {1}}), AveragePool({3, 3}, {.strides = {1}}));
}

FunctionPtr Scatters(DataType type) {
    return Joined(InputVariable({100}, /*isSparse=*/true, type), Layers::Embedding(256, {SmallWeights(1)}),
                  [](const Variable& x) { return x + PastValue(x); });
}

FunctionPtr BandedLoops(DataType type) {
    const Layer both = Layers::Bidirectional(Layers::LSTM(16, {SmallWeights(1)}), Layers::GRU(16, {SmallWeights(2)}));
    return Joined(InputVariable({8}, type, true, L""), both, SeededDense(4));
}

// One sequence makes one band, whose products the threads share.
FunctionPtr WideLoop(DataType type) {
    constexpr size_t kSize = 144;
    const auto loop = [](const Variable& x) {
        const Variable state = PlaceholderVariable({kSize}, x.DynamicAxes());
        std::vector<Variable> gates;
        for (const unsigned long seed : {1, 2, 3, 4})
            gates.emplace_back(Times(Parameter({kSize, kSize}, x.GetDataType(), SmallWeights(seed)), state));
        const FunctionPtr h = Tanh(ElementTimes(gates[0], gates[1]) + ElementTimes(gates[2], gates[3]) + x);
        return h->ReplacePlaceholders({{state, PastValue(h)}});
    };
    return Joined(InputVariable({kSize}, type, true, L""), loop, Tanh);
}

template <typename T>
std::string BytesOf(const NDArrayView& dense) {
    return {reinterpret_cast<const char*>(dense.DataBuffer<T>()), dense.Shape().TotalSize() * sizeof(T)};
}

std::string BitsOf(const ValuePtr& value) {
    NDArrayView dense(value->GetDataType(), value->Shape(), Cpu());
    dense.CopyFrom(*value->Data());
    return dense.GetDataType() == DataType::Float16 ? BytesOf<float16>(dense) : BytesOf<float>(dense);
}

}  // namespace

ValuePtr Workload::Minibatch(const FunctionPtr& model, unsigned seed) const {
    const Variable input = model->Arguments().at(0);
    if (!input.IsSparse())
        return std::make_shared<Value>(
            Parameter(input.Shape().AppendShape(dynamicSizes), input.GetDataType(), UniformInitializer(1, seed + 1))
                .Value());

    Bench bench(input.GetDataType(), seed);
    std::vector<std::vector<size_t>> sequences(dynamicSizes[1], std::vector<size_t>(dynamicSizes[0]));
    for (std::vector<size_t>& words : sequences)
        for (size_t& word : words) word = bench.Between(0, input.Shape()[0] - 1);
    return bench.arguments.at(bench.OneHotSteps(input.Shape()[0], sequences));
}

const std::vector<Workload>& Workloads() {
    static const std::vector<Workload> kWorkloads = {
        {"products", Products, {32}},        {"maps with sums", MapsWithSums, {64}},
        {"convolutions", Convolutions, {4}}, {"pooling", Pools, {4}},
        {"scatters", Scatters, {16, 8}},     {"banded loops", BandedLoops, {6, 9}},
        {"a wide loop", WideLoop, {4, 1}},
    };
    return kWorkloads;
}

const Workload& NormalizedWorkload() {
    static const Workload kWorkload = {"batch normalization", NormalizedConvolutions, {4}};
    return kWorkload;
}

Bits Evaluated(const FunctionPtr& function, const ValuePtr& minibatch, const std::vector<Variable>& wanted) {
    Values outputs;
    for (const Variable& output : wanted) outputs[output] = nullptr;
    function->Evaluate({{function->Arguments().at(0), minibatch}}, outputs, TestedDevice());
    Bits bits;
    for (const Variable& output : wanted) bits.push_back(BitsOf(outputs.at(output)));
    return bits;
}

Bits Differentiated(const FunctionPtr& function, const ValuePtr& minibatch) {
    const std::vector<Variable> leaves = LearnableLeaves(function);
    Values outputs = {{function, nullptr}}, gradients;
    for (const Variable& leaf : leaves) gradients[leaf] = nullptr;
    function->Gradients({{function->Arguments().at(0), minibatch}}, gradients, outputs, TestedDevice());
    Bits bits = {BitsOf(outputs.at(function))};
    for (const Variable& leaf : leaves) bits.push_back(BitsOf(gradients.at(leaf)));
    return bits;
}

}  // namespace CNTK::test
