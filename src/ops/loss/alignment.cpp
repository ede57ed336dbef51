#include "cntk/ops/alignment.h"

#include <algorithm>

#include "ops/loss/criteria.h"
#include "ops/loss/ctc.h"
#include "ops/loss/scalar_algorithm.h"

namespace CNTK {

using namespace ops;

namespace {

// From an operand's [width x rows] to [width x steps x sequences].
ir::Value BySequence(const LowerContext& op, size_t index, const ir::Value& columns, double padding) {
    const ir::Value layout = op.Matched(index).layout;
    return layout ? ir::Unpack(columns, layout, padding) : WithSample(columns, {columns[0], 1});
}

// The largest element's index for each frame, as [1 x steps x sequences], and -1 in the padding.
ir::Value Tokens(const LowerContext& op, size_t index) {
    return BySequence(op, index, Reduce(ir::Reduction::ArgMax, SampleColumns(op, index), {0}), -1);
}

// One sequence of such an operand, without its padding.
std::span<const double> TokensOf(const ir::HostCall& call, size_t operand, size_t sequence) {
    const size_t steps = call.Operand(operand).sizes[1];
    const std::span<const double> padded = call.In<double>(operand).subspan(sequence * steps, steps);
    return {padded.begin(), std::ranges::find(padded, -1)};
}

size_t SequenceCount(const ir::HostCall& call) { return call.Operand(0).sizes[2]; }

void RequireEqualSequenceCounts(const LowerContext& op, const ir::Value& first, const ir::Value& second) {
    op.RequireEqual(second[2], first[2], "the number of sequences of " + Describe(op.Operand(1)));
}

// ---- Connectionist temporal classification ----

constexpr OpDef kLabelsToGraph{
    .name = L"LabelsToGraph",
    .fileCode = 63,
    .arity = {1},
    .infer = SameShape,
    .lower = [](LowerContext& op) -> Lowered { return op.Raw(0); },
};

Shapes InferForwardBackward(const InferContext& op) {
    const Function* source = detail::ProducerOf(op.Operand(0));
    const bool mayBeGraph =
        source != nullptr ? source->IsBlock() || source->State().def == &kLabelsToGraph : op.Operand(0).IsPlaceholder();
    if (!mayBeGraph) op.Reject("its labels {} must come from LabelsToGraph.", Describe(op.Operand(0)));
    const size_t blank = op.Get<size_t>(L"BlankTokenId");
    if (blank != SIZE_MAX && (blank >= detail::SizeOrUnbound(op.Shape(1)) || blank > INT_MAX))
        op.Reject("its blank {} is not one of the classes of {}.", blank, Describe(op.Operand(1)));
    if (op.Get<int>(L"DelayConstraint") < -1) op.Reject("its delay constraint must be -1, for none, or more.");
    return ScalarOfPair(op);
}

// From (tokens, marks, log probabilities), writes the loss and its gradient.
void SumCtcLosses(ir::HostCall& call, size_t blank, int delay) {
    constexpr double kStartMark = 2;
    const size_t classes = call.Operand(2).sizes[0], steps = call.Operand(2).sizes[1];
    const std::span<double> loss = call.Out<double>(0), gradient = call.Out<double>(1);
    loss[0] = 0;
    std::ranges::fill(gradient, 0);
    for (size_t sequence = 0; sequence < SequenceCount(call); ++sequence) {
        const std::span<const double> tokens = TokensOf(call, 0, sequence);
        const size_t first = sequence * steps * classes, count = tokens.size() * classes;
        CtcProblem problem{call.In<double>(2).subspan(first, count), classes, std::min(blank, classes - 1)};
        if (delay >= 0) problem.delay = delay;
        for (size_t frame = 0; frame < tokens.size(); ++frame)
            if (call.In<double>(1)[sequence * steps + frame] == kStartMark)
                problem.labels.push_back({static_cast<size_t>(tokens[frame]), frame});
        loss[0] += CtcLoss(problem, gradient.subspan(first, count));
    }
}

Lowered LowerForwardBackward(LowerContext& op) {
    const size_t blank = op.Get<size_t>(L"BlankTokenId");
    const ir::Value scores = SampleColumns(op, 1);
    op.Program().Require(ir::Requirement::Kind::AtLeast, scores[0], blank == SIZE_MAX ? 1 : blank + 1,
                         "the number of classes");
    const ir::Value tokens = Tokens(op, 0);
    const ir::Value marks = BySequence(op, 0, Reduce(ir::Reduction::Max, SampleColumns(op, 0), {0}), 0);
    const ir::Value logProbabilities = BySequence(op, 1, scores - Reduce(ir::Reduction::LogSumExp, scores, {0}), 0);
    RequireEqualSequenceCounts(op, tokens, logProbabilities);
    op.RequireEqual(logProbabilities[1], tokens[1], "the number of frames of " + Describe(op.Operand(1)));

    const auto sum = [blank, delay = op.Get<int>(L"DelayConstraint")](ir::HostCall& call) {
        SumCtcLosses(call, blank, delay);
    };
    const std::vector<ir::Value> results =
        InDouble({"ctc", sum}, {tokens, marks, logProbabilities}, {{1}, logProbabilities.Dims()}, op.Element());
    return WithGradient(results[0], {logProbabilities},
                        [gradient = results[1]](const ir::Value& dy) { return std::vector{dy * gradient}; });
}

constexpr OpDef kForwardBackward{
    .name = L"ForwardBackward",
    .fileCode = 66,
    .arity = {2},
    .infer = InferForwardBackward,
    .lower = LowerForwardBackward,
    .dynamicAxes = OnePerMinibatch,
};

// ---- Edit distance ----

class EditCounter {
public:
    explicit EditCounter(const detail::OpContext& op)
        : m_substitution(op.Get<float>(L"SubstitutionPenalty")),
          m_deletion(op.Get<float>(L"DeletionPenalty")),
          m_insertion(op.Get<float>(L"InsertionPenalty")),
          m_squashes(op.Get<bool>(L"SquashInputs")),
          m_ignored(op.List<size_t>(L"TokensToIgnore")) {}

