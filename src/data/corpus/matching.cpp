#include "data/corpus/matching.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "data/corpus/diagnostics.h"
#include "data/io/pairing.h"

namespace CNTK::data {
namespace {

std::string FirstStreamOf(const Corpus& corpus) { return detail::Utf8(corpus.Streams().front().m_name); }

/// The sequences of a part that follows the first, by key.
class KeyIndex {
public:
    explicit KeyIndex(const Corpus& corpus) : m_corpus(&corpus) {
        for (size_t chunk = 0; chunk < corpus.Sizes().size(); ++chunk) {
            for (size_t i = 0; const SequenceEntry& entry : corpus.Entries(chunk)) {
                const Place place{chunk, i++};
                if (!m_known.try_emplace(entry.key, Known{{place, entry.length}}).second)
                    m_repeats.try_emplace(entry.key, place);
            }
        }
    }

    const Corpus& Part() const { return *m_corpus; }
    bool Has(std::uint64_t key) const { return m_known.contains(key); }

    Match Take(std::uint64_t key) {
        Known& known = m_known.at(key);
        if (const auto repeat = m_repeats.find(key); repeat != m_repeats.end())
            detail::Fail("MinibatchSource: {} has the same id as {}. Only the first deserializer may repeat one.",
                         m_corpus->Locate(repeat->second), m_corpus->Locate(known.match.place));
        known.isTaken = true;
        return known.match;
    }

    size_t Untaken() const {
        return std::ranges::count_if(m_known, [](const auto& entry) { return !entry.second.isTaken; });
    }

private:
    struct Known {
        Match match;
        bool isTaken = false;
    };

    const Corpus* m_corpus;
    std::unordered_map<std::uint64_t, Known> m_known;
    std::unordered_map<std::uint64_t, Place> m_repeats;
};

/// Without ids, a sequence that one part lacks would shift all that follow it.
void RequireEqualCounts(std::span<const std::unique_ptr<Corpus>> parts) {
    std::vector<const Corpus*> numbered;
    for (const auto& part : parts)
        if (!part->HasIds()) numbered.push_back(part.get());
    const auto count = [](const Corpus* part) { return part->Entries(part->Sizes().size() - 1).back().key + 1; };
    for (size_t i = 1; i < numbered.size(); ++i) {
        if (count(numbered[i]) == count(numbered.front())) continue;
        detail::Fail(
            "MinibatchSource: there are {} sequences from {} on, but {} from {} on. Without ids, they are "
            "paired by position, so the numbers must be equal.",
            count(numbered.front()), numbered.front()->Locate({0, 0}), count(numbered[i]), numbered[i]->Locate({0, 0}));
    }
}

class Matcher {
public:
    explicit Matcher(std::span<const std::unique_ptr<Corpus>> parts) : m_leader(*parts.front()) {
        m_followers.reserve(parts.size() - 1);
        for (const auto& part : parts.subspan(1)) m_followers.emplace_back(*part);
    }

    void Offer(const SequenceEntry& entry, Place place, const MatchVisitor& visit) {
        const auto lacking = std::ranges::find_if(m_followers, [&](const KeyIndex& f) { return !f.Has(entry.key); });
        if (lacking != m_followers.end()) {
            if (m_leftOut++ == 0)
                m_firstLoss = fmt::format("the stream '{}' lacks the id of {}", FirstStreamOf(lacking->Part()),
                                          m_leader.Locate(place));
            return;
        }
        m_matches = {{place, entry.length}};
        for (KeyIndex& follower : m_followers) m_matches.push_back(follower.Take(entry.key));
        visit(entry.key, m_matches);
    }

    void Report(TraceLevel level) const {
        if (m_matches.empty())
            detail::Fail("MinibatchSource: the deserializers have no sequence id in common. For one, {}.", m_firstLoss);
        if (m_leftOut > 0) Warn(level, fmt::format("{} sequences are left out. For one, {}.", m_leftOut, m_firstLoss));
        // A script file is how one selects from a speech corpus's labels.
        if (m_leader.HasUtterances()) return;
        for (const KeyIndex& follower : m_followers)
            if (const size_t untaken = follower.Untaken(); untaken > 0)
                Warn(level,
                     fmt::format("{} sequences of the stream '{}' are left out, as other streams lack their ids.",
                                 untaken, FirstStreamOf(follower.Part())));
    }

private:
    const Corpus& m_leader;
    std::vector<KeyIndex> m_followers;
    std::vector<Match> m_matches;  ///< Of the latest sequence that all parts have.
    size_t m_leftOut = 0;
    std::string m_firstLoss;
};

}  // namespace

void MatchByKey(std::span<const std::unique_ptr<Corpus>> parts, TraceLevel traceLevel, const MatchVisitor& visit) {
    CheckPairing(parts);
    RequireEqualCounts(parts);
    Matcher matcher(parts);
    for (size_t chunk = 0; chunk < parts.front()->Sizes().size(); ++chunk)
        for (size_t i = 0; const SequenceEntry& entry : parts.front()->Entries(chunk))
            matcher.Offer(entry, {chunk, i++}, visit);
    matcher.Report(traceLevel);
}

}  // namespace CNTK::data
