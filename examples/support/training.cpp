#include "support/training.h"

using namespace CNTK;

namespace examples {
namespace {

LearningRateSchedule FallingRate(double first, size_t samples) {
    constexpr int kStages = 100;
    std::vector<double> rates;
    for (int left = kStages; left > 0; --left) rates.push_back(first * left / kStages);
    // Adam moves a weight by about the rate. A rate per minibatch would be divided by the minibatch's size first.
    return TrainingParameterPerSampleSchedule(rates, samples / kStages + 1);
}

}  // namespace

TrainerPtr ClassifierTrainer(const FunctionPtr& scores, const Variable& labels, double rate, size_t epochs,
                             size_t epochSamples) {
    const LearnerPtr adam =
        AdamLearner(scores->Parameters(), FallingRate(rate, epochs * epochSamples), /*momentum=*/0.9,
                    /*unitGain=*/true, /*varianceMomentum=*/0.999);
    return CreateTrainer(scores, CrossEntropyWithSoftmax(scores, labels), ClassificationError(scores, labels), {adam},
                         {CreateTerminalProgressWriter(epochSamples)});
}

}  // namespace examples
