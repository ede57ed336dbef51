// What the built-in learners share: rates, counts, state, checks and checkpoints.
#pragma once

#include <map>

#include "core/memory.h"
#include "train/learners/built_in.h"
#include "train/learners/recipe.h"
#include "train/learners/update_program.h"

namespace CNTK::train {

class RuleLearner : public Learner, public BuiltInLearner {
public:
    RuleLearner(const std::vector<Parameter>& parameters, const LearningRateSchedule& rate,
                AdditionalLearningOptions options, UpdateRule rule);

    bool Update(Gradients& gradients, size_t samples, bool sweepEnd) final;
    void ResetSmoothedGradients() final;
    void SetNeedToUpdateMasterParameter() final { m_mastersAreStale = true; }
    void SetRecipe(const LearningRecipe& recipe) override { m_recipe.Set(recipe); }
    void SwapAverages() final { m_recipe.SwapAverages(); }
    double LearningRate() const final { return Learner::LearningRate() * m_recipe.RateFactor(); }

    Dictionary CreateCheckpoint() override;
    /// If it throws, nothing has changed.
    void RestoreFromCheckpoint(const Dictionary& checkpoint) override;
    size_t CurrentVersion() const final { return 3; }

protected:
    /// The gradients have been checked.
    virtual void UpdateParameters(const Gradients& gradients, const Iteration& iteration);

private:
    struct Stored;

    void Step(const Gradients& gradients, size_t samples);
    Iteration NextIteration(double samples) const;
    void UpdateParameter(size_t index, NDArrayViewPtr gradient, Iteration iteration);
    bool MatchesMaster(size_t index) const;
    const std::vector<NDArrayViewPtr>& ArraysOf(size_t index);
    void Announce(const std::wstring& name, const TrainingParameterSchedule<double>& schedule);
    Stored Read(const Dictionary& checkpoint) const;

    UpdateRule m_rule;
    Recipe m_recipe{m_parameters};
    std::vector<std::vector<NDArrayViewPtr>> m_arrays;  // For each parameter, its weights and then its state.
    std::vector<std::pair<size_t, detail::Version>> m_lastWritten;  // Each one's time stamp and version.
    std::map<UpdateForm, UpdateProgram> m_programs;
    std::map<std::wstring, std::pair<std::wstring, double>> m_announced;
    double m_count = 0;
    size_t m_noiseSeed = Internal::GenerateRandomSeed();
    bool m_mastersAreStale = true;
};

}  // namespace CNTK::train
