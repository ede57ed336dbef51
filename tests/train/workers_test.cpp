// The Trainer's side of distribution, with threads for workers.
#include <barrier>
#include <thread>

#include "train/runs.h"

namespace CNTK::test {
namespace {

// Where two workers swap dictionaries.
struct Meeting {
    std::barrier<> everyone{2};
    Dictionary offers[2];
};

class ThreadCommunicator final : public DistributedCommunicator {
public:
    ThreadCommunicator(Meeting& meeting, size_t rank) : m_meeting(meeting), m_me{rank, L""} {}

    const WorkerSet& Workers() const override { return m_workers; }
    const DistributedWorkerDescriptor& CurrentWorker() const override { return m_me; }
    void Barrier() override { m_meeting.everyone.arrive_and_wait(); }

    void Gather(const Dictionary& mine, std::vector<DictionaryPtr>& all, const WorkerSet& /*to*/) override {
        m_meeting.offers[m_me.m_globalRank] = mine;
        Barrier();
        for (const Dictionary& offer : m_meeting.offers) all.push_back(std::make_shared<Dictionary>(offer));
        Barrier();
    }

    void AggregateInPlace(const std::vector<NDArrayViewPtr>& values, const WorkerSet& to) override {
        for (const NDArrayViewPtr& value : values) {
            Dictionary mine;
            mine[L"term"] = *value;
            std::vector<DictionaryPtr> all;
            Gather(mine, all, to);
            const auto term = [&](size_t rank) {
                return NumbersOf((*all[rank])[L"term"].Value<NDArrayView>().Alias());
            };
            Numbers sum = term(0);
            std::ranges::transform(sum, term(1), sum.begin(), std::plus());
            value->CopyFrom(*Array(value->Shape(), sum, value->GetDataType()));
        }
    }

    // A Trainer needs none of these.
    using Arrays = std::vector<NDArrayViewPtr>;
    DistributedCommunicatorPtr SubGroup(const WorkerSet&) const override { std::abort(); }
    void Concatenate(const std::vector<ValuePtr>&, std::vector<ValuePtr>&, const WorkerSet&) override { std::abort(); }
    void Concatenate(const Arrays&, Arrays&, const WorkerSet&) override { std::abort(); }
    void Aggregate(const Arrays&, Arrays&, const WorkerSet&) override { std::abort(); }

private:
    Meeting& m_meeting;
    DistributedWorkerDescriptor m_me;
    WorkerSet m_workers = {{0, L""}, {1, L""}};
};

class SummingLearner final : public DistributedLearner {
public:
    SummingLearner(const DistributedCommunicatorPtr& communicator, const LearnerPtr& learner)
        : DistributedLearner(communicator, learner, 0) {}

    using DistributedLearner::Update;
    bool Update(std::unordered_map<Parameter, NDArrayViewPtr>& gradients, MinibatchInfo& minibatch) override {
        const NDArrayViewPtr samples = Array({}, {static_cast<double>(minibatch.numberOfSamples)});
        std::vector<NDArrayViewPtr> terms = {samples, minibatch.trainingLossValue, minibatch.evalCriterionValue};
        for (const Parameter& parameter : m_parameters) {
            NDArrayViewPtr& gradient = gradients.at(parameter);
            if (!gradient)
                gradient = std::make_shared<NDArrayView>(parameter.GetDataType(), parameter.Shape(), TestedDevice());
            terms.push_back(gradient);
        }
        m_communicator->AggregateInPlace(terms, m_communicator->Workers());
        m_sampleCount += minibatch.numberOfSamples = static_cast<size_t>(samples->AsScalar<double>());
        if (minibatch.IsEmpty()) return false;
        ++m_minibatchCount;
        return m_learner->Update(gradients, minibatch.numberOfSamples, minibatch.atEndOfSweep);
    }
};

// Two runs whose learners are joined. They start with the same weights, but have dropout masks of their own.
class Workers : public testing::Test {
protected:
    std::vector<SmallRun> Pair(bool withAggregator = true) {
        std::vector<SmallRun> runs;
        for (const size_t rank : {0, 1}) {
            const auto communicator = std::make_shared<ThreadCommunicator>(m_meeting, rank);
            runs.emplace_back(1,
                              [&](const LearnerPtr& l) { return std::make_shared<SummingLearner>(communicator, l); });
            if (withAggregator)
                std::static_pointer_cast<DistributedLearner>(runs[rank].trainer->ParameterLearners()[1])
                    ->SetAsMetricAggregator();
        }
        return runs;
    }

    static void OnBoth(const std::function<void(size_t rank)>& work) {
        const std::jthread other(work, 1);
        work(0);
    }

