// Measures how time and memory grow with the batch, the sequences and the depth, and how serving grows with threads.
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <thread>

#include "CNTKLibrary.h"
#include "cntk/layers.h"
#include "stopwatch.h"

namespace benchmark {
namespace {

using namespace CNTK;
using namespace CNTK::Layers;
using Values = std::unordered_map<Variable, ValuePtr>;

constexpr size_t kWidth = 256;
constexpr int kRounds = 9;

struct Size {
    size_t batch, length, depth;
};

// Free memory is handed back first, so that what reuses it counts.
double ResidentPages() {
    malloc_trim(0);
    double mapped = 0, resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident;
}

// Dense layers or, for sequences, LSTMs, with one minibatch for them. A bias comes before them, so that the first layer
// passes a gradient back as the others do, and ten times the layers are ten times the arithmetic.
struct Network {
    explicit Network(const Size& size)
        : input(InputVariable({kWidth}, DataType::Float)), model(input + Parameter({kWidth}, 0.0f)) {
        for (size_t i = 0; i < size.depth; ++i)
            model = size.length > 1 ? Recurrence(LSTM(kWidth))(model) : Tanh(Dense(kWidth)(model));
        const std::vector<std::vector<float>> sequences(size.batch, std::vector(size.length * kWidth, 0.1f));
        arguments[input] = Value::Create({kWidth}, sequences, DeviceDescriptor::CPUDevice());
    }

    Variable input;
    FunctionPtr model;
    Values arguments;
};

class Training {
public:
    explicit Training(const Size& size)
        : m_pages(-ResidentPages()),
          m_network(size),
          m_trainer(CreateTrainer(m_network.model, SquaredError(m_network.model, m_network.input),
                                  {SGDLearner(m_network.model->Parameters(), 1e-3)})) {
        Milliseconds(2);
        m_pages += ResidentPages();
    }

    double Pages() const { return m_pages; }

    double Milliseconds(int steps) const {
        const Stopwatch watch;
        for (int step = 0; step < steps; ++step) m_trainer->TrainMinibatch(m_network.arguments, false);
        return watch.Milliseconds() / steps;
    }

private:
    double m_pages;
    Network m_network;
    TrainerPtr m_trainer;
};

double MedianOf(const std::function<double()>& measure) {
    std::vector<double> results(kRounds);
    std::ranges::generate(results, measure);
    std::ranges::sort(results);
    return results[kRounds / 2];
}

void CompareSizes(const char* what, const Size& smallSize, const Size& largeSize) {
    const Training small(smallSize), large(largeSize);
    const double time = MedianOf([&] { return large.Milliseconds(3) / small.Milliseconds(30); });
    std::printf("ten times %-24s %5.1f times the time, %5.1f times the memory\n", what, time,
                large.Pages() / small.Pages());
}

double CallsInAQuarterSecond(const Network& network, size_t threadCount) {
    std::atomic<int> calls = 0;
    std::vector<std::jthread> threads(threadCount);
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            for (const Stopwatch watch; watch.Milliseconds() < 250; ++calls) {
                Values outputs = {{network.model, nullptr}};
                network.model->Evaluate(network.arguments, outputs);
            }
        });
    }
    threads.clear();
    return calls;
}

void CompareThreads(const char* what, const Size& size) {
    const Network network(size);
    SetMaxNumCPUThreads(1);
    const double gain = MedianOf([&] { return CallsInAQuarterSecond(network, 2) / CallsInAQuarterSecond(network, 1); });
    SetMaxNumCPUThreads(0);
    std::printf("two threads serving %-14s %5.2f times the calls of one\n", what, gain);
}

void MeasureIdleness() {
    const Training training({64, 1, 2});
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::printf("the second after training uses %.0f ms of CPU\n",
                1e3 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
}

}  // namespace
}  // namespace benchmark

int main() try {
    using namespace benchmark;
    CNTK::DeviceDescriptor::TrySetDefaultDevice(CNTK::DeviceDescriptor::CPUDevice());
    MeasureIdleness();  // First, so that what the library sets up once is not counted as a model's memory.
    CompareSizes("the batch, dense:", {128, 1, 3}, {1280, 1, 3});
    CompareSizes("the batch, LSTM:", {16, 20, 1}, {160, 20, 1});
    CompareSizes("the length, LSTM:", {16, 20, 1}, {16, 200, 1});
    CompareSizes("the depth, dense:", {128, 1, 3}, {128, 1, 30});
    CompareSizes("the depth, LSTM:", {16, 20, 1}, {16, 20, 10});
    CompareThreads("dense layers:", {1, 1, 8});
    CompareThreads("an LSTM:", {1, 15, 1});
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
