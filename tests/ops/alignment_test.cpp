#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/op_tables.h"

namespace CNTK::test {
namespace {

using Tokens = std::vector<size_t>;

// ---- Connectionist temporal classification, over the classes a, b and the blank ----

constexpr size_t kClasses = 3, kBlank = 2;

// A letter per frame; a capital starts a label.
Variable Graph(Bench& b, const std::vector<std::string>& sequences) {
    Sequences labels;
    for (const std::string& frames : sequences) {
        labels.emplace_back(kClasses * frames.size());
        for (size_t t = 0; t < frames.size(); ++t)
            labels.back()[kClasses * t + std::tolower(frames[t]) - 'a'] = std::isupper(frames[t]) != 0 ? 2 : 1;
    }
    return LabelsToGraph(b.GivenSteps({kClasses}, labels));
}

// With equal scores, each alignment of T frames has the probability 3^-T.
BuildOp EvenCtc(const std::vector<std::string>& sequences, int delay = -1, size_t blank = kBlank) {
    return [=](Bench& b) {
        Sequences scores;
        for (const std::string& frames : sequences) scores.emplace_back(kClasses * frames.size(), 5);
        return ForwardBackward(Graph(b, sequences), b.Steps({kClasses}, scores), blank, delay);
    };
}

TEST(Ctc, CountsAlignments) {
    using std::log;
    ExpectValueRows({
        {"aa, a- and -a", EvenCtc({"Aa"}), {}, {log(9 / 3.0)}},
        {"the last class as blank", EvenCtc({"Aa"}, -1, SIZE_MAX), {}, {log(9 / 3.0)}},
        {"aab, abb, -ab, a-b and ab-", EvenCtc({"ABb"}), {}, {log(27 / 5.0)}},
        {"a repeat needs a blank between", EvenCtc({"AaA"}), {}, {log(27)}},
        {"no labels leave only blanks", EvenCtc({"aa"}), {}, {log(9)}},
        {"sequences add up", EvenCtc({"Aa", "ABb"}), {}, {log(3 * 27 / 5.0)}},
        {"no delay rules out a late a, but not the last blank", EvenCtc({"ABbb"}, 0), {}, {log(81 / 12.0)}},
        {"too few frames", EvenCtc({"AA"}), {}, {std::numeric_limits<double>::infinity()}},
    });
}

TEST(Ctc, MatchesTheSumOverAllPaths) {
    constexpr size_t kFrames = 6, kPaths = 729;
    Bench b;
    const Variable scores = b.RandomSteps({kClasses}, {kFrames});
    const Numbers p = NumbersOf(b.Evaluate(Softmax(scores)));
    double total = 0;
    for (size_t path = 0; path < kPaths; ++path) {
        Tokens tokens;
        double probability = 1;
        for (size_t t = 0, rest = path; t < kFrames; ++t, rest /= kClasses)
            probability *= p[kClasses * t + tokens.emplace_back(rest % kClasses)];
        tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
        std::erase(tokens, kBlank);
        if (tokens == Tokens{1, 1, 0}) total += probability;
    }
    b.ExpectValues(ForwardBackward(Graph(b, {"BbBbAa"}), scores, kBlank, -1), {}, {-std::log(total)}, 1e-12);
}

TEST(Ctc, Gradients) {
    const auto ragged = [](int delay) {
        return [delay](Bench& b) {
            return ForwardBackward(Graph(b, {"Bb", "ABbbB", "aaa"}), b.RandomSteps({kClasses}, {2, 5, 3}), kBlank,
                                   delay);
        };
    };
    ExpectGradientRows({{"unconstrained", ragged(-1)}, {"no delay", ragged(0)}, {"a delay of 1", ragged(1)}});
}

TEST(Ctc, ImpossibleSequenceHasNoGradient) {
    Bench b;
    const Variable scores = b.Steps({kClasses}, {{1, 2, 3, 4, 5, 6}, {0, 0, 0}});
    ExpectNear(b.Gradient(ForwardBackward(Graph(b, {"AA", "B"}), scores, kBlank, -1), scores),
               {0, 0, 0, 0, 0, 0, 1 / 3.0, -2 / 3.0, 1 / 3.0});
}

TEST(Ctc, BadArguments) {
    ExpectRefusalRows({
        {EvenCtc({"Aa"}, -1, 3), {"ForwardBackward", "blank 3"}},
        {EvenCtc({"Aa"}, -2), {"delay constraint"}},
        {[](Bench& b) { return ForwardBackward(b.RandomSteps({3}), b.RandomSteps({3}), 2, -1); }, {"LabelsToGraph"}},
        {[](Bench& b) { return ForwardBackward(Graph(b, {"A"}), b.RandomSteps({4}, {1}), 2, -1); }, {"equally many"}},
    });
}

// ---- Edit distance ----

struct Edits {
    std::vector<Tokens> prediction, labels;
    float substitution = 1, deletion = 1, insertion = 1;
    bool squash = false;
    Tokens ignored;

