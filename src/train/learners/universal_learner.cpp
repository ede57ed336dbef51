// Learners whose rule is a graph.
#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "graph/walk.h"
#include "tensor/array_state.h"
#include "train/checkpoint/random_streams.h"
#include "train/criterion.h"
#include "train/learners/rule_learner.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

// CNTK neither writes nor reads these.
constexpr const wchar_t* kState = L"assigned_values";
constexpr const wchar_t* kStreams = L"random_streams";

// What the update assigns to, besides the parameters. Its other Constants are settings, which come from the code.
std::vector<Variable> StateOf(const Function& update, const std::vector<Parameter>& parameters) {
    const FlatGraph flat(update);
    std::unordered_set<Variable> known(parameters.begin(), parameters.end());
    std::vector<Variable> state;
    for (const Function* node : WalkGraph(update, {.intoBlocks = true}).preorder) {
        if (node->IsBlock() || node->OpName() != L"Assign") continue;
        if (const Variable target = flat.Resolve(node->Inputs()[0]); known.insert(target).second)
            state.push_back(target);
    }
    return state;
}

class GraphLearner final : public RuleLearner {
public:
    GraphLearner(const std::vector<Parameter>& parameters, std::vector<Variable> gradients, FunctionPtr update)
        : RuleLearner(parameters, TrainingParameterPerSampleSchedule(1.0), {}, {}),
          m_gradients(std::move(gradients)),
          m_update(std::move(update)) {
        if (m_gradients.size() != parameters.size())
            Reject("UniversalLearner: it has {} parameters, but {} gradients.", parameters.size(), m_gradients.size());
        for (size_t i = 0; i < parameters.size(); ++i) RequireHolder(m_gradients[i], parameters[i]);
        if (!m_update) Reject("UniversalLearner: the update is null.");
        if (const std::vector<Variable> arguments = m_update->Arguments(); !arguments.empty())
            Reject("UniversalLearner: the update depends on {}, which nothing feeds.", Describe(arguments[0]));
        m_state = StateOf(*m_update, parameters);
    }

    void SetRecipe(const LearningRecipe& recipe) override {
        if (std::isfinite(recipe.maxGradientNorm) || recipe.warmupSteps > 0 || recipe.cosineSteps > 0)
            Reject("UniversalLearner: its graph decides the rate and the clipping, so a recipe cannot.");
        RuleLearner::SetRecipe(recipe);
    }

    Dictionary CreateCheckpoint() override {
        std::vector<DictionaryValue> values;
        values.reserve(m_state.size());
        for (const Variable& variable : m_state) values.emplace_back(*variable.GetValue());
        Dictionary checkpoint = RuleLearner::CreateCheckpoint();
        checkpoint[kState] = std::move(values);
        checkpoint[kStreams] = RandomStreamsOf(*m_update);
        return checkpoint;
    }

    void RestoreFromCheckpoint(const Dictionary& checkpoint) override {
        if (!checkpoint.Contains(kState)) return RuleLearner::RestoreFromCheckpoint(checkpoint);
        const auto& values = checkpoint[kState].Value<std::vector<DictionaryValue>>();
        RequireFit(values);
        const Dictionary streamsBefore = RandomStreamsOf(*m_update);
        try {
            RestoreRandomStreams(*m_update, checkpoint.GetOrElse(kStreams, streamsBefore));
            RuleLearner::RestoreFromCheckpoint(checkpoint);
        } catch (...) {
            RestoreRandomStreams(*m_update, streamsBefore);
            throw;
        }
        for (size_t i = 0; i < values.size(); ++i) {
            m_state[i].GetValue()->CopyFrom(values[i].Value<NDArrayView>());
            RecordUpdate(m_state[i]);
        }
    }

private:
    void RequireFit(const std::vector<DictionaryValue>& values) const {
        if (values.size() != m_state.size())
            Reject("UniversalLearner: the checkpoint has {} arrays of state, but the update has {}.", values.size(),
                   m_state.size());
        for (size_t i = 0; i < values.size(); ++i) {
            const auto& stored = values[i].Value<NDArrayView>();
            const NDArrayViewPtr own = m_state[i].GetValue();
            if (stored.Shape() != own->Shape() || stored.GetDataType() != own->GetDataType())
                Reject("UniversalLearner: the update keeps {} of {}, but the checkpoint has {} of {}.",
                       Describe(m_state[i]), own->GetDataType(), stored.Shape(), stored.GetDataType());
        }
    }

    static void RequireHolder(const Variable& gradient, const Parameter& parameter) {
        if (!IsStored(gradient) || gradient.Shape() != parameter.Shape())
            Reject("UniversalLearner: the gradient of {} must be a Constant of its shape, not {}.", Describe(parameter),
                   Describe(gradient));
    }

    // Accumulated gradients of Float16 come in Float.
    static NDArrayViewPtr AsHeld(const NDArrayViewPtr& gradient, const Variable& holder) {
        return gradient->GetDataType() == holder.GetDataType() ? gradient
                                                               : ConvertedArray(*gradient, holder.GetDataType());
    }

    void UpdateParameters(const Gradients& gradients, const Iteration& /*iteration*/) override {
        for (size_t i = 0; i < m_parameters.size(); ++i) {
            m_gradients[i].GetValue()->CopyFrom(*AsHeld(gradients.at(m_parameters[i]), m_gradients[i]));
            RecordUpdate(m_gradients[i]);
        }
        ValueMap outputs = Request({}, m_update->Outputs());
        m_update->Evaluate(ValueMap(), outputs, m_parameters[0].Value()->Device());
    }

    std::vector<Variable> m_gradients, m_state;
    FunctionPtr m_update;
};

}  // namespace

LearnerPtr UniversalLearner(const std::vector<Parameter>& parameters, const std::vector<Variable>& gradients,
                            FunctionPtr update) {
    return std::make_shared<GraphLearner>(parameters, gradients, std::move(update));
}

LearnerPtr Internal::UniversalLearner(const std::vector<Parameter>& parameters,
                                      const std::vector<std::pair<Variable, FunctionPtr>>& updates) {
    std::vector<Variable> gradients, outputs;
    for (const auto& [gradient, update] : updates) {
        if (!update) Reject("UniversalLearner: the update from {} is null.", Describe(gradient));
        gradients.push_back(gradient);
        for (const Variable& output : update->Outputs()) outputs.push_back(output);
    }
    return CNTK::UniversalLearner(parameters, gradients, outputs.empty() ? nullptr : Combine(outputs));
}

LearnerPtr UniversalLearner(const std::vector<Parameter>& parameters, const ParameterUpdateFunctor& rule) {
    if (!rule) Reject("UniversalLearner: the rule is empty.");
    std::vector<std::pair<Variable, FunctionPtr>> updates;
    for (const Parameter& parameter : parameters) {
        const NDArrayViewPtr weights = parameter.Value();
        const Constant gradient(weights->Shape(), weights->GetDataType(), 0, weights->Device(), L"gradient");
        updates.emplace_back(gradient, rule(parameter, gradient));
    }
    return Internal::UniversalLearner(parameters, updates);
}

}  // namespace CNTK
