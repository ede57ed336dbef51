// Schedules and learners, among them those that are written in Python.
#include "bindings.h"

namespace CNTK::python {
namespace {

using GradientMap = std::unordered_map<Parameter, NDArrayViewPtr>;

class PythonLearner final : public Learner {
public:
    PythonLearner(nb::handle self, const std::vector<Parameter>& parameters, const LearningRateSchedule& rate)
        : Learner(parameters, rate), m_owner(self) {}

    bool Update(GradientMap& gradients, size_t samples, bool sweepEnd) override {
        const bool goesOn = m_owner.Call<bool>("_update", gradients, samples, sweepEnd);
        m_sampleCount += samples;
        ++m_minibatchCount;
        m_sweepCount += sweepEnd ? 1 : 0;
        return goesOn;
    }

    void ResetSmoothedGradients() override { m_owner.Call("reset_smoothed_gradients"); }

    // The counts join the subclass's own state, since schedules and sessions go by them.
    Dictionary CreateCheckpoint() override {
        auto checkpoint = m_owner.Call<Dictionary>("_checkpoint");
        checkpoint[kCounts] = std::vector<DictionaryValue>{m_sampleCount, m_minibatchCount, m_sweepCount};
        return checkpoint;
    }

    void RestoreFromCheckpoint(const Dictionary& checkpoint) override {
        Dictionary own;
        for (const auto& [key, value] : checkpoint)
            if (key != kCounts) own[key] = value;
        m_owner.Call("restore_from_checkpoint", own);
        if (!checkpoint.Contains(kCounts)) return;
        const auto& counts = checkpoint[kCounts].Value<std::vector<DictionaryValue>>();
        std::tie(m_sampleCount, m_minibatchCount, m_sweepCount) =
            std::tuple(counts.at(0).Value<size_t>(), counts.at(1).Value<size_t>(), counts.at(2).Value<size_t>());
    }

private:
    static constexpr const wchar_t* kCounts = L"samples_minibatches_sweeps";

    Owner m_owner;
};

template <typename T>
void BindSchedule(nb::module_ module) {
    using Schedule = TrainingParameterSchedule<T>;
    module.def("constant", [](T value, size_t minibatchSize) { return Schedule(value, minibatchSize); })
        .def("staged", [](const std::vector<std::pair<size_t, T>>& stages, size_t epochSize,
                          size_t minibatchSize) { return Schedule(stages, epochSize, minibatchSize); })
        .def("at", [](const Schedule& self, size_t count) { return self[count]; })
        .def("is_sweep_based", &Schedule::IsSweepBased)
        .def("minibatch_size", &Schedule::GetMinibatchSize)
        .def("with_minibatch_size",
             [](Schedule copy, size_t size) {
                 copy.SetMinibatchSize(size);
                 return copy;
             })
        .def("serialize", &Schedule::Serialize);
}

AdditionalLearningOptions OptionsFrom(double l1, double l2, const LearningRateSchedule& noise, double threshold,
                                      bool truncates, const Dictionary& others) {
    return {l1, l2, noise, threshold, truncates, others};
}

void BindRules(nb::module_& module) {
    nb::class_<AdditionalLearningOptions>(module, "Options");
    module.def("options", OptionsFrom)
        .def("sgd", SGDLearner)
        .def("momentum_sgd", MomentumSGDLearner)
        .def("nesterov", NesterovLearner)
        .def("adam", AdamLearner)
        .def("adamw",
             [](const std::vector<Parameter>& parameters, const LearningRateSchedule& rate, double beta1, double beta2,
                double epsilon, double decay, const std::vector<Parameter>& undecayed) {
                 return AdamWLearner(parameters, rate, {beta1, beta2, epsilon, decay, undecayed});
             })
        .def("adagrad", AdaGradLearner)
        .def("fsadagrad", FSAdaGradLearner)
        .def("rmsprop", RMSPropLearner)
        .def("adadelta", AdaDeltaLearner)
        .def("universal", nb::overload_cast<const std::vector<Parameter>&, const std::vector<Variable>&, FunctionPtr>(
                              UniversalLearner))
        .def("in_python",
             [](nb::handle self, const std::vector<Parameter>& parameters, const LearningRateSchedule& rate) {
                 return Handle<LearnerPtr>(std::make_shared<PythonLearner>(self, parameters, rate));
             });
    module.attr("MINIBATCH_SIZE_KEY") = Learner::MinibatchSizeKey;
}

}  // namespace

void BindLearners(nb::module_ module) {
    BindSchedule<double>(module.def_submodule("schedule"));
    BindSchedule<size_t>(module.def_submodule("size_schedule"));
    module.def_submodule("schedule").def("momentum_from_time_constant", MomentumFromTimeConstant);

    nb::module_ learner = module.def_submodule("learner");
    BindRules(learner);
    learner.def("parameters", &Learner::Parameters)
        .def("rate", &Learner::LearningRate)
        .def("schedule", &Learner::GetLearningRateSchedule)
        .def("reset_rate", &Learner::ResetLearningRate)
        .def("samples_seen", &Learner::TotalNumberOfSamplesSeen)
        .def("minibatches_seen", &Learner::TotalNumberOfMinibatchesSeen)
        .def("sweeps_seen", &Learner::TotalNumberOfSweepsSeen)
        .def("minibatch_size", &Learner::GetMinibatchSize)
        .def("set_minibatch_size", &Learner::SetMinibatchSize)
        .def("is_compatible_mode", [](const Learner& self) { return self.IsCompatibleMode(); })
        .def("add_writers", &Learner::AddProgressWriters)
        .def("update", &Learner::Update, kReleasesGil)
        .def("reset", &Learner::ResetSmoothedGradients, kReleasesGil)
        .def("set_recipe",
             [](Learner& self, double norm, size_t minibatches, size_t warmup, size_t cosine, double share,
                double decay) { self.SetRecipe({norm, minibatches, warmup, cosine, share, decay}); })
        .def("swap_averages", &Learner::SwapAverages, kReleasesGil)
        .def("refresh_masters", &Learner::SetNeedToUpdateMasterParameter)
        .def("checkpoint", &Learner::CreateCheckpoint, kReleasesGil)
        .def("restore", [](Learner& self, const Dictionary& checkpoint) {
            Unlocked([&] { self.RestoreFromCheckpoint(checkpoint); });
        });
}

}  // namespace CNTK::python
