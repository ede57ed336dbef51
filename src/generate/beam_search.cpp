// Beam search, with the rules of Hugging Face's `transformers`, so that the two give the same texts.
#include <algorithm>
#include <cmath>
#include <functional>

#include "generate/search.h"

namespace CNTK::generate {
namespace {

using Tokens = Generator::Tokens;

struct Beam {
    Tokens tokens;
    double score;   // The log of its probability or, once it has ended, that over its penalty.
    size_t stream;  // The one that has all but its last token.
};

// The beams of one prompt.
class Search {
public:
    Search(const GenerationOptions& options, size_t stream) : running{{{}, 0, stream}}, m_options(options) {}

    // Afterwards no beam is running if none could still beat those that have ended.
    void Advance(Scores& scores) {
        const std::vector<Beam> candidates = Candidates(scores);
        running.clear();
        for (size_t rank = 0; rank < candidates.size(); ++rank) {
            const Beam& beam = candidates[rank];
            const bool ends = beam.tokens.size() == m_options.maxTokens ||
                              std::ranges::count(m_options.endTokens, beam.tokens.back()) > 0;
            if (ends && rank < m_options.beams) m_ended.push_back({beam.tokens, Penalized(beam), beam.stream});
            if (!ends && running.size() < m_options.beams) running.push_back(beam);
        }
        KeepBest(m_ended, m_options.beams);
        if (!running.empty() && m_ended.size() == m_options.beams && Penalized(running[0]) <= m_ended.back().score)
            running.clear();
    }

    const Tokens& Best() const { return m_ended.at(0).tokens; }

    std::vector<Beam> running;

private:
    static void KeepBest(std::vector<Beam>& beams, size_t count) {
        std::ranges::stable_sort(beams, std::greater(), &Beam::score);
        beams.resize(std::min(beams.size(), count));
    }

    double Penalized(const Beam& beam) const {
        return beam.score / std::pow(static_cast<double>(beam.tokens.size()), m_options.lengthPenalty);
    }

    // So many that enough are left even if every beam can end in every way.
    std::vector<Beam> Candidates(Scores& scores) const {
        const size_t count = m_options.beams * std::max<size_t>(2, 1 + m_options.endTokens.size());
        std::vector<Beam> candidates;
        for (const Beam& beam : running) {
            const std::span<const double> next = scores.Of(beam.stream);
            const std::vector<size_t> best = Largest(next, count);
            double sum = 0;
            for (const double score : next) sum += std::exp(score - next[best[0]]);
            for (const size_t token : best) {
                candidates.push_back(
                    {beam.tokens, beam.score + next[token] - next[best[0]] - std::log(sum), beam.stream});
                candidates.back().tokens.push_back(token);
            }
        }
        KeepBest(candidates, count);
        return candidates;
    }

    const GenerationOptions& m_options;
    std::vector<Beam> m_ended;
};

}  // namespace

std::vector<Tokens> SearchBeams(Generator::Streams& streams, const NDArrayView& first,
                                const GenerationOptions& options) {
    std::vector<Search> searches;
    searches.reserve(first.Shape()[1]);
    while (searches.size() < first.Shape()[1]) searches.emplace_back(options, searches.size());
    for (Scores scores(first);;) {
        std::vector<size_t> parents;
        std::vector<Tokens> next;
        for (Search& search : searches) {
            search.Advance(scores);
            for (Beam& beam : search.running) {
                parents.push_back(std::exchange(beam.stream, next.size()));
                next.push_back({beam.tokens.back()});
            }
        }
        if (next.empty()) break;
        streams.Select(parents);
        scores = Scores(*streams.Append(next));
    }
    std::vector<Tokens> results(searches.size());
    std::ranges::transform(searches, results.begin(), &Search::Best);
    return results;
}

}  // namespace CNTK::generate
