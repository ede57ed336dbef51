#include "data/joined_corpus.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "core/error.h"
#include "data/diagnostics.h"

namespace CNTK::data {
namespace {

using PlacesByKey = std::unordered_map<std::uint64_t, Place>;

/// Of sequences with equal keys, the first is found.
PlacesByKey FindKeys(const CorpusIndex& index) {
    PlacesByKey places;
    for (size_t chunk = 0; chunk < index.size(); ++chunk)
        for (size_t i = 0; i < index[chunk].size(); ++i) places.try_emplace(index[chunk][i].key, Place{chunk, i});
    return places;
}

bool DefinesLength(const Corpus& corpus) {
    return std::ranges::any_of(corpus.Streams(), &StreamInformation::m_definesMbSize);
}

struct JoinedChunk final : Chunk {
    struct Member {
        std::shared_ptr<const Chunk> chunk;
        size_t sequence;
    };

    Sequence Get(size_t sequence) const override {
        Sequence streams;
        for (const Member& member : std::span(members).subspan(sequence * partCount, partCount))
            std::ranges::move(member.chunk->Get(member.sequence), std::back_inserter(streams));
        return streams;
    }

    size_t partCount = 0;
    std::vector<Member> members;  ///< By sequence, then by part.
};

class JoinedCorpus final : public Corpus {
public:
    JoinedCorpus(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel) : m_parts(std::move(parts)) {
        for (const auto& part : m_parts) {
            for (const StreamInformation& stream : part->Streams()) {
                m_streams.push_back(stream);
                m_streams.back().m_id = m_streams.size() - 1;
            }
            m_loaded.emplace_back(part->Index().size());
        }
        const size_t unmatched = MatchSequences();
        if (m_index.empty()) detail::Fail("the deserializers have no sequence id in common.");
        if (unmatched > 0)
            Warn(traceLevel,
                 fmt::format("{} sequences are left out, as some deserializer lacks their ids.", unmatched));
    }

    const std::vector<StreamInformation>& Streams() const override { return m_streams; }
    const CorpusIndex& Index() const override { return m_index; }

    std::shared_ptr<const Chunk> Load(size_t chunk) override {
        auto joined = std::make_shared<JoinedChunk>();
        joined->partCount = m_parts.size();
        for (const Place& place : m_places[chunk])
            joined->members.push_back({LoadOnce(joined->members.size() % m_parts.size(), place.chunk), place.sequence});
        return joined;
    }

    std::string Locate(Place place) const override {
        return m_parts.front()->Locate(m_places[place.chunk][place.sequence * m_parts.size()]);
    }

private:
    /// Builds the index, and returns how many sequences are left out.
    size_t MatchSequences() {
        std::vector<PlacesByKey> others;
        for (const auto& part : std::span(m_parts).subspan(1)) others.push_back(FindKeys(part->Index()));
        const CorpusIndex& leading = m_parts.front()->Index();
        size_t unmatched = 0;
        for (size_t chunk = 0; chunk < leading.size(); ++chunk) {
            MatchChunk(chunk, others);
            unmatched += leading[chunk].size() - m_index.back().size();
            if (!m_index.back().empty()) continue;
            m_index.pop_back();
            m_places.pop_back();
        }
        return unmatched;
    }

    void MatchChunk(size_t chunk, const std::vector<PlacesByKey>& others) {
        const std::vector<SequenceEntry>& leading = m_parts.front()->Index()[chunk];
        std::vector<SequenceEntry>& entries = m_index.emplace_back();
        std::vector<Place>& places = m_places.emplace_back();
        for (size_t i = 0; i < leading.size(); ++i) {
            const std::uint64_t key = leading[i].key;
            if (!std::ranges::all_of(others, [&](const PlacesByKey& other) { return other.contains(key); })) continue;
            places.push_back({chunk, i});
            for (const PlacesByKey& other : others) places.push_back(other.at(key));
            entries.push_back({key, Length(std::span(places).last(m_parts.size()))});
        }
    }

    size_t Length(std::span<const Place> places) const {
        size_t longest = 0;
        for (size_t part = 0; part < m_parts.size(); ++part) {
            const size_t length = m_parts[part]->Index()[places[part].chunk][places[part].sequence].length;
            if (DefinesLength(*m_parts[part])) return length;
            longest = std::max(longest, length);
        }
        return longest;
    }

    /// Several joined chunks may need one chunk of a part, and then share it.
    std::shared_ptr<const Chunk> LoadOnce(size_t part, size_t chunk) {
        std::shared_ptr<const Chunk> loaded = m_loaded[part][chunk].lock();
        if (!loaded) m_loaded[part][chunk] = loaded = m_parts[part]->Load(chunk);
        return loaded;
    }

    std::vector<std::unique_ptr<Corpus>> m_parts;
    std::vector<StreamInformation> m_streams;
    CorpusIndex m_index;
    std::vector<std::vector<Place>> m_places;                       ///< By chunk; then by sequence and part.
    std::vector<std::vector<std::weak_ptr<const Chunk>>> m_loaded;  ///< By part, then by its chunk.
};

}  // namespace

std::unique_ptr<Corpus> Join(std::vector<std::unique_ptr<Corpus>> parts, TraceLevel traceLevel) {
    if (parts.size() == 1) return std::move(parts.front());
    return std::make_unique<JoinedCorpus>(std::move(parts), traceLevel);
}

}  // namespace CNTK::data
