#include "data/corpus/joined_corpus.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <mutex>

#include "core/error.h"
#include "core/slow_mutex.h"
#include "data/corpus/frame_corpus.h"
#include "data/corpus/matching.h"

namespace CNTK::data {
namespace {

bool DefinesLength(const Corpus& corpus) {
    return std::ranges::any_of(corpus.Streams(), &StreamInformation::m_definesMbSize);
}

/// The first sample so many times, without copying it.
Samples Repeated(Samples samples, size_t count) {
    const auto held = std::make_shared<std::pair<std::vector<size_t>, std::shared_ptr<const void>>>(
        std::vector<size_t>(count + 1, samples.starts[0]), samples.owner);
    samples.overlap += samples.starts[1] - samples.starts[0];
    samples.starts = held->first;
    samples.owner = held;
    return samples;
}

struct JoinedChunk final : Chunk {
    struct Member {
        std::shared_ptr<const Chunk> chunk;  ///< Null while its load is put off.
        Place place;
    };

    using Chunk::Chunk;

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        const std::span parts = std::span(members).subspan(sequence * broadcasts.size(), broadcasts.size());
        for (size_t part = 0; part < parts.size(); ++part) {
            Member& member = parts[part];
            if (!member.chunk) member.chunk = load(part, member.place.chunk);
            Sequence own = member.chunk->Get(member.place.sequence);
            if (own.empty()) return {};
            std::ranges::move(own, std::back_inserter(streams));
            if (broadcasts[part])
                streams.back() = Repeated(streams.back(), parts.front().chunk->Length(parts.front().place.sequence));
        }
        return streams;
    }

    std::vector<bool> broadcasts;  ///< By part.
    std::function<std::shared_ptr<const Chunk>(size_t part, size_t chunk)> load;
    mutable std::vector<Member> members;  ///< By sequence, then by part.
};

class JoinedCorpus final : public Corpus {
public:
    JoinedCorpus(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel, bool needsEqualLengths)
        : m_parts(std::move(parts)) {
        for (const auto& part : m_parts) {
            for (const StreamInformation& stream : part->Streams()) AddStream(stream);
            m_loaded.emplace_back(part->Sizes().size());
            m_hasImages |= part->Kind() == CorpusKind::Images;
        }
        MatchByKey(m_parts, traceLevel, [&](std::uint64_t key, std::span<const Match> matches) {
            if (needsEqualLengths) RequireEqualLengths(matches);
            Add(key, matches);
        });
    }

    CorpusKind Kind() const override { return m_hasImages ? CorpusKind::Images : CorpusKind::Records; }

    bool CallsUser() const override { return !m_hasImages && std::ranges::any_of(m_parts, &Corpus::CallsUser); }

    std::vector<SequenceEntry> Entries(size_t chunk) const override {
        const std::span entries = std::span(m_entries).subspan(m_firsts[chunk], m_sizes[chunk].sequences);
        return {entries.begin(), entries.end()};
    }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) override {
        auto joined = std::make_shared<JoinedChunk>(LengthsOf(Entries(chunk)));
        const size_t parts = m_parts.size();
        for (const auto& part : m_parts) joined->broadcasts.push_back(part->Broadcasts());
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

    void Add(std::uint64_t key, std::span<const Match> matches) {
        const bool continuesChunk =
            !m_entries.empty() && m_places[m_places.size() - m_parts.size()].chunk == matches.front().place.chunk;
        if (!continuesChunk || m_hasImages) {
            m_firsts.push_back(m_entries.size());
            m_sizes.emplace_back();
        }
        for (const Match& match : matches) m_places.push_back(match.place);
        m_entries.push_back({key, Length(matches)});
        m_sizes.back().Add(m_entries.back().length);
    }

    size_t LengthIn(size_t part, std::span<const Match> matches) const {
        return matches[m_parts[part]->Broadcasts() ? 0 : part].length;
    }

    size_t Length(std::span<const Match> matches) const {
        for (size_t part = 0; part < m_parts.size(); ++part)
            if (DefinesLength(*m_parts[part])) return LengthIn(part, matches);
        return std::ranges::max(matches, {}, &Match::length).length;
    }

    void RequireEqualLengths(std::span<const Match> matches) const {
        for (size_t part = 1; part < m_parts.size(); ++part)
            if (LengthIn(part, matches) != matches.front().length)
                detail::Fail("{}: the utterance has {} frames, but {} in {}. Frame mode needs equal numbers.",
                             m_parts.front()->Locate(matches.front().place), matches.front().length,
                             matches[part].length, m_parts[part]->Locate(matches[part].place));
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

std::unique_ptr<Corpus> Join(std::vector<std::unique_ptr<Corpus>> parts, const MinibatchSourceConfig& configuration) {
    detail::WithContext([&] { parts.front()->Lead(); }, [] { return "MinibatchSource"; });
    const bool splits = configuration.isFrameModeEnabled && parts.front()->HasUtterances();
    std::unique_ptr<Corpus> joined =
        parts.size() == 1 ? std::move(parts.front())
                          : std::make_unique<JoinedCorpus>(std::move(parts), configuration.traceLevel, splits);
    return splits ? SplitIntoFrames(std::move(joined)) : std::move(joined);
}

}  // namespace CNTK::data
