// A user's program: it fits a convolution to y = 2x + 1, saves it, loads it, and fails unless it then maps 10 to 21.
#include <CNTKLibrary.h>

#include <cmath>
#include <cstdio>

using namespace CNTK;

namespace {

// Globals, because a program's own are made before those of a static library.
const DeviceDescriptor kCpu = DeviceDescriptor::CPUDevice();
const NDShape kPixel = {1, 1, 1};
const Variable kInput = InputVariable(kPixel, DataType::Float), kLabel = InputVariable(kPixel, DataType::Float);
const FunctionPtr kModel =
    Plus(Convolution(Parameter({1, 1, 1, 1}, 0.0f, kCpu), kInput), Parameter(kPixel, 0.0f, kCpu));

ValuePtr Batch(const std::vector<float>& pixels) { return Value::CreateBatch(kPixel, pixels, kCpu); }

}  // namespace

int main() {
    const LearnerPtr learner = SGDLearner(kModel->Parameters(), TrainingParameterPerSampleSchedule(0.05));
    const TrainerPtr trainer = CreateTrainer(kModel, SquaredError(kModel, kLabel), {learner});
    for (int step = 0; step < 200; ++step)
        trainer->TrainMinibatch({{kInput, Batch({-1, 0, 1})}, {kLabel, Batch({-1, 1, 3})}}, false, kCpu);
    kModel->Save(L"line.model");

    const FunctionPtr loaded = Function::Load(L"line.model", kCpu);
    std::unordered_map<Variable, ValuePtr> outputs = {{loaded->Output(), nullptr}};
    loaded->Evaluate({{loaded->Arguments()[0], Batch({10})}}, outputs, kCpu);
    const float answer = outputs[loaded->Output()]->AsScalar<float>();
    std::printf("10 maps to %g\n", answer);
    return std::abs(answer - 21) < 1e-3 ? 0 : 1;
}
