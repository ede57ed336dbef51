#include "ops/loss/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace CNTK::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double LogAdd(double a, double b) {
    if (a < b) std::swap(a, b);
    return b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

// An alignment passes through a blank, the first label, a blank, the second label and so on, to a last blank.
struct State {
    size_t token;
    size_t endFrame;    // The first at which it is no longer allowed.
    bool followsLabel;  // It may be entered straight from the label before, since that differs.
};

std::vector<State> StatesOf(const CtcProblem& problem, size_t frames) {
    const std::vector<CtcLabel>& labels = problem.labels;
    std::vector<State> states;
    for (size_t i = 0; i < labels.size(); ++i) {
        const size_t next = i + 1 < labels.size() ? labels[i + 1].firstFrame : frames;
        const size_t deadline = problem.delay ? next + *problem.delay : frames, token = labels[i].token;
        const bool isBlank = token == problem.blank;
        states.push_back({problem.blank, deadline, false});
        states.push_back({token, isBlank ? deadline : deadline + 1, i > 0 && !isBlank && token != labels[i - 1].token});
    }
    states.push_back({problem.blank, frames, false});
    return states;
}

class Trellis {
public:
    explicit Trellis(const CtcProblem& problem)
        : m_problem(problem),
          m_frames(problem.logProbabilities.size() / problem.classes),
          m_states(StatesOf(problem, m_frames)) {}

    // For each frame and state, the log probability of the paths that end there.
    std::vector<std::vector<double>> Prefixes() const {
        std::vector<std::vector<double>> prefixes;
        std::vector<double> previous(m_states.size(), kImpossible);
        previous[0] = 0;
        for (size_t frame = 0; frame < m_frames; ++frame) {
            std::vector<double> current = previous;
            for (size_t s = 0; s < current.size(); ++s) {
                if (s > 0) current[s] = LogAdd(current[s], previous[s - 1]);
                if (m_states[s].followsLabel) current[s] = LogAdd(current[s], previous[s - 2]);
                current[s] += Emission(frame, s);
            }
            previous = prefixes.emplace_back(std::move(current));
        }
        return prefixes;
    }

    // For each state, the log probability of the paths that go on from it after the last frame.
    std::vector<double> LastSuffixes() const {
        std::vector<double> suffixes(m_states.size(), kImpossible);
        std::fill_n(suffixes.rbegin(), std::min<size_t>(2, suffixes.size()), 0);
        return suffixes;
    }

    // Turns the suffixes after a frame into those after the frame before.
    void StepBack(size_t frame, std::vector<double>& suffixes) const {
        for (size_t s = 0; s < suffixes.size(); ++s) suffixes[s] += Emission(frame, s);
        for (size_t s = 0; s + 1 < suffixes.size(); ++s) {
            suffixes[s] = LogAdd(suffixes[s], suffixes[s + 1]);
            if (s + 2 < suffixes.size() && m_states[s + 2].followsLabel)
                suffixes[s] = LogAdd(suffixes[s], suffixes[s + 2]);
        }
    }

    // Where a state's token at a frame lies among the probabilities.
    size_t Position(size_t frame, size_t state) const { return frame * m_problem.classes + m_states[state].token; }

private:
    double Emission(size_t frame, size_t state) const {
        return frame < m_states[state].endFrame ? m_problem.logProbabilities[Position(frame, state)] : kImpossible;
    }

    const CtcProblem& m_problem;
    size_t m_frames;
    std::vector<State> m_states;
};

}  // namespace

double CtcLoss(const CtcProblem& problem, std::span<double> gradient) {
    if (problem.logProbabilities.empty()) return 0;
    const Trellis trellis(problem);
    const std::vector<std::vector<double>> prefixes = trellis.Prefixes();
    std::vector<double> suffixes = trellis.LastSuffixes();

    double total = kImpossible;
    for (size_t s = 0; s < suffixes.size(); ++s) total = LogAdd(prefixes.back()[s] + suffixes[s], total);
    if (total == kImpossible) return -total;

    for (size_t frame = prefixes.size(); frame-- > 0;) {
        for (size_t s = 0; s < suffixes.size(); ++s)
            gradient[trellis.Position(frame, s)] -= std::exp(prefixes[frame][s] + suffixes[s] - total);
        trellis.StepBack(frame, suffixes);
    }
    return -total;
}

}  // namespace CNTK::ops
