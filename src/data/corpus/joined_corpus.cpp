#include "data/corpus/joined_corpus.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <mutex>
#include <unordered_map>

#include "core/error.h"
#include "core/slow_mutex.h"
#include "data/corpus/diagnostics.h"

namespace CNTK::data {
namespace {

/// One part's share in a joined sequence.
struct Match {
    Place place;
    size_t length;
};

using MatchesByKey = std::unordered_map<std::uint64_t, Match>;

/// Of sequences with equal keys, the first is found.
MatchesByKey FindKeys(const Corpus& corpus) {
    MatchesByKey matches;
    for (size_t chunk = 0; chunk < corpus.Sizes().size(); ++chunk)
        for (size_t i = 0; const SequenceEntry& entry : corpus.Entries(chunk))
            matches.try_emplace(entry.key, Match{{chunk, i++}, entry.length});
    return matches;
}

bool DefinesLength(const Corpus& corpus) {
    return std::ranges::any_of(corpus.Streams(), &StreamInformation::m_definesMbSize);
}

struct JoinedChunk final : Chunk {
    struct Member {
        std::shared_ptr<const Chunk> chunk;  ///< Null while its load is put off.
        Place place;
    };

    using Chunk::Chunk;

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        for (size_t part = 0; part < partCount; ++part) {
            Member& member = members[sequence * partCount + part];
            if (!member.chunk) member.chunk = load(part, member.place.chunk);
            std::ranges::move(member.chunk->Get(member.place.sequence), std::back_inserter(streams));
        }
        return streams;
    }

    size_t partCount = 0;
    std::function<std::shared_ptr<const Chunk>(size_t part, size_t chunk)> load;
    mutable std::vector<Member> members;  ///< By sequence, then by part.
};

class JoinedCorpus final : public Corpus {
public:
    JoinedCorpus(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel) : m_parts(std::move(parts)) {
        for (const auto& part : m_parts) {
            for (const StreamInformation& stream : part->Streams()) AddStream(stream);
            m_loaded.emplace_back(part->Sizes().size());
            m_hasImages |= part->Kind() == CorpusKind::Images;
        }
        std::vector<MatchesByKey> others;
        for (const auto& part : std::span(m_parts).subspan(1)) others.push_back(FindKeys(*part));
        size_t unmatched = 0;
        for (size_t chunk = 0; chunk < m_parts.front()->Sizes().size(); ++chunk) unmatched += MatchChunk(chunk, others);
        if (m_sizes.empty()) detail::Fail("MinibatchSource: the deserializers have no sequence id in common.");
        if (unmatched > 0)
            Warn(traceLevel,
                 fmt::format("{} sequences are left out, as some deserializer lacks their ids.", unmatched));
    }

    CorpusKind Kind() const override { return m_hasImages ? CorpusKind::Images : CorpusKind::Records; }

    bool CallsUser() const override { return !m_hasImages && std::ranges::any_of(m_parts, &Corpus::CallsUser); }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        const std::span entries = std::span(m_entries).subspan(m_firsts[chunk], m_sizes[chunk].sequences);
        return {entries.begin(), entries.end()};
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) override {
        std::vector<size_t> lengths;
        for (const SequenceEntry& entry : Entries(chunk)) lengths.push_back(entry.length);
        auto joined = std::make_shared<JoinedChunk>(std::move(lengths));
        const size_t parts = joined->partCount = m_parts.size();
        joined->load = [this, seed](size_t part, size_t partsChunk) { return LoadOnce(part, partsChunk, seed); };
        for (const Place& place :
             std::span(m_places).subspan(m_firsts[chunk] * parts, m_sizes[chunk].sequences * parts)) {
            const size_t part = joined->members.size() % parts;
            // Images are loaded on many threads, so the user's code is put off, for the source's own thread.
            const bool isPutOff = m_hasImages && m_parts[part]->CallsUser();
            joined->members.push_back({isPutOff ? nullptr : joined->load(part, place.chunk), place});
        }
        return joined;
    }

    std::string Locate(Place place) const override {
        return m_parts.front()->Locate(m_places[(m_firsts[place.chunk] + place.sequence) * m_parts.size()]);
    }

private:
    struct Loaded {
        std::weak_ptr<const Chunk> inUse;
        std::shared_ptr<const Chunk> kept;
    };

    /// Adds the sequences of one of the first part's chunks, and returns how many are left out.
    size_t MatchChunk(size_t chunk, const std::vector<MatchesByKey>& others) {
        const std::vector<SequenceEntry> leading = m_parts.front()->Entries(chunk);
        const size_t first = m_entries.size();
        for (size_t i = 0; i < leading.size(); ++i) {
            const std::uint64_t key = leading[i].key;
            if (!std::ranges::all_of(others, [&](const MatchesByKey& other) { return other.contains(key); })) continue;
            std::vector<Match> matches = {{{chunk, i}, leading[i].length}};
            for (const MatchesByKey& other : others) matches.push_back(other.at(key));
            if (m_entries.size() == first || m_hasImages) {
                m_firsts.push_back(m_entries.size());
                m_sizes.emplace_back();
            }
            for (const Match& match : matches) m_places.push_back(match.place);
            m_entries.push_back({key, Length(matches)});
            m_sizes.back().Add(m_entries.back().length);
        }
        return leading.size() - (m_entries.size() - first);
    }

    size_t Length(const std::vector<Match>& matches) const {
        for (size_t part = 0; part < m_parts.size(); ++part)
            if (DefinesLength(*m_parts[part])) return matches[part].length;
        return std::ranges::max(matches, {}, &Match::length).length;
    }

    /// Several joined chunks may need one chunk of a part, and then share it.
    std::shared_ptr<const Chunk> LoadOnce(size_t part, size_t chunk, std::uint64_t seed) {
        if (m_parts[part]->Kind() == CorpusKind::Images) return m_parts[part]->Load(chunk, seed);
        // Only one thread comes for the user's parts.
        std::unique_lock lock(m_loading, std::defer_lock);
        if (!m_parts[part]->CallsUser()) lock.lock();
        Loaded& known = m_loaded[part][chunk];
        std::shared_ptr<const Chunk> loaded = known.inUse.lock();
        if (loaded) return loaded;
        loaded = m_parts[part]->Load(chunk, seed);
        const detail::ForkDelay delay;
        // Images come in any order, so what goes with them would be parsed again and again.
        known = {loaded, m_hasImages ? loaded : nullptr};
        return loaded;
    }

    std::vector<std::unique_ptr<Corpus>> m_parts;
    bool m_hasImages = false;
    std::vector<size_t> m_firsts;  ///< Each chunk's first sequence.
    std::vector<SequenceEntry> m_entries;
    std::vector<Place> m_places;  ///< By sequence, then by part.

    detail::SlowMutex m_loading;
    std::vector<std::vector<Loaded>> m_loaded;  ///< By part, then by its chunk.
};

}  // namespace

std::unique_ptr<Corpus> Join(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel) {
    if (parts.size() == 1) return std::move(parts.front());
    return std::make_unique<JoinedCorpus>(std::move(parts), traceLevel);
}

}  // namespace CNTK::data
