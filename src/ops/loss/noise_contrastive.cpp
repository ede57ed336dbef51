// NCELoss: a logistic loss that tells the label from classes drawn as noise.
#include "cntk/ops/elementwise.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/losses.h"
#include "cntk/ops/random.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/shape.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace {

// What follows from the noise weights alone, worked out once.
struct Noise {
    Constant probabilities;  // q
    Constant logCounts;      // log(k q), as a row
    Constant importance;     // q over how often a sample includes the class
    Constant entropy;        // The sum of k q log(k q)
};

Constant Precomputed(const Variable& formula) {
    std::unordered_map<Variable, ValuePtr> outputs = {{formula, nullptr}};
    Combine({formula})->Evaluate({}, outputs, DeviceDescriptor::CPUDevice());
    return Constant(outputs[formula]->Data());
}

Noise NoiseOf(const Constant& weights, size_t samples, bool allowDuplicates, unsigned long seed) {
    const Constant q = Precomputed(ElementDivide(weights, ReduceSum(weights, Axis::AllStaticAxes())));
    const Variable counts = ElementTimes(ScalarLike(q, static_cast<double>(samples)), q), logCounts = Log(counts);
    return {q, Precomputed(Reshape(logCounts, {1, NDShape::InferredDimension})),
            Precomputed(ElementDivide(q, RandomSampleInclusionFrequency(q, samples, allowDuplicates, seed))),
            Precomputed(ReduceSum(ElementTimes(counts, logCounts), Axis::AllStaticAxes()))};
}

struct Model {
    Variable weights, biases, features;
};

FunctionPtr LossOnLabel(const Model& model, const Noise& noise, const Variable& label) {
    const auto entryOf = [&](const Variable& row) { return Reshape(Times(row, label), NDShape()); };
    const Variable product =
        ReduceSum(ElementTimes(model.features, Times(model.weights, label)), Axis::AllStaticAxes());
    const Variable score = product + entryOf(model.biases);
    return LogAddExp(score, entryOf(noise.logCounts)) - score;
}

FunctionPtr LossOnNoise(const Model& model, const Noise& noise, const Variable& drawn) {
    const auto entriesOf = [&](const Variable& row) {
        return Reshape(Times(row, drawn), {NDShape::InferredDimension});
    };
    const Variable scores = TransposeTimes(Times(model.weights, drawn), model.features) + entriesOf(model.biases);
    const Variable losses =
        ElementTimes(TransposeTimes(drawn, noise.importance), LogAddExp(scores, entriesOf(noise.logCounts)));
    const Constant samples = ScalarLike(noise.entropy, static_cast<double>(drawn.Shape()[1]));
    return ElementTimes(samples, ReduceSum(losses, Axis::AllStaticAxes())) - noise.entropy;
}

void RequireShapes(const Model& model, const Variable& labels) {
    const auto require = [](const Variable& x, size_t rank, const char* wanted, bool fits = true) {
        if (!x.Shape().IsUnknown() && (x.Shape().Rank() != rank || !fits))
            detail::Reject("{} must be {}.", Describe(x), wanted);
    };
    require(model.weights, 2, "[features x classes]");
    require(model.biases, 2, "[1 x classes]", model.biases.Shape().Rank() > 0 && model.biases.Shape()[0] == 1);
    require(model.features, 1, "a vector");
    require(labels, 1, "a vector");
    // This product infers the dimensions that the weights leave open, or says which disagree.
    TransposeTimes(model.weights, model.features);
}

}  // namespace

FunctionPtr NCELoss(const Variable& weights, const Variable& biases, const Variable& features, const Variable& labels,
                    const Constant& noiseWeights, size_t samples, bool allowDuplicates, unsigned long seed,
                    const std::wstring& name) {
    // As in CNTK, stored weights and biases lie inside the block.
    std::vector<Variable> operands = {features, labels};
    for (const Variable& x : {weights, biases})
        if (!detail::IsStored(x)) operands.push_back(x);

    return MakeBlock({L"NCE", name}, operands, [&](const std::vector<Variable>& inner) {
        const Model model{detail::IsStored(weights) ? weights : inner[2],
                          detail::IsStored(biases) ? biases : inner.back(), inner[0]};
        RequireShapes(model, labels);
        const Noise noise = NoiseOf(noiseWeights, samples, allowDuplicates, seed);
        const Variable onLabel = LossOnLabel(model, noise, inner[1]);
        return onLabel + LossOnNoise(model, noise, RandomSample(noise.probabilities, samples, allowDuplicates, seed));
    });
}

}  // namespace CNTK
