#include "compiler/folds.h"

#include "compiler/passes/passes.h"
#include "programs.h"

namespace CNTK::ir::test {
namespace {

class Folds : public ProgramTest {
public:
    std::vector<compiler::Fold> Fold(const std::vector<Value>& constants) {
        const compiler::Placements placements = compiler::AssignStrides(program, true);
        compiler::Schedule(program);
        std::vector<ValueId> ids(constants.size());
        std::ranges::transform(constants, ids.begin(), &Value::Id);
        return FoldConstants(program, placements, ids);
    }
};

TEST_F(Folds, HoldWhatDependsOnConstantsAloneAndKeepOnlyWhatIsReadLater) {
    const Value w = Vector({4, 9}), x = Vector({1, 2}), scale = -Sqrt(w);
    program.AddOutput(scale * x);
    ExpectOutputs({{-2, -6}});

    const std::vector<compiler::Fold> folds = Fold({w});
    ASSERT_EQ(folds.size(), 1U);
    EXPECT_EQ(folds[0].instructions.size(), 2U);
    EXPECT_EQ(folds[0].sources, std::vector{w.Id()});
    EXPECT_EQ(folds[0].results, std::vector{scale.Id()});
    EXPECT_FALSE(folds[0].isReadByBackward);
}

TEST_F(Folds, HaveEqualRecipesOnlyIfTheyComputeAlike) {
    const Value a = Vector({1, 2}), b = Vector({3, 4}), x = Vector({1, 1});
    for (const Value& folded : {a - 2, b - 2, a - 3, 2 - a, Reverse(a, 0) - 2}) program.AddOutput(folded * x);
    ExpectOutputs({{-1, 0}, {1, 2}, {-2, -1}, {1, 0}, {0, -1}});

    std::vector<compiler::Fold> folds = Fold({a, b});
    ASSERT_EQ(folds.size(), 5U);
    std::ranges::sort(folds, {}, &compiler::Fold::instructions);
    for (size_t i = 1; i < folds.size(); ++i) EXPECT_EQ(folds[i].recipe == folds[0].recipe, i == 1) << i;
}

TEST_F(Folds, LeaveOutOutputsAndConcatenationsWithAVaryingPiece) {
    const Value w = Vector({1, 2}), x = Vector({3, 4});
    program.AddOutput(Abs(w));
    program.AddOutput(-Concat({-w, -x}, 0));
    ExpectOutputs({{1, 2}, {1, 2, 3, 4}});
    EXPECT_TRUE(Fold({w}).empty());
}

TEST_F(Folds, KnowWhetherBackwardReadsThem) {
    const Value w = Vector({1, 2}), x = Vector({3, 4}), negated = -w;
    program.origin.phase = Phase::Backward;
    program.AddOutput(negated * x);
    ExpectOutputs({{-3, -8}});
    EXPECT_TRUE(Fold({w}).at(0).isReadByBackward);
}

}  // namespace
}  // namespace CNTK::ir::test
