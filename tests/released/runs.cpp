#include "released/runs.h"

#include <map>

#include "cntk/layers.h"

namespace CNTK::test {
namespace {

using namespace Layers;
using Parameters = std::vector<Parameter>;
using MakeLearner = std::function<LearnerPtr(const Parameters&)>;

constexpr double kRate = 0.05;
constexpr size_t kWords = 7;

LearnerPtr Adam(const Parameters& all) { return AdamLearner(all, kRate, 0.9, true, 0.99, 1e-3); }
LearnerPtr Momentum(const Parameters& all) { return MomentumSGDLearner(all, kRate, 0.9); }

// Moves the weights by the sum of all their gradients so far.
FunctionPtr SummingRule(const Parameter& w, const Variable& gradient) {
    const Constant sum(w.Shape(), w.GetDataType(), 0, Cpu(), L"sum");
    return Assign(w, w - ElementTimes(Constant::Scalar(w.GetDataType(), kRate), Assign(sum, sum + gradient)));
}

std::vector<MakeLearner> EveryLearner() {
    const AdditionalLearningOptions options{.l1RegularizationWeight = 1e-3,
                                            .l2RegularizationWeight = 1e-2,
                                            .gaussianNoiseInjectionStdDev = 0.01,
                                            .gradientClippingThresholdPerSample = 0.5};
    const LearningRateSchedule falling(Numbers{0.1, 0.05, 0.02}, 4);
    return {
        [=](const Parameters& all) { return SGDLearner(all, falling, options); },
        Momentum,
        [](const Parameters& all) { return NesterovLearner(all, kRate, 0.9); },
        Adam,
        [](const Parameters& all) { return AdamLearner(all, kRate, 0.9, true, 0.99, 1e-3, /*adamax=*/true); },
        [](const Parameters& all) { return AdaGradLearner(all, kRate); },
        [](const Parameters& all) { return FSAdaGradLearner(all, kRate, 0.9); },
        [](const Parameters& all) { return RMSPropLearner(all, kRate, 0.9, 1.2, 0.7, 10, 0.1); },
        [](const Parameters& all) { return AdaDeltaLearner(all, 1.0, 0.9, 1e-3); },
        [](const Parameters& all) { return UniversalLearner(all, SummingRule); },
    };
}

StoredRun Training(const Variable& input, const FunctionPtr& model, const std::vector<LearnerPtr>& learners) {
    const FunctionPtr loss =
        ReduceMean(Square(model - Constant::Scalar(input.GetDataType(), 0.5)), Axis::AllStaticAxes());
    return {input, model, CreateTrainer(model, loss, learners)};
}

StoredRun Training(const Variable& input, const FunctionPtr& model, const MakeLearner& make = Adam) {
    return Training(input, model, {make(model->Parameters())});
}

Variable Samples(const NDShape& shape, DataType type = DataType::Float) {
    return InputVariable(shape, type, L"x", BatchAxis());
}
Variable Words() { return InputVariable({kWords}, /*isSparse=*/true, DataType::Float, L"x"); }

StoredRun VectorLayers() {
    const Variable x = Samples({4});
    return Training(x, Sequential({Dense(6), BatchNorm({.timeConstant = 10}), LeakyReLU(0.1), Layers::Dropout(0.25),
                                   LayerNorm(), Layers::Reshape({2, 3}), Dense(2, {.bias = false})})(x));
}

StoredRun ImageLayers() {
    const Variable x = Samples({8, 8, 2});
    const FunctionPtr maps =
        Sequential({Conv({3, 3}, 4, {.pad = true, .groups = 2, .bias = false}), BatchNorm({.timeConstant = 10}), Tanh,
                    MaxPool({2, 2}), ConvTranspose({3, 3}, 3, {.strides = {2}, .pad = true}),
                    Conv({2, 2}, 3, {.dilation = {2}}), AveragePool({2, 2})})(x);
    return Training(x, GlobalMaxPool()(maps) + GlobalAveragePool()(maps));
}

StoredRun RecurrentLayers() {
    const Variable x = Words();
    const Parameter start({3}, 0.1F);
    return Training(x, Sequential({Embedding(4), Recurrence(LSTM(3), {.initialStates = {start}}),
                                   Bidirectional(GRU(2), LSTM(2)), Fold(GRU(2), {.backward = true})})(x));
}

StoredRun StackedLayers() {
    const Variable x = Words();
    return Training(
        x, Sequential({Embedding(3), RNNStack(2, {.layers = 2, .bidirectional = true}), RNNStack(2, {.cell = L"gru"}),
                       RNNStack(2, {.cell = L"rnnTanh"}), RNNStack(3, {.cell = L"rnnReLU"})})(x));
}

StoredRun AttentionLayer() {
    const Variable x = Words();
    const FunctionPtr steps = Embedding(4)(x);
    return Training(x, Attention(Dense(4)(steps), Dense(4)(steps), {.heads = 2})(Dense(4)(steps)));
}

// Each learner has a matrix of its own.
StoredRun WithLearners(const Variable& x, const std::vector<MakeLearner>& makers) {
    std::vector<LearnerPtr> learners;
    std::vector<Variable> parts;
    for (const MakeLearner& make : makers) {
        const Parameter w({2, x.Shape()[0]}, x.GetDataType(), UniformInitializer(0.5));
        learners.push_back(make({w}));
        parts.emplace_back(Tanh(Times(w, x)));
    }
    return Training(x, Splice(parts, Axis(0)), learners);
}

#ifdef CNTK_HAS_MPI
StoredRun DataParallel() {
    return WithLearners(Samples({3}), {[](const Parameters& all) {
                            return CreateDataParallelDistributedLearner(MPICommunicator(), Adam(all), 0);
                        }});
}

StoredRun Quantized() {
    return WithLearners(Samples({3}), {[](const Parameters& all) {
                            const auto communicator = QuantizedMPICommunicator(true, true, 1);
                            return CreateQuantizedDataParallelDistributedLearner(communicator, Momentum(all), 0);
                        }});
}

StoredRun BlockMomentum() {
    return WithLearners(Samples({3}), {[](const Parameters& all) {
                            return CreateBlockMomentumDistributedLearner(MPICommunicator(), Momentum(all), 0, 6, 20.0);
                        }});
}
#endif

std::map<std::string, std::function<StoredRun()>> Runs() {
    return {
        {"vectors", VectorLayers},
        {"images", ImageLayers},
        {"recurrences", RecurrentLayers},
        {"stacks", StackedLayers},
        {"attention", AttentionLayer},
        {"learners_float", [] { return WithLearners(Samples({3}), EveryLearner()); }},
        {"learners_double", [] { return WithLearners(Samples({3}, DataType::Double), EveryLearner()); }},
        {"learners_half", [] { return WithLearners(Samples({3}, DataType::Float16), EveryLearner()); }},
        {"learners_sparse", [] { return WithLearners(Words(), EveryLearner()); }},
#ifdef CNTK_HAS_MPI
        {"data_parallel", DataParallel},
        {"quantized", Quantized},
        {"block_momentum", BlockMomentum},
#endif
    };
}

}  // namespace

Values StoredRun::Minibatch(size_t number) const {
    if (input.IsSparse()) {
        const std::vector<std::vector<size_t>> sentences = {{number % kWords, 2, 5}, {1}, {3, (2 * number) % kWords}};
        return {{input, Value::CreateBatchOfSequences<float>(kWords, sentences, Cpu())}};
    }
    const NDShape shape = input.Shape().AppendShape({3});
    Numbers numbers(shape.TotalSize());
    for (size_t i = 0; i < numbers.size(); ++i)
        numbers[i] = static_cast<double>((i * i * 7 + i + number) % 31) / 16 - 1;
    return {{input, std::make_shared<Value>(Array(shape, numbers, input.GetDataType()))}};
}

void StoredRun::TrainUntil(size_t steps) const {
    for (size_t step = trainer->TotalNumberOfUnitsSeen(DataUnit::Minibatch); step < steps; ++step)
        trainer->TrainMinibatch(Minibatch(step), false, Cpu());
}

Numbers StoredRun::OutputOf(const FunctionPtr& copy) const {
    Values outputs = {{copy->Output(), nullptr}};
    copy->Evaluate({{copy->Arguments().at(0), Minibatch(0).at(input)}}, outputs, Cpu());
    return NumbersOf(outputs.at(copy->Output()));
}

Numbers StoredRun::State() const {
    Numbers state;
    const auto append = [&](const Numbers& numbers) { state.insert(state.end(), numbers.begin(), numbers.end()); };
    for (const Parameter& parameter : model->Parameters()) append(NumbersOf(parameter.Value()));
    for (const Constant& constant : model->Constants()) append(NumbersOf(constant.Value()));
    return state;
}

std::vector<std::string> StoredRunNames() {
    std::vector<std::string> names;
    for (const auto& run : Runs()) names.push_back(run.first);
    return names;
}

StoredRun MakeStoredRun(const std::string& name, unsigned long seed) {
    Internal::ResetRandomSeed(seed);
    return Runs().at(name)();
}

}  // namespace CNTK::test
