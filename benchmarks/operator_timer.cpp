// Times model files for compare_operators.py, which would otherwise measure Python as much as the operator.
//
// Each line of input is `forward|backward SECONDS LEAST PATH`, and is answered with the median microseconds of a call.
// Backward means Forward and then Backward, to all the arguments. Their numbers are drawn from LEAST up to 0.9.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <random>

#include "CNTKLibrary.h"
#include "stopwatch.h"

namespace benchmark {
namespace {

using namespace CNTK;
using Values = std::unordered_map<Variable, ValuePtr>;

// As in operator_cases.py.
constexpr size_t kSequences = 16, kStepsEach = 8;

// Sequence i has 1 + i kStepsEach steps.
ValuePtr RandomValue(const Variable& variable, float least) {
    const DeviceDescriptor cpu = DeviceDescriptor::CPUDevice();
    std::mt19937 random(static_cast<unsigned>(Internal::NewUniqueId()));
    std::uniform_real_distribution<float> uniform(least, 0.9F);
    const auto draw = [&](size_t samples) {
        std::vector<float> numbers(samples * variable.Shape().TotalSize());
        std::ranges::generate(numbers, [&] { return uniform(random); });
        return numbers;
    };
    if (!variable.HasSequenceAxis()) return Value::CreateBatch(variable.Shape(), draw(1), cpu);
    std::vector<std::vector<float>> sequences(kSequences);
    for (size_t i = 0; i < kSequences; ++i) sequences[i] = draw(1 + i * kStepsEach);
    return Value::CreateBatchOfSequences(variable.Shape(), sequences, cpu);
}

class Operator {
public:
    Operator(const std::filesystem::path& path, float least) : m_function(Function::Load(path.wstring())) {
        for (const Variable& argument : m_function->Arguments()) m_arguments[argument] = RandomValue(argument, least);
    }

    ValuePtr Forward() const {
        Values outputs = {{m_output, nullptr}};
        m_function->Evaluate(m_arguments, outputs);
        return outputs[m_output];
    }

    void Backward() const {
        Values outputs = {{m_output, nullptr}}, gradients;
        const BackPropStatePtr state =
            m_function->Forward(m_arguments, outputs, DeviceDescriptor::CPUDevice(), {m_output});
        for (const auto& [argument, value] : m_arguments) gradients[argument] = nullptr;
        m_function->Backward(state, outputs, gradients);
    }

private:
    FunctionPtr m_function;
    Variable m_output = m_function->Output();
    Values m_arguments;
};

double Microseconds(const Operator& op, bool isBackward, double seconds) {
    std::vector<double> times;
    for (const Stopwatch total; total.Milliseconds() < 1e3 * seconds || times.size() < 3;) {
        const Stopwatch call;
        if (isBackward)
            op.Backward();
        else
            op.Forward();
        times.push_back(1e3 * call.Milliseconds());
    }
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2];
}

}  // namespace
}  // namespace benchmark

int main() try {
    CNTK::DeviceDescriptor::TrySetDefaultDevice(CNTK::DeviceDescriptor::CPUDevice());
    std::unique_ptr<benchmark::Operator> op;
    double seconds = 0;
    float least = 0;
    for (std::string direction, path, loaded; std::getline(std::cin >> direction >> seconds >> least >> std::ws, path);
         loaded = path) {
        if (path != loaded) op = std::make_unique<benchmark::Operator>(path, least);
        std::cout << benchmark::Microseconds(*op, direction == "backward", seconds) << '\n' << std::flush;
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