    // From the tokens of the prediction and of the labels, writes the error.
    void operator()(ir::HostCall& call) const {
        size_t edits = 0, frames = 0, tokens = 0;
        for (size_t sequence = 0; sequence < SequenceCount(call); ++sequence) {
            const std::span<const double> labelFrames = TokensOf(call, 1, sequence);
            const std::vector<size_t> labels = Cleaned(labelFrames);
            edits += Edits(Cleaned(TokensOf(call, 0, sequence)), labels);
            frames += labelFrames.size();
            tokens += labels.size();
        }
        call.Out<double>()[0] = static_cast<double>(edits * frames) / static_cast<double>(std::max<size_t>(tokens, 1));
    }

private:
    struct Alignment {
        float penalty = 0;
        size_t edits = 0;

        Alignment With(float editPenalty) const { return {penalty + editPenalty, edits + 1}; }
    };

    std::vector<size_t> Cleaned(std::span<const double> frames) const {
        std::vector<size_t> tokens(frames.begin(), frames.end());
        if (m_squashes) tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
        std::erase_if(tokens, [&](size_t token) { return std::ranges::count(m_ignored, token) > 0; });
        return tokens;
    }

    size_t Edits(const std::vector<size_t>& from, const std::vector<size_t>& to) const {
        // best[j] turns the tokens of `from` seen so far into the first j of `to`.
        std::vector<Alignment> best(to.size() + 1);
        for (size_t j = 0; j < to.size(); ++j) best[j + 1] = best[j].With(m_insertion);
        for (const size_t token : from) {
            Alignment diagonal = std::exchange(best[0], best[0].With(m_deletion));
            for (size_t j = 0; j < to.size(); ++j) {
                // Of equal penalties the first wins.
                const Alignment edited = std::ranges::min(
                    {diagonal.With(m_substitution), best[j].With(m_insertion), best[j + 1].With(m_deletion)}, {},
                    &Alignment::penalty);
                diagonal = std::exchange(best[j + 1], token == to[j] ? diagonal : edited);
            }
        }
        return best.back().edits;
    }

