#include "train/learners/rule_learner.h"

#include "cntk/comparison.h"
#include "core/data_type.h"
#include "core/platform/floating_point.h"
#include "graph/variable_fields.h"
#include "tensor/array_state.h"

namespace CNTK::train {

using namespace detail;

namespace {

void RequireGradient(const Gradients& gradients, const Parameter& parameter) {
    const DataType type = parameter.Value()->GetDataType();
    if (!IsReal(type) || parameter.Value()->IsSparse())
        Reject("Learner: {} cannot be trained, since it does not hold dense real numbers.", Describe(parameter));
    const auto found = gradients.find(parameter);
    if (found == gradients.end() || !found->second) Reject("Learner: {} was given no gradient.", Describe(parameter));
    const NDArrayView& gradient = *found->second;
    if (gradient.Shape() != parameter.Shape() || gradient.GetDataType() != type)
        Reject("Learner: {} of type {} was given a gradient {} of type {}.", Describe(parameter), type,
               gradient.Shape(), gradient.GetDataType());
}

std::pair<size_t, Version> RevisionOf(const Parameter& parameter) {
    return {parameter.CurrentValueTimeStamp(), parameter.Value()->State().storage->version.load()};
}

}  // namespace

RuleLearner::RuleLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                         AdditionalLearningOptions options, UpdateRule rule)
    : Learner(parameters, rate, std::move(options)),
      m_rule(std::move(rule)),
      m_arrays(parameters.size()),
      m_lastWritten(parameters.size()) {}

bool RuleLearner::Update(Gradients& gradients, size_t samples, bool sweepEnd) {
    Announce(L"Learning rate", m_learningRateSchedule);
    if (m_rule.momentum) Announce(L"Momentum", *m_rule.momentum);
    if (m_learningRateSchedule.IsZeroFrom(m_learningRateSchedule.IsSweepBased() ? m_sweepCount : m_sampleCount))
        return false;
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    if (!std::isfinite(LearningRate())) Reject("Learner: the learning rate is {}.", LearningRate());
    if (samples == 0) Reject("Learner: an update needs at least one sample.");
    for (const Parameter& parameter : m_parameters) RequireGradient(gradients, parameter);

    m_recipe.Take(gradients, samples, [&](const Gradients& sums, size_t count) { Step(sums, count); });
    m_sampleCount += samples;
    ++m_minibatchCount;
    if (sweepEnd) ++m_sweepCount;
    return true;
}

void RuleLearner::Step(const Gradients& gradients, size_t samples) {
    if (Learner::LearningRate() == 0) return;
    Iteration iteration = NextIteration(static_cast<double>(samples));
    iteration.clipping = m_recipe.ClippingFactor(gradients, iteration.samples);
    UpdateParameters(gradients, iteration);
    m_count = iteration.count;
    m_mastersAreStale = false;
}

void RuleLearner::ResetSmoothedGradients() {
    m_count = 0;
    for (const std::vector<NDArrayViewPtr>& arrays : m_arrays)
        for (size_t i = 1; i < arrays.size(); ++i) arrays[i]->SetValue(0.0);
}

Iteration RuleLearner::NextIteration(double samples) const {
    const double gradientSamples = IsCompatibleMode() ? 1 : samples;
    const double rateSamples = IsCompatibleMode(m_learningRateSchedule)
                                   ? samples
                                   : static_cast<double>(m_learningRateSchedule.GetMinibatchSize());
    Iteration iteration = {
        .samples = samples,
        .gradientSamples = gradientSamples,
        .rate = LearningRate() * (samples / gradientSamples) / rateSamples,
        .current = [this](const auto& schedule) { return GetCurrentTrainingParameterValue(schedule); }};
    if (m_rule.count) iteration.count = m_rule.count(m_count, iteration);
    return iteration;
}

