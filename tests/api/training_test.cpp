// Schedules, learners, trainers, sessions, progress and distribution.
#include <fstream>

#include "api/api.h"

namespace api {
namespace {

using Gradients = std::unordered_map<Parameter, NDArrayViewPtr>;

struct Regression {
    Parameter w{{1}, 0.0F, kCpu};
    Variable x = InputVariable({1}, kFloat, L"x");
    FunctionPtr model = ElementTimes(w, x), loss = SquaredError(model, x);
    ValueMap data = {{x, Value::CreateBatch({1}, Floats{1, 1}, kCpu)}};
};

TEST(Api, ProtectedMembersOfLearnerAndEvaluator) {
    struct Idle final : Learner {
        explicit Idle(const Parameter& parameter) : Learner({parameter}, 0.5) {}
        bool Update(Gradients& /*gradients*/, size_t /*samples*/, bool /*sweepEnd*/) override { return false; }
        void ResetSmoothedGradients() override {}
        using Learner::GetCurrentTrainingParameterValue;
    };
    struct Own final : Evaluator {
        explicit Own(const FunctionPtr& metric) : Evaluator(metric, {}, true) {}
    };
    const Regression task;
    EXPECT_EQ(Idle(task.w).GetCurrentTrainingParameterValue(MomentumSchedule(std::vector<double>{0.9, 0.1})), 0.9);
    EXPECT_EQ(Own(task.loss).TestMinibatch(task.data, kCpu), 1);
}

TEST(Api, Schedules) {
    LearningRateSchedule rates(std::vector<double>{4, 2}, LearningRateSchedule::FullDataSweep,
                               LearningRateSchedule::IgnoredMinibatchSize);
    rates.Transform([](const double& rate) { return rate / 2; }).SetMinibatchSize(8);
    const MomentumSchedule momentum = MomentumAsTimeConstantSchedule(10.0);
    EXPECT_ALL(rates[1] == 1, rates.IsSweepBased(), rates.GetMinibatchSize() == 8, rates.CurrentVersion() == 2,
               TrainingParameterSchedule<double>::Deserialize(rates.Serialize()) == rates,
               MinibatchSizeSchedule(3)[0] == 3, TrainingParameterPerSampleSchedule(0.5).GetMinibatchSize() == 1,
               momentum[0] == MomentumFromTimeConstant(10),
               DefaultVarianceMomentum[0] == MomentumFromTimeConstant(720000));
}

TEST(Api, EveryLearnerDescends) {
    Parameter w({1}, 0.0F, kCpu);
    const Constant gradient({1}, 0.0F, kCpu);
    const ParameterUpdateFunctor descend = [](const Parameter& p, const Variable& g) { return Assign(p, p - g); };
    AdditionalLearningOptions options;
    options.l1RegularizationWeight = options.l2RegularizationWeight = 0;
    options.gaussianNoiseInjectionStdDev = 0.0;
    options.gradientClippingThresholdPerSample = 9;
    options.gradientClippingWithTruncation = false;
    options.dictOptions[Learner::MinibatchSizeKey] = Learner::IgnoredMinibatchSize;
    const LearnerPtr learners[] = {SGDLearner({w}, 0.1, options),
                                   MomentumSGDLearner({w}, 0.1, 0.5),
                                   NesterovLearner({w}, 0.1, 0.5),
                                   FSAdaGradLearner({w}, 0.1, 0.5),
                                   AdamLearner({w}, 0.1, 0.5),
                                   AdaGradLearner({w}, 0.1),
                                   RMSPropLearner({w}, 0.1, 0.9, 1.2, 0.7, 10, 0.1),
                                   AdaDeltaLearner({w}, 0.1),
                                   UniversalLearner({w}, descend),
                                   UniversalLearner({w}, {gradient}, descend(w, gradient)),
                                   Internal::UniversalLearner({w}, {{gradient, descend(w, gradient)}})};
    for (const LearnerPtr& learner : learners) {
        w.SetValue(ArrayOf({0}));
        Gradients gradients = {{w, ArrayOf({1})}};
        EXPECT_TRUE(learner->Update(gradients, 2, true));
        EXPECT_LT(w.Value()->AsScalar<float>(), 0);
    }

    Learner& learner = *learners[0];
    EXPECT_ALL(learner.IsCompatibleMode(), Learner::IsCompatibleMode(learner.GetLearningRateSchedule()),
               learner.Parameters()[0] == w, learner.TotalNumberOfSamplesSeen() == 2,
               learner.TotalNumberOfMinibatchesSeen() == 1, learner.TotalNumberOfSweepsSeen() == 1,
               learner.CurrentVersion() > 0, learner.GetOptions().Size() == 1);
    learner.RestoreFromCheckpoint(learner.CreateCheckpoint());
    learner.ResetSmoothedGradients();
    learner.SetNeedToUpdateMasterParameter();
    learner.AddProgressWriters({});
    learner.SetLearningRateSchedule(0.2);
    learner.ResetLearningRate(0.3);
    learner.SetMinibatchSize(4);
    EXPECT_ALL(learner.LearningRate() == 0.3, learner.GetMinibatchSize() == 4);
}

// Counts what reaches it.
struct Tally final : ProgressWriter {
    using Counts = const std::pair<size_t, size_t>&;
    using Sums = const std::pair<double, double>&;

