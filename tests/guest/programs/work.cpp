#include "guest/programs/work.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "CNTKLibrary.h"

namespace CNTK::test {
namespace {

constexpr size_t kWidth = 128, kSequences = 32, kSteps = 2;

DeviceDescriptor Host() { return DeviceDescriptor::CPUDevice(); }

/// A file of this thread's own.
struct ThreadsFile {
    ~ThreadsFile() { std::filesystem::remove(path); }

    std::filesystem::path path = std::filesystem::temp_directory_path() / ("cntk-guest-" + std::to_string(gettid()));
};

/// A convolution, a dense layer and a recurrence.
FunctionPtr BuildNetwork() {
    const auto weights = [](const NDShape& shape) {
        return Parameter(shape, DataType::Float, GlorotUniformInitializer(1, 1, 0, /*seed=*/1), Host());
    };
    const FunctionPtr maps =
        ReLU(Convolution(weights({3, 3, 2, 4}), InputVariable({8, 8, 2}, DataType::Float), {1, 1, 2}));
    const Variable before = PlaceholderVariable(NDShape{kWidth});
    const FunctionPtr state = Tanh(Times(weights({kWidth, 256}), Reshape(maps, {256})) + before);
    return Softmax(state->ReplacePlaceholders({{before, PastValue(state)}}));
}

std::unordered_map<Variable, ValuePtr> ArgumentsFor(const FunctionPtr& network) {
    const Variable input = network->Arguments().at(0);
    const NDShape shape = input.Shape().AppendShape({kSteps, kSequences});
    return {{input, std::make_shared<Value>(NDArrayView::RandomNormal<float>(shape, 0, 1, /*seed=*/2, Host()))}};
}

std::vector<float> ElementsOf(const ValuePtr& value) {
    const float* first = value->Data()->DataBuffer<float>();
    return {first, first + value->Shape().TotalSize()};
}

std::vector<float> OutputOf(const FunctionPtr& network) {
    std::unordered_map<Variable, ValuePtr> outputs = {{network->Output(), nullptr}};
    network->Evaluate(ArgumentsFor(network), outputs, Host());
    return ElementsOf(outputs.begin()->second);
}

}  // namespace

std::vector<float> EvaluateNetwork() { return OutputOf(BuildNetwork()); }

std::vector<float> TrainNetwork() {
    const FunctionPtr network = BuildNetwork();
    const TrainerPtr trainer = CreateTrainer(network, Square(network), {AdamLearner(network->Parameters(), 0.01, 0.9)});
    trainer->TrainMinibatch(ArgumentsFor(network), /*sweepEnd=*/false, Host());
    return OutputOf(network);
}

std::vector<float> SaveAndLoadNetwork() {
    const ThreadsFile file;
    BuildNetwork()->Save(file.path.wstring());
    return OutputOf(Function::Load(file.path.wstring(), Host()));
}

std::vector<float> ReadTextFile() {
    const ThreadsFile file;
    std::ofstream text(file.path);
    for (int row = 0; row < 200; ++row) text << "|n " << row << ".1\n";
    text.close();
    MinibatchSourceConfig config({CTFDeserializer(file.path.wstring(), {{L"n", 1}})});
    config.deserializers[0][L"chunkSizeInBytes"] = size_t{100};
    config.isMultithreaded = true;
    return ElementsOf(CreateCompositeMinibatchSource(config)->GetNextMinibatch(50, Host()).begin()->second.data);
}

}  // namespace CNTK::test
