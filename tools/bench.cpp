// Times a model on random data: first as a whole, then kernel by kernel, since timing those costs a little.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>

#include "cntk/timing.h"
#include "core/data_type.h"
#include "model.h"
#include "output.h"

namespace tool {

using namespace CNTK;
using Values = std::unordered_map<Variable, ValuePtr>;

namespace {

constexpr size_t kOpenSize = 64;
constexpr size_t kMaxElements = size_t{1} << 30;

void CloseInputs(Model& model) {
    model.ReplaceInputs([](const Port& input) {
        NDShape shape = input.variable.Shape();
        if (shape.IsUnknown()) Fail("The shape of '{0}' is unknown. Give it, as in --shape '{0}=8x8'.", input.label);
        for (size_t axis = 0; axis < shape.Rank(); ++axis)
            if (NDShape{shape[axis]}.HasUnboundDimension()) shape[axis] = kOpenSize;
        return InputLike(input, shape, input.variable.GetDataType(), input.variable.IsSparse());
    });
}

template <typename T>
NDArrayViewPtr RandomArray(const NDShape& shape, bool isOneHot, const DeviceDescriptor& device) {
    std::minstd_rand random;
    std::vector<T> numbers(shape.TotalSize() / (isOneHot ? shape[0] : 1), T(1.0F));
    if (!isOneHot) {
        std::ranges::generate(numbers, [&] { return T(std::uniform_real_distribution<float>()(random)); });
        return NDArrayView(shape, numbers).DeepClone(device);
    }
    std::vector<SparseIndexType> starts = {0}, rows;
    while (rows.size() < numbers.size()) {
        rows.push_back(static_cast<SparseIndexType>(random() % shape[0]));
        starts.push_back(starts.back() + 1);
    }
    return std::make_shared<NDArrayView>(shape, starts.data(), rows.data(), numbers.data(), numbers.size(), device);
}

ValuePtr RandomValue(const Port& input, const BenchOptions& options, const DeviceDescriptor& device) {
    const Variable& variable = input.variable;
    NDShape shape = variable.Shape();
    if (variable.HasSequenceAxis()) shape = shape.AppendShape({options.steps});
    if (variable.HasBatchAxis()) shape = shape.AppendShape({options.batchSize});
    const bool isOneHot = variable.IsSparse() && shape.Rank() > 0 && shape[0] > 0;
    if (shape.SubShape(isOneHot ? 1 : 0).TotalSize() > kMaxElements)
        Fail("A minibatch of '{}' would be {}. Lower --batch or --steps.", input.label, ShapeText(shape));
    const DataType type = variable.GetDataType();
    // Every table has an entry 0, and a mask of ones hides nothing.
    if (detail::IsExact(type) && !isOneHot)
        return std::make_shared<Value>(
            std::make_shared<NDArrayView>(type == DataType::Bool ? 1.0F : 0.0F, shape, device));
    const auto make = type == DataType::Double    ? RandomArray<double>
                      : type == DataType::Float16 ? RandomArray<float16>
                                                  : RandomArray<float>;
    return std::make_shared<Value>(make(shape, isOneHot, device));
}

class Workload {
public:
    Workload(const Model& model, const BenchOptions& options) : m_model(model) {
        for (const Port& input : model.inputs) m_arguments[input.variable] = RandomValue(input, options, model.device);
        for (const Port& output : model.outputs) {
            m_outputs[output.variable] = nullptr;
            if (options.trains && output.variable.NeedsGradient()) m_roots.insert(output.variable);
        }
        if (options.trains && m_roots.empty()) Fail("The model has no parameters to train.");
        for (const Parameter& parameter : model.function->Parameters()) m_gradients[parameter] = nullptr;
    }

    /// Returns the seconds that it took.
    double Run() const {
        const auto start = std::chrono::steady_clock::now();
        Values outputs = m_outputs;
        const BackPropStatePtr state = m_model.function->Forward(m_arguments, outputs, m_model.device, m_roots);
        if (!m_roots.empty()) {
            // Any numbers of the right shape will do as the outputs' gradients.
            std::erase_if(outputs, [&](const auto& output) { return !m_roots.contains(output.first); });
            Values gradients = m_gradients;
            m_model.function->Backward(state, outputs, gradients);
        }
        // Reading from a GPU waits for all the work that is queued on it.
        if (m_model.device.Type() == DeviceKind::GPU)
            outputs.begin()->second->Data()->DeepClone(DeviceDescriptor::CPUDevice());
        return detail::SecondsSince(start);
    }

private:
    const Model& m_model;
    Values m_arguments, m_outputs, m_gradients;
    std::unordered_set<Variable> m_roots;
};

// Runs for about so long, and returns the times in order of size.
std::vector<double> Repeat(const Workload& workload, double seconds) {
    Progress progress;
    std::vector<double> times;
    for (double spent = 0; times.empty() || spent < seconds;
         progress.Show(times.size(), "minibatches", spent / seconds))
        spent += times.emplace_back(workload.Run());
    std::ranges::sort(times);
    return times;
}

}  // namespace

void Bench(const ModelOptions& modelOptions, const BenchOptions& options) {
    Model model = LoadModel(modelOptions);
    CloseInputs(model);
    const Workload workload(model, options);
    const double first = workload.Run();
    const std::vector<double> times = Repeat(workload, options.seconds / 2);
    Internal::EnableNodeTiming();
    const size_t timedRuns = Repeat(workload, options.seconds / 2).size();

    const bool hasSteps = model.TakesSequences();
    const double median = times[times.size() / 2];
    const auto samples = static_cast<double>(options.batchSize * (hasSteps ? options.steps : 1));
    std::string report = fmt::format("minibatch  {} {}, {}\n", options.batchSize,
                                     hasSteps ? fmt::format("sequences of {} steps", options.steps) : "samples",
                                     options.trains ? "forward and backward" : "forward");
    for (const auto& [label, variable] : model.inputs)
        report += fmt::format("input      {} [{}]\n", label, ShapeText(variable.Shape()));
    report += fmt::format("first run  {:.3f} ms, with compiling\n", 1e3 * first);
    report += fmt::format("median     {:.3f} ms of {} runs, {:.0f} samples a second\n", 1e3 * median, times.size(),
                          samples / median);
    report += fmt::format("\nKernels, over {} more runs:\n{}", timedRuns, TakeKernelTimes());
    Write(std::cout, Printable(report));
}

}  // namespace tool