    Tally() : ProgressWriter(1, 0, 1, 0, 1, 0) {}
    void OnWriteTrainingUpdate(Counts, Counts, Sums, Sums) override { events.insert("training"); }
    void OnWriteTestUpdate(Counts, Counts, Sums) override { events.insert("test"); }
    void OnWriteDistributedSyncUpdate(Counts, Counts, Sums) override { events.insert("sync"); }
    void OnTrainingUpdateEnd() override { events.insert("end"); }
    void OnWriteTrainingSummary(size_t, size_t, size_t, double, double, size_t) override { events.insert("trained"); }
    void OnWriteTestSummary(size_t, size_t, size_t, double, size_t) override { events.insert("tested"); }
    void Write(const std::wstring&, double) override { events.insert("value"); }

    std::unordered_set<std::string> events;
};

TEST(Api, ProgressWriters) {
    Tally tally;
    const ValuePtr sum = MakeSharedObject<Value>(ArrayOf({1}));
    tally.UpdateTraining(1, sum, sum);
    tally.UpdateTest(1, sum);
    tally.UpdateDistributedSync(1, sum);
    tally.WriteTrainingSummary(sum, sum);
    tally.WriteTestSummary(sum);
    tally.Write(L"key", 1);
    EXPECT_ALL(tally.events.size() == 7, tally.TotalTrainingUpdates() == 1, tally.TotalTestUpdates() == 1);

    const Folder folder;
    Internal::TensorBoardFileWriter board(folder / "log", Regression().model);
    board.WriteValue(L"loss", 1, 0);
    board.WriteImage(L"dot", ArrayOf({255})->AsShape({1, 1, 1, 1}), 0);
    EXPECT_ALL(board.Flush(), board.Close());
}

TEST(Api, TrainersAndEvaluators) {
    const Folder folder;
    const Regression task;
    const ProgressWriterPtr tally = MakeSharedObject<Tally>();
    const TrainerPtr trainer = CreateTrainer(task.model, task.loss, task.loss, {SGDLearner({task.w}, 0.25)}, {tally});
    const EvaluatorPtr evaluator = CreateEvaluator(task.loss);
    trainer->TrainMinibatch(task.data, true, kCpu);
    EXPECT_ALL(trainer->PreviousMinibatchLossAverage() == 1, trainer->PreviousMinibatchEvaluationAverage() == 1,
               trainer->PreviousMinibatchSampleCount() == 2, trainer->TotalNumberOfSamplesSeen() == 2,
               trainer->TotalNumberOfUnitsSeen(DataUnit::Sweep) == 1, trainer->Model() == task.model,
               trainer->LossFunction() == evaluator->EvaluationFunction(), trainer->ParameterLearners().size() == 1,
               trainer->ProgressWriters().count(tally) == 1, evaluator->TestMinibatch(task.data, kCpu) < 1);
    trainer->SummarizeTrainingProgress();
    evaluator->SummarizeTestProgress();
    trainer->SaveCheckpoint(folder / "checkpoint");
    EXPECT_EQ(trainer->RestoreFromCheckpoint(folder / "checkpoint").Size(), 0);
}

struct Session final : TrainingSession {
    using TrainingSession::TrainingSession;

    size_t GetMinibatchSize() override { return Trainer() ? TrainingSession::GetMinibatchSize() : 0; }
    void OnMinibatchStart() override { events.insert("start"); }
    bool OnMinibatchEnd() override { return events.insert("end").first != events.end(); }
    void OnCheckpointStart(size_t) override { events.insert("saving"); }
    void OnCheckpointEnd(size_t) override { events.insert("saved"); }
    void OnCrossValidationStart(size_t) override { events.insert("validating"); }
    bool OnCrossValidationEnd(size_t, double, size_t, size_t) override {
        return events.insert("validated").first != events.end();
    }

