#include "cntk/learner.h"

#include "core/error.h"
#include "graph/variable_fields.h"

namespace CNTK {

using namespace detail;

namespace {

// An object that is never destroyed, at an address that a reference can be bound to before any code has run.
template <typename T>
union NeverDestroyed {
    explicit NeverDestroyed(T value) : object(std::move(value)) {}
    ~NeverDestroyed() {}

    T object;
};

#ifdef __clang__
#pragma clang diagnostic ignored "-Wexit-time-destructors"  // These destructors do nothing.
#endif

// With static linking, the program's own globals would be constructed first, and may use these.
[[gnu::init_priority(200)]] const NeverDestroyed<std::wstring> kMinibatchSizeKey(L"MinibatchSize");
[[gnu::init_priority(200)]] const NeverDestroyed<MomentumSchedule> kVarianceMomentum(
    MomentumAsTimeConstantSchedule(720000.0));

}  // namespace

constinit const std::wstring& Learner::MinibatchSizeKey = kMinibatchSizeKey.object;
const size_t Learner::IgnoredMinibatchSize = 0;

constinit const MomentumSchedule& DefaultVarianceMomentum = kVarianceMomentum.object;

Learner::Learner(const std::vector<Parameter>& parameters, const LearningRateSchedule& schedule,
                 AdditionalLearningOptions options)
    : m_parameters(parameters), m_learningRateSchedule(schedule), m_additionalOptions(std::move(options)) {
    if (parameters.empty()) Reject("Learner: it needs at least one parameter.");
    std::unordered_set<Parameter> seen;
    for (const Parameter& parameter : parameters)
        if (!seen.insert(parameter).second) Reject("Learner: {} is listed twice.", Describe(parameter));
}

Learner::~Learner() = default;

void Learner::SetNeedToUpdateMasterParameter() {
    Throw<std::logic_error>("Learner: this one keeps no float copies of its parameters.");
}

void Learner::SetRecipe(const LearningRecipe& /*recipe*/) {
    Throw<std::logic_error>("Learner: only a built-in learner that is not distributed takes a recipe.");
}

void Learner::SwapAverages() { Throw<std::logic_error>("Learner: this one keeps no averages."); }

void Learner::RestoreFromCheckpoint(const Dictionary& /*checkpoint*/) {
    Throw<std::logic_error>("Learner: this one cannot be restored, since it does not override RestoreFromCheckpoint.");
}

size_t Learner::CurrentVersion() const {
    Throw<std::logic_error>("Learner: this one has no version, since it does not override CurrentVersion.");
}

void Learner::ResetLearningRate(const LearningRateSchedule& schedule) {
    m_learningRateSchedule = schedule.Delayed(schedule.IsSweepBased() ? m_sweepCount : m_sampleCount);
}

void Learner::AddProgressWriters(const std::vector<ProgressWriterPtr>& writers) {
    for (const ProgressWriterPtr& writer : writers)
        if (!writer) Reject("Learner: a progress writer is null.");
    m_progressWriters.insert(writers.begin(), writers.end());
}

bool Learner::IsCompatibleMode() const {
    return GetOptions().Contains(MinibatchSizeKey) && GetMinibatchSize() == IgnoredMinibatchSize;
}

}  // namespace CNTK
