// Times one workload. It prints the name, the median milliseconds per step, those of the first step, which compiles,
// and the first and last losses.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "cntk/device.h"
#include "stopwatch.h"
#include "workloads.h"

namespace benchmark {
namespace {

// Runs each minibatch once, and returns the last loss.
double RunRound(const Step& step) {
    double loss = 0;
    for (size_t batch = 0; batch < kBatches; ++batch) loss = step(batch);
    return loss;
}

void Measure(const std::string& name, double seconds) {
    const Step step = Workloads().at(name)();
    const Stopwatch cold;
    const double firstLoss = step(0), firstStep = cold.Milliseconds();
    double lastLoss = RunRound(step);

    std::vector<double> times;
    for (const Stopwatch total; total.Milliseconds() < 1e3 * seconds || times.size() < 2;) {
        const Stopwatch round;
        lastLoss = RunRound(step);
        times.push_back(round.Milliseconds() / kBatches);
    }
    if (!std::isfinite(lastLoss)) throw std::runtime_error(name + " diverged, so its time means nothing.");
    std::ranges::sort(times);
    std::printf("%s %.4f %.1f %.4f %.4f\n", name.c_str(), times[(times.size() - 1) / 2], firstStep, firstLoss,
                lastLoss);
}

}  // namespace
}  // namespace benchmark

int main(int argc, char** argv) try {
    std::string name;
    double seconds = 2;
    bool onGpu = false;
    CLI::App app("Times one of the benchmark's workloads.");
    app.add_option("name", name, "The workload")->required()->check(CLI::IsMember(benchmark::Workloads()));
    app.add_option("seconds", seconds, "How long to time it for")->capture_default_str();
    app.add_flag("--gpu", onGpu, "Run on GPU 0 instead of the CPU");
    CLI11_PARSE(app, argc, argv);

    using CNTK::DeviceDescriptor;
    DeviceDescriptor::TrySetDefaultDevice(onGpu ? DeviceDescriptor::GPUDevice(0) : DeviceDescriptor::CPUDevice());
    benchmark::Measure(name, seconds);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