    std::unordered_set<std::string> events;
};

TEST(Api, Sessions) {
    const Folder folder;
    const Regression task;
    std::ofstream(folder.Narrow("data")) << "|x 1\n|x 1\n";
    const auto open = [&] {
        return TextFormatMinibatchSource(folder / "data", {{L"x", 1}}, MinibatchSource::FullDataSweep);
    };
    const MinibatchSourcePtr source = open();
    const std::unordered_map<Variable, StreamInformation> streams = {{task.x, source->StreamInfo(L"x")}};
    const TrainerPtr trainer = CreateTrainer(task.model, task.loss, task.loss, {SGDLearner({task.w}, 0.25)});
    Session session(trainer, source, 1, streams, 2, 0, DataUnit::Sample,
                    CheckpointConfig(folder / "checkpoint", 1, DataUnit::Minibatch),
                    CrossValidationConfig(open(), 1, 1), TestConfig(open()));
    session.Train(kCpu);
    session.RestoreFromCheckpoint(folder / "checkpoint");
    const TrainingSessionPtr plain = CreateTrainingSession(trainer, open(), 1, streams, 4, 0, DataUnit::Sample);
    plain->Train(kCpu);
    EXPECT_ALL(session.events.size() == 6, trainer->TotalNumberOfSamplesSeen() == 4);
}

TEST(Api, DistributionWithOneWorker) {
    Internal::SetMPIPackThreshold(Internal::GetMPIPackThreshold());
    Internal::UseSparseGradientAggregationInDataParallelSGD(
        Internal::ShouldUseSparseGradientAggregationInDataParallelSGD());
#ifdef CNTK_HAS_MPI
    const DistributedCommunicatorPtr plain = MPICommunicator();
    const QuantizedDistributedCommunicatorPtr quantized = QuantizedMPICommunicator(true, true, 1);
    const std::unordered_set<DistributedWorkerDescriptor> all = plain->Workers();
    std::vector<NDArrayViewPtr> values = {ArrayOf({2})}, sums, joined, residues, stripeResidues, none;
    std::vector<DictionaryPtr> gathered;
    plain->Barrier();
    plain->AggregateInPlace(values, all);
    plain->Aggregate(values, sums, all);
    plain->Concatenate(values, joined, all);
    plain->Gather(Dictionary(), gathered, all);
    plain->AllReduceSparseBlockColumn(none);
    quantized->QuantizedAggregateInPlace(values, residues, stripeResidues, all);
    quantized->QuantizedAggregate(values, residues, stripeResidues, none, residues, stripeResidues, all);
    const DistributedWorkerDescriptor& worker = plain->CurrentWorker();
    EXPECT_ALL(worker.IsMain(), worker.m_globalRank == 0, !worker.m_hostId.empty(),
               plain->SubGroup(all)->Workers().size() == 1, FloatsOf(sums[0]) == Floats{2},
               FloatsOf(joined[0]) == Floats{2}, gathered.size() == 1);

    const Parameter w({1}, 0.0F, kCpu);
    const DistributedLearnerPtr learners[] = {
        CreateDataParallelDistributedLearner(plain, SGDLearner({w}, 1.0), 0),
        CreateQuantizedDataParallelDistributedLearner(quantized, SGDLearner({w}, 1.0), 0),
        CreateBlockMomentumDistributedLearner(plain, SGDLearner({w}, 1.0), 0, 8)};
    for (const DistributedLearnerPtr& learner : learners) {
        const float before = w.Value()->AsScalar<float>();
        Gradients gradients = {{w, ArrayOf({1})}};
        const auto total = [] { return MakeSharedObject<NDArrayView>(1.0, DataType::Double, NDShape(), kCpu); };
        MinibatchInfo info{false, false, 1, total(), total()};
        learner->SetAsMetricAggregator();
        learner->Update(gradients, info);
        learner->DoAggregateMetricsIfNeeded(info.trainingLossValue, info.evalCriterionValue);
        EXPECT_ALL(w.Value()->AsScalar<float>() < before, !info.IsEmpty(), learner->IsMetricAggregator(),
                   learner->GetCommunicator() != nullptr, learner->ParallelizationAfter() == 0,
                   learner->MinibatchSizeScaleFactor() == 1);
    }
#else
    EXPECT_ANY_THROW(MPICommunicator());
#endif
    DistributedCommunicator::Finalize();
}

}  // namespace
}  // namespace api
