#include "train/learning.h"

namespace CNTK::test {
namespace {

using Lines = std::vector<std::string>;

class Recorder final : public ProgressWriter {
public:
    using Counts = std::pair<size_t, size_t>;
    using Sums = std::pair<double, double>;

    Recorder(size_t every, size_t first) : ProgressWriter(every, first, every, first, every, first) {}

    void OnWriteTrainingUpdate(const Counts& samples, const Counts& updates, const Sums& loss,
                               const Sums& metric) override {
        Record("training", samples, updates, loss, metric);
    }
    void OnWriteTestUpdate(const Counts& samples, const Counts& updates, const Sums& metric) override {
        Record("test", samples, updates, metric);
    }
    void OnWriteDistributedSyncUpdate(const Counts& /*samples*/, const Counts& updates, const Sums&) override {
        Record("sync", updates);
    }
    void OnWriteTrainingSummary(size_t samples, size_t updates, size_t summaries, double loss, double metric,
                                size_t /*milliseconds*/) override {
        Record("trained", samples, updates, summaries, loss, metric);
    }
    void OnWriteTestSummary(size_t samples, size_t updates, size_t summaries, double metric,
                            size_t /*milliseconds*/) override {
        Record("tested", samples, updates, summaries, metric);
    }
    void Write(const std::wstring& key, double value) override { Record(std::string(key.begin(), key.end()), value); }
    void OnTrainingUpdateEnd() override { ++updatesEnded; }

    Lines lines;
    size_t updatesEnded = 0;

private:
    template <typename... Parts>
    void Record(std::string line, const Parts&... parts) {
        ((line += " " + testing::PrintToString(parts)), ...);
        lines.push_back(line);
    }
};

TEST(ProgressWriter, ReportsAtItsPeriod) {
    const struct {
        size_t every, first;
        Lines expected;
    } rows[] = {
        {3, 0, {"sync (0, 3)", "sync (3, 6)"}},
        {4, 2, {"sync (0, 1)", "sync (1, 2)", "sync (2, 4)", "sync (4, 8)"}},
        {0, 0, {"sync (0, 1)", "sync (1, 3)", "sync (3, 7)"}},
    };
    for (const auto& row : rows) {
        Recorder writer(row.every, row.first);
        writer.UpdateDistributedSync(0, nullptr);
        for (int i = 0; i < 8; ++i) writer.UpdateDistributedSync(5, nullptr);
        EXPECT_EQ(writer.lines, row.expected);
    }
}

TEST(ProgressWriter, HearsRunningSumsThatASummaryRestarts) {
    Bench bench;
    const Parameter w = bench.Weights({1}, {10});
    const Variable x = bench.GivenBatch({1}, {1, 3});
    const auto writer = std::make_shared<Recorder>(2, 0);
    // Each update takes 1 from w, so the loss goes 24, 22, 20 and so on.
    const TrainerPtr trainer = CreateTrainer(nullptr, Plus(w, x), Negate(x), {SgdAt(1)({w})}, {writer});
    for (const int updates : {5, 2}) {
        for (int i = 0; i < updates; ++i) trainer->TrainMinibatch(bench.arguments, false);
        trainer->SummarizeTrainingProgress();
        for (int i = 0; i < 2; ++i) trainer->TestMinibatch(bench.arguments);
        trainer->SummarizeTestProgress();
    }
    EXPECT_EQ(writer->lines, (Lines{
                                 "Learning rate per minibatch 1",
                                 "training (0, 4) (0, 2) (0, 46) (0, -8)",
                                 "training (4, 8) (2, 4) (46, 84) (-8, -16)",
                                 "trained 10 5 1 100 -20",
                                 "test (0, 4) (0, 2) (0, -8)",
                                 "tested 4 2 1 -8",
                                 "training (0, 4) (0, 2) (0, 26) (0, -8)",
                                 "trained 4 2 2 26 -8",
                                 "test (0, 4) (0, 2) (0, -8)",
                                 "tested 4 2 2 -8",
                             }));
    EXPECT_EQ(writer->updatesEnded, 7);
    EXPECT_EQ(writer->TotalTrainingUpdates(), 7);
    EXPECT_EQ(writer->TotalTestUpdates(), 4);
}

TEST(ProgressWriter, HearsOfEachChangeOfRate) {
    const auto writer = std::make_shared<Recorder>(1, 0);
    const LearningRateSchedule rate(Numbers{0.5, 0.5, 0.25}, kSamples, 8);
    const LearnerPtr learner = MomentumSGDLearner({Parameter(Array({1}, {1}))}, rate, 0.75);
    learner->AddProgressWriters({writer});
    for (int i = 0; i < 4; ++i) Update(learner, {1});
    EXPECT_EQ(writer->lines, (Lines{"Learning rate per 8 samples 0.5", "Momentum per minibatch 0.75",
                                    "Learning rate per 8 samples 0.25"}));
}

}  // namespace
}  // namespace CNTK::test