    Variable operator()(Bench& b) const {
        return EditDistanceError(b.OneHotSteps(4, prediction), b.OneHotSteps(4, labels), substitution, deletion,
                                 insertion, squash, ignored);
    }
};

TEST(EditDistance, Values) {
    ExpectValueRows({
        {"equal", Edits{{{1, 2, 3}}, {{1, 2, 3}}}, {}, {0}},
        {"a deletion and an insertion", Edits{{{0, 1, 2, 3}}, {{1, 2, 3, 0}}}, {}, {2}},
        {"ragged sequences", Edits{{{1}, {0, 1, 2}}, {{2}, {0, 3, 2}}}, {}, {2}},
        {"a dear substitution becomes two edits",
         Edits{.prediction = {{1}}, .labels = {{2}}, .substitution = 5},
         {},
         {2}},
        {"a tie prefers the substitution", Edits{.prediction = {{1}}, .labels = {{2}}, .substitution = 2}, {}, {1}},
        {"frames per token scale the count",
         Edits{.prediction = {{1, 1, 1, 1}}, .labels = {{1, 1, 2, 2}}, .squash = true},
         {},
         {1 * 4 / 2.0}},
        {"repeats merge before tokens are dropped",
         Edits{.prediction = {{1, 0, 1}}, .labels = {{1, 1, 1}}, .squash = true, .ignored = {0}},
         {},
         {1 * 3 / 1.0}},
        {"labels without tokens divide by 1",
         Edits{.prediction = {{1, 0}}, .labels = {{0, 0}}, .ignored = {0}},
         {},
         {2}},
        {"a batch is sequences of one step",
         [](Bench& b) {
             return EditDistanceError(b.Batch({2}, {1, 3, 2, 0}), b.Batch({2}, {5, 0, 5, 0}), 1, 1, 1, false, {});
         },
         {},
         {1}},
        {"sequences on different axes",
         [](Bench& b) {
             return EditDistanceError(b.Steps({2}, {{1, 0, 0, 1, 1, 0}}, Axis(L"heard")), b.OneHotSteps(2, {{1}}), 1, 1,
                                      1, false, {});
         },
         {},
         {2}},
    });
}

TEST(EditDistance, NeedsEquallyManySequences) {
    Bench b;
    const Variable error =
        EditDistanceError(b.RandomSteps({2}, {1, 2}, Axis(L"heard")), b.RandomSteps({2}, {1}), 1, 1, 1, false, {});
    ExpectThrows([&] { b.Evaluate(error); }, {"sequences"});
}

TEST(Lattice, InfersAndIsSavedButSaysWhyItCannotRun) {
    Bench b;
    const Variable z = b.RandomSteps({3}), arcs = b.RandomSteps({1}, {5, 5, 5}, Axis(L"arcs"));
    const FunctionPtr loss = Reloaded(LatticeSequenceWithSoftmax(
        z, z, z, arcs, L"symbols", L"phones", L"states", L"transitions", L"", 0.9f, 0, false, true, 12, 13, 0, 0));
    EXPECT_EQ(loss->Output().Shape(), NDShape());
    EXPECT_TRUE(loss->Output().DynamicAxes().empty());
    EXPECT_EQ(loss->RootFunction()->Attributes()[L"SeqGammarLMF"].Value<float>(), 13);
    ExpectThrows([&] { b.Evaluate(loss); }, {"LatticeSequenceWithSoftmax", "HTK lattices"});
}

}  // namespace
}  // namespace CNTK::test
