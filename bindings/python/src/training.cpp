// Evaluator, Trainer and TrainingSession.
#include "bindings.h"

namespace CNTK::python {
namespace {

using Writers = const std::vector<ProgressWriterPtr>&;
using Streams = std::vector<std::pair<Variable, StreamFields>>;

Trainer& AsTrainer(Evaluator& evaluator) { return dynamic_cast<Trainer&>(evaluator); }

// Binds a member of Trainer, whose handle is that of an Evaluator.
template <typename Result>
auto OfTrainer(Result (Trainer::*member)() const) {
    return [member](Evaluator& self) { return (AsTrainer(self).*member)(); };
}

nb::tuple Train(Evaluator& self, const nb::dict& given, bool sweepEnd, const std::vector<Variable>& outputs,
                const DeviceDescriptor& device) {
    const ValueMap arguments = Arguments(given);
    ValueMap fetched = Wanted(outputs);
    const bool updated = Unlocked([&] { return AsTrainer(self).TrainMinibatch(arguments, sweepEnd, fetched, device); });
    return nb::make_tuple(updated, Results(fetched, outputs, /*asNumPy=*/true));
}

double Test(Evaluator& self, const nb::dict& given, const DeviceDescriptor& device, bool distributed) {
    const ValueMap arguments = Arguments(given);
    return Unlocked([&] { return self.TestMinibatch(arguments, device, distributed); });
}

void BindTrainer(nb::module_ module) {
    using MaybeFunction = const std::optional<FunctionPtr>&;
    module
        .def("new_evaluator",
             [](const FunctionPtr& metric, Writers writers) { return Handle(CreateEvaluator(metric, writers)); })
        .def("new_trainer",
             [](MaybeFunction model, const FunctionPtr& loss, MaybeFunction metric,
                const std::vector<LearnerPtr>& learners, Writers writers) {
                 return Handle<EvaluatorPtr>(
                     CreateTrainer(model.value_or(nullptr), loss, metric.value_or(nullptr), learners, writers));
             })
        .def("train", Train)
        .def("test", Test)
        .def("loss", OfTrainer(&Trainer::PreviousMinibatchLossAverage))
        .def("metric", OfTrainer(&Trainer::PreviousMinibatchEvaluationAverage))
        .def("samples", OfTrainer(&Trainer::PreviousMinibatchSampleCount))
        .def("units_seen", [](Evaluator& self, DataUnit unit) { return AsTrainer(self).TotalNumberOfUnitsSeen(unit); })
        .def("summarize_tests", &Evaluator::SummarizeTestProgress, kReleasesGil)
        .def(
            "summarize_training", [](Evaluator& self) { AsTrainer(self).SummarizeTrainingProgress(); }, kReleasesGil)
        .def("save", [](Evaluator& self, const std::wstring& path,
                        const Dictionary& state) { Unlocked([&] { AsTrainer(self).SaveCheckpoint(path, state); }); })
        .def(
            "restore",
            [](Evaluator& self, const std::wstring& path) { return AsTrainer(self).RestoreFromCheckpoint(path); },
            kReleasesGil);
}

class PythonSession final : public TrainingSession {
public:
    template <typename... Arguments>
    explicit PythonSession(nb::handle self, const Arguments&... arguments)
        : TrainingSession(arguments...), m_owner(self) {}

    size_t GetMinibatchSize() override { return m_owner.Call<size_t>("get_minibatch_size"); }
    void OnMinibatchStart() override { m_owner.Call("on_minibatch_start"); }
    bool OnMinibatchEnd() override { return m_owner.Call<bool>("_after_minibatch"); }
    void OnCheckpointStart(size_t index) override { m_owner.Call("on_checkpoint_start", index); }
    void OnCheckpointEnd(size_t index) override { m_owner.Call("on_checkpoint_end", index); }
    void OnCrossValidationStart(size_t index) override { m_owner.Call("on_cross_validation_start", index); }
    bool OnCrossValidationEnd(size_t index, double metric, size_t samples, size_t minibatches) override {
        return m_owner.Call<bool>("_after_cross_validation", index, metric, samples, minibatches);
    }

private:
    Owner m_owner;
};

/// A source or None, the sizes of its minibatches, and what feeds each input.
struct Feed {
    explicit Feed(nb::handle fields)
        : source(SourceInPython(fields[0])), sizes(nb::cast<MinibatchSizeSchedule>(fields[1])) {
        for (const auto& [variable, stream] : nb::cast<Streams>(fields[2])) streams[variable] = StreamFrom(stream);
    }

    MinibatchSourcePtr source;
    MinibatchSizeSchedule sizes;
    std::unordered_map<Variable, StreamInformation> streams;
};

using Period = std::pair<size_t, DataUnit>;

Handle<TrainingSessionPtr> NewSession(nb::handle self, const EvaluatorPtr& trainer, nb::handle trainingFeed,
                                      size_t maxSamples, Period progress,
                                      const std::tuple<std::wstring, size_t, DataUnit, bool, bool>& checkpoints,
                                      nb::handle validationFeed, Period validation, size_t validationSamples,
                                      nb::handle testFeed) {
    const Feed training(trainingFeed), validating(validationFeed), testing(testFeed);
    return Handle<TrainingSessionPtr>(std::make_shared<PythonSession>(
        self, std::dynamic_pointer_cast<Trainer>(trainer), training.source, training.sizes, training.streams,
        maxSamples, progress.first, progress.second, std::make_from_tuple<CheckpointConfig>(checkpoints),
        CrossValidationConfig(validating.source, validating.sizes, validation.first, validation.second,
                              validationSamples, validating.streams),
        TestConfig(testing.source, testing.sizes, testing.streams)));
}

}  // namespace

void BindTraining(nb::module_ module) {
    BindTrainer(module.def_submodule("trainer"));
    module.def_submodule("session")
        .def("new_handle", NewSession)
        .def("scheduled_size", [](TrainingSession& self) { return self.TrainingSession::GetMinibatchSize(); })
        .def("train", &TrainingSession::Train, kReleasesGil)
        .def("restore", &TrainingSession::RestoreFromCheckpoint, kReleasesGil);
}

}  // namespace CNTK::python
