// Learners whose rule is a graph.
#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "train/criterion.h"
#include "train/rule_learner.h"

namespace CNTK {

using namespace detail;
using namespace train;

namespace {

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
    }

private:
    static void RequireHolder(const Variable& gradient, const Parameter& parameter) {
        if (!IsStored(gradient) || gradient.Shape() != parameter.Shape())
            Reject("UniversalLearner: the gradient of {} must be a Constant of its shape, not {}.", Describe(parameter),
                   Describe(gradient));
    }

    void UpdateParameters(const Gradients& gradients, const Step& /*step*/) override {
        for (size_t i = 0; i < m_parameters.size(); ++i) {
            m_gradients[i].GetValue()->CopyFrom(*gradients.at(m_parameters[i]));
            RecordUpdate(m_gradients[i]);
        }
        ValueMap outputs = Request({}, m_update->Outputs());
        m_update->Evaluate(ValueMap(), outputs, m_parameters[0].Value()->Device());
    }

    std::vector<Variable> m_gradients;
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
