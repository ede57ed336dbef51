#include "train/learning.h"

namespace CNTK::test {
namespace {

using Stages = std::vector<std::pair<size_t, double>>;

TEST(Schedule, GivesEachCountItsValueAlsoAfterStoring) {
    const struct {
        const char* name;
        LearningRateSchedule schedule;
        Numbers atCounts0To5;
    } rows[] = {
        {"constant", 3, {3, 3, 3, 3, 3, 3}},
        {"by sweeps", Numbers{3, 2, 1}, {3, 2, 1, 1, 1, 1}},
        {"by samples", {Numbers{3, 2, 1}, 2, 64}, {3, 3, 2, 2, 1, 1}},
        {"stages", {Stages{{2, 3}, {1, 1}}, 2}, {3, 3, 3, 3, 1, 1}},
        {"delayed", LearningRateSchedule(Numbers{3, 2}).Delayed(2), {3, 3, 3, 2, 2, 2}},
        {"an endless epoch", {Numbers{3, 2}, SIZE_MAX}, {3, 3, 3, 3, 3, 3}},
        {"endless, delayed",
         LearningRateSchedule(Stages{{1, 3}, {SIZE_MAX, 2}, {1, 1}}).Delayed(2),
         {3, 3, 3, 2, 2, 2}},
        {"time constants", MomentumAsTimeConstantSchedule(Numbers{0, 1 / std::log(2)}, 3), {0, 0, 0, 0.5, 0.5, 0.5}},
    };
    for (const auto& row : rows) {
        SCOPED_TRACE(row.name);
        for (size_t count = 0; count < 6; ++count) EXPECT_DOUBLE_EQ(row.schedule[count], row.atCounts0To5[count]);
        EXPECT_TRUE(LearningRateSchedule::Deserialize(row.schedule.Serialize()) == row.schedule);
    }
}

TEST(Schedule, RefusesToBeEmpty) {
    ExpectThrows([] { return LearningRateSchedule(Numbers{}); }, {"at least one value"});
    ExpectThrows([] { return LearningRateSchedule(Stages{{0, 1}, {1, 2}}); }, {"0 epochs"});
}

}  // namespace
}  // namespace CNTK::test