    float m_substitution, m_deletion, m_insertion;
    bool m_squashes;
    std::vector<size_t> m_ignored;
};

constexpr OpDef kEditDistanceError{
    .name = L"EditDistanceError",
    .fileCode = 61,
    .arity = {2},
    .infer = ScalarOfPair,
    .lower = [](LowerContext& op) -> Lowered {
        const ir::Value prediction = Tokens(op, 0), labels = Tokens(op, 1);
        RequireEqualSequenceCounts(op, prediction, labels);
        return InDouble({"edit-distance", EditCounter(op)}, {prediction, labels}, {{1}}, op.Element())[0];
    },
    .dynamicAxes = NoDynamicAxes,
};

// ---- Lattices ----

constexpr OpDef kLatticeSequenceWithSoftmax{
    .name = L"LatticeSequenceWithSoftmax",
    .fileCode = 90,
    .arity = {4},
    .infer = [](const InferContext& op) { return ScalarOfEqualSamples(op, 3); },
    .lower = [](LowerContext& op) -> Lowered {
        op.Reject("it needs HTK lattices, which this library does not read. Evaluate its prediction instead.");
    },
    .dynamicAxes = NoDynamicAxes,
};

}  // namespace

Family ops::AlignmentOps() {
    return {&kLabelsToGraph, &kForwardBackward, &kEditDistanceError, &kLatticeSequenceWithSoftmax};
}

FunctionPtr LabelsToGraph(const Variable& labels, const std::wstring& name) {
    return Primitive(kLabelsToGraph, {labels}, {}, name);
}

FunctionPtr ForwardBackward(const Variable& graph, const Variable& scores, size_t blank, int delayConstraint,
                            const std::wstring& name) {
    return Primitive(kForwardBackward, {graph, scores},
                     Attributes(L"BlankTokenId", blank, L"DelayConstraint", delayConstraint), name);
}

FunctionPtr EditDistanceError(const Variable& prediction, const Variable& labels, float substitutionPenalty,
                              float deletionPenalty, float insertionPenalty, bool squashRepeats,
                              const std::vector<size_t>& ignoredTokens, const std::wstring& name) {
    return Primitive(kEditDistanceError, {prediction, labels},
                     Attributes(L"SubstitutionPenalty", substitutionPenalty, L"DeletionPenalty", deletionPenalty,
                                L"InsertionPenalty", insertionPenalty, L"SquashInputs", squashRepeats,
                                L"TokensToIgnore", ToList(ignoredTokens)),
                     name);
}

FunctionPtr LatticeSequenceWithSoftmax(const Variable& labels, const Variable& prediction,
                                       const Variable& scaledLogLikelihood, const Variable& lattice,
                                       const std::wstring& symbolListPath, const std::wstring& phonePath,
                                       const std::wstring& stateListPath, const std::wstring& transitionProbPath,
                                       const std::wstring& configPath, float smoothingWeight, float frameDropThreshold,
                                       bool referenceAlign, bool useMBR, float amFactor, float lmFactor,
                                       float bmmiFactor, float wordPenalty, const std::wstring& name) {
    Dictionary attributes =
        Attributes(L"SymListPath", symbolListPath, L"PhonePath", phonePath, L"StateListPath", stateListPath,
                   L"TransProbPath", transitionProbPath, L"LatticeConfigPath", configPath);
    attributes.Add(L"HSmoothingWeight", smoothingWeight, L"FrameDropThresh", frameDropThreshold, L"DoReferenceAlign",
                   referenceAlign, L"SeqGammarUsesMBR", useMBR, L"SeqGammarAMF", amFactor, L"SeqGammarLMF", lmFactor,
                   L"SeqGammarBMMIFactor", bmmiFactor, L"SeqGammarWordPen", wordPenalty);
    return Primitive(kLatticeSequenceWithSoftmax, {labels, prediction, scaledLogLikelihood, lattice}, attributes, name);
}

}  // namespace CNTK