    Meeting m_meeting;
    ScratchFolder m_folder;
};

TEST_F(Workers, OneWithoutDataKeepsInStepAndReportsTheTotals) {
    const SmallRun alone;
    alone.TrainUntil(1);
    const std::vector<SmallRun> runs = Pair();
    OnBoth([&](size_t rank) {
        Trainer& trainer = *runs[rank].trainer;
        const Values data = rank == 0 ? runs[0].Minibatch(0) : Values();
        EXPECT_TRUE(trainer.TrainMinibatch(data, false, TestedDevice()));
        EXPECT_EQ(trainer.PreviousMinibatchSampleCount(), 4);
        EXPECT_EQ(trainer.PreviousMinibatchLossAverage(), alone.trainer->PreviousMinibatchLossAverage());
        EXPECT_EQ(runs[rank].State()[0], alone.State()[0]);
        EXPECT_FALSE(trainer.TrainMinibatch(Values(), false, TestedDevice()));
    });
}

TEST_F(Workers, TestOnAllTheirSamples) {
    const SmallRun alone;
    const auto mean = [&](size_t number) {
        return alone.trainer->TestMinibatch(alone.Minibatch(number), TestedDevice());
    };
    const double expected = (mean(0) + mean(1)) / 2;
    const std::vector<SmallRun> runs = Pair();
    OnBoth([&](size_t rank) {
        Trainer& trainer = *runs[rank].trainer;
        EXPECT_DOUBLE_EQ(trainer.TestMinibatch(runs[rank].Minibatch(rank), TestedDevice(), true), expected);
        EXPECT_EQ(trainer.PreviousTestSampleCount(), 8);
        EXPECT_EQ(trainer.TestMinibatch(Values(), TestedDevice(), true), 0);
    });
}

TEST_F(Workers, GetTheirOwnStateBackFromOneCheckpoint) {
    const std::vector<SmallRun> first = Pair(), second = Pair();
    first[1].model->RootFunction()->SetAttribute(L"rngSeed", size_t{99});
    const std::wstring path = (m_folder.path / "run").wstring();
    OnBoth([&](size_t rank) {
        Dictionary mine;
        mine[L"rank"] = rank;
        first[rank].TrainUntil(2);
        first[rank].trainer->SaveCheckpoint(path, mine);
        EXPECT_EQ(second[rank].trainer->RestoreFromCheckpoint(path), mine);
        for (const SmallRun* run : {&first[rank], &second[rank]}) run->TrainUntil(4);
        EXPECT_EQ(second[rank].State()[0], first[rank].State()[0]);

        ExpectThrows([&] { first[rank].trainer->SaveCheckpoint(m_folder.path.wstring()); }, {"Cannot save"});
    });
}

TEST_F(Workers, StartFromTheMainOnesWeightsAndStatistics) {
    const std::vector<SmallRun> runs = Pair();
    for (const Parameter& parameter : runs[1].model->Parameters()) parameter.Value()->SetValue(7.0F);
    for (const Constant& statistic : runs[1].model->Constants()) statistic.Value()->SetValue(7.0F);
    OnBoth([&](size_t rank) { runs[rank].trainer->TrainMinibatch(Values(), false, TestedDevice()); });
    for (const SmallRun& run : runs) EXPECT_EQ(run.State(), StateAfter(0));
}

TEST_F(Workers, AgreeAgainAfterRestoringDifferentFiles) {
    const std::vector<SmallRun> runs = Pair();
    const auto path = [&](size_t number) { return (m_folder.path / std::to_string(number)).wstring(); };
    OnBoth([&](size_t rank) {
        for (const size_t number : {0, 1}) {
            runs[rank].TrainUntil(number + 1);
            runs[rank].trainer->SaveCheckpoint(path(number));
        }
        runs[rank].trainer->RestoreFromCheckpoint(path(rank));
        runs[rank].TrainUntil(4);
    });
    EXPECT_EQ(runs[1].State()[0], runs[0].State()[0]);
}

TEST_F(Workers, AllThrowIfOnlyOneFindsASessionsCheckpoint) {
    const std::vector<SmallRun> runs = Pair();
    SmallRun().trainer->SaveCheckpoint((m_folder.path / "0").wstring());
    std::ofstream(m_folder.path / "data") << "|x 1 2\n";
    OnBoth([&](size_t rank) {
        const MinibatchSourcePtr source = TextFormatMinibatchSource((m_folder.path / "data").wstring(), {{L"x", 2}});
        const auto session =
            CreateTrainingSession(runs[rank].trainer, source, 4, {{runs[rank].x, source->StreamInfo(L"x")}}, 8, 0,
                                  DataUnit::Sample, {(m_folder.path / std::to_string(rank)).wstring()});
        ExpectThrows([&] { session->Train(TestedDevice()); }, {"only 1 of 2 workers"});
    });
}

TEST_F(Workers, NameTheCheckpointThatDoesNotFit) {
    const std::wstring path = (m_folder.path / "run").wstring();
    SmallRun().trainer->SaveCheckpoint(path);
    const auto communicator = std::make_shared<ThreadCommunicator>(m_meeting, 0);
    const SmallRun run(1,
                       [&](const LearnerPtr& l) { return CreateDataParallelDistributedLearner(communicator, l, 0); });
    ExpectThrows([&] { run.trainer->RestoreFromCheckpoint(path); }, {"Cannot restore", "run.ckp"});
}

TEST_F(Workers, NeedOneAggregatorAndNoPlainLearner) {
    const SmallRun run = Pair(/*withAggregator=*/false)[0];
    ExpectThrows([&] { run.TrainUntil(1); }, {"SetAsMetricAggregator"});
    const std::vector<LearnerPtr>& learners = run.trainer->ParameterLearners();
    ExpectThrows(
        [&] { CreateTrainer(run.model, run.trainer->LossFunction(), {learners[0], Sgd()(learners[1]->Parameters())}); },
        {"all must be, or none"});
}

}  // namespace
}  // namespace CNTK::test
