// A small training run with every kind of state that a checkpoint must keep.
#pragma once

#include <fstream>

#include "train/learning.h"

namespace CNTK::test {

/// Batch normalisation, dropout, two learners, weight noise and a falling rate. Stored checkpoints depend on it.
struct SmallRun {
    explicit SmallRun(unsigned long seed = 1, const std::function<LearnerPtr(LearnerPtr)>& wrap = std::identity()) {
        const auto fixed = [](const NDShape& shape, double fill) { return Constant(shape, DataType::Float, fill); };
        const Parameter w({3, 2}, DataType::Float, UniformInitializer(1, seed));
        const Parameter scale({3}, 1.0F), bias({3}, 0.0F);
        const FunctionPtr normalized = BatchNormalization(Times(w, x), scale, bias, fixed({3}, 0), fixed({3}, 1),
                                                          fixed({}, 0), false, 20, 0, 1e-3, false);
        model = Dropout(normalized, 0.25, seed);
        const FunctionPtr loss = ReduceSum(Square(model - y), Axis(0));

        Internal::ResetRandomSeed(seed);
        const LearningRateSchedule falling(Numbers{0.1, 0.05, 0.02}, 12);
        trainer = CreateTrainer(
            model, loss, loss,
            {wrap(AdamLearner({w}, falling, 0.9, true, 0.99)),
             wrap(MomentumSGDLearner({scale, bias}, falling, 0.9, true, {.gaussianNoiseInjectionStdDev = 0.01}))});
    }

    /// Four samples, which depend only on the number.
    Values Minibatch(size_t number) const {
        Values values;
        for (const Variable& input : {x, y}) {
            std::vector<float> numbers(4 * input.Shape().TotalSize());
            for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<float>((i * i + number) % 7) / 4;
            values[input] = Value::CreateBatch(input.Shape(), numbers, TestedDevice());
        }
        return values;
    }

    size_t Steps() const { return trainer->TotalNumberOfUnitsSeen(DataUnit::Minibatch); }
    void TrainUntil(size_t steps) const {
        while (Steps() < steps) trainer->TrainMinibatch(Minibatch(Steps()), false, TestedDevice());
    }

    /// The parameters and the statistics.
    Sequences State() const {
        Sequences state;
        for (const Parameter& parameter : model->Parameters()) state.push_back(NumbersOf(parameter.Value()));
        for (const Constant& constant : model->Constants()) state.push_back(NumbersOf(constant.Value()));
        return state;
    }

    Variable x = InputVariable({2}, DataType::Float, L"x", BatchAxis());
    Variable y = InputVariable({3}, DataType::Float, L"y", BatchAxis());
    FunctionPtr model;
    TrainerPtr trainer;
};

inline Sequences StateAfter(size_t steps) {
    const SmallRun run;
    run.TrainUntil(steps);
    return run.State();
}

inline std::string Contents(const std::filesystem::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace CNTK::test