void RuleLearner::UpdateParameters(const Gradients& gradients, const Iteration& iteration) {
    for (size_t i = 0; i < m_parameters.size(); ++i) UpdateParameter(i, gradients.at(m_parameters[i]), iteration);
}

void RuleLearner::UpdateParameter(size_t index, NDArrayViewPtr gradient, Iteration iteration) {
    iteration.parameter = &m_parameters[index];
    const NDArrayViewPtr value = m_parameters[index].Value();
    if (gradient->IsSparse()) gradient = InFormat(*gradient, StorageFormat::SparseBlockCol);
    const UpdateForm form = {.type = value->GetDataType(),
                             .gradientType = gradient->GetDataType(),
                             .isSparse = gradient->IsSparse(),
                             .isNoisy = iteration.current(m_additionalOptions.gaussianNoiseInjectionStdDev) > 0};
    UpdateProgram& program =
        m_programs.try_emplace(form, m_rule, m_additionalOptions, form, value->Device()).first->second;
    program.Run(iteration, {*gradient, ArraysOf(index), *value, m_noiseSeed});
    if (form.isNoisy) ++m_noiseSeed;
    RecordUpdate(m_parameters[index]);
    m_lastWritten[index] = RevisionOf(m_parameters[index]);
}

// False once someone else has given a Float16 parameter another value.
bool RuleLearner::MatchesMaster(size_t index) const {
    const Parameter& parameter = m_parameters[index];
    return m_lastWritten[index] == RevisionOf(parameter) ||
           Internal::AreEqual(*ConvertedArray(*m_arrays[index][0], DataType::Float16), *parameter.Value());
}

// They are made at first use, since until then a parameter's shape and type may still be open.
const std::vector<NDArrayViewPtr>& RuleLearner::ArraysOf(size_t index) {
    const NDArrayViewPtr value = m_parameters[index].Value();
    std::vector<NDArrayViewPtr>& arrays = m_arrays[index];
    arrays.resize(1 + m_rule.stateCount);
    // Most updates are too small to change a half, so they add up in a float copy, the master.
    if (value->GetDataType() != DataType::Float16)
        arrays[0] = value;
    else if (m_mastersAreStale || !arrays[0] || !MatchesMaster(index))
        arrays[0] = ConvertedArray(*value, DataType::Float);
    for (NDArrayViewPtr& state : arrays)
        if (!state) state = std::make_shared<NDArrayView>(arrays[0]->GetDataType(), value->Shape(), value->Device());
    return arrays;
}

void RuleLearner::Announce(const std::wstring& name, const TrainingParameterSchedule<double>& schedule) {
    if (m_progressWriters.empty()) return;
    const size_t size = schedule.GetMinibatchSize();
    const std::wstring key =
        name + (IsCompatibleMode(schedule) ? L" per minibatch" : L" per " + std::to_wstring(size) + L" samples");
    const std::pair latest(key, GetCurrentTrainingParameterValue(schedule));
    if (std::exchange(m_announced[name], latest) == latest) return;
    for (const ProgressWriterPtr& writer : m_progressWriters) writer->Write(key, latest.second);
}

void RequireNonNegative(const char* setting, double value) {
    if (std::isnan(value) || value < 0) Reject("Learner: {} must be 0 or more, not {}.", setting, value);
}

LearnerPtr MakeLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                       AdditionalLearningOptions options, UpdateRule rule) {
    RequireNonNegative("l1RegularizationWeight", options.l1RegularizationWeight);
    RequireNonNegative("l2RegularizationWeight", options.l2RegularizationWeight);
    RequireNonNegative("gradientClippingThresholdPerSample", options.gradientClippingThresholdPerSample);
    options.gaussianNoiseInjectionStdDev.Transform([](double deviation) {
        RequireNonNegative("gaussianNoiseInjectionStdDev", deviation);
        return deviation;
    });
    return std::make_shared<RuleLearner>(parameters, rate, std::move(options), std::move(rule));
}

}  // namespace CNTK::train
