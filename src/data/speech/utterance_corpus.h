// What the speech deserializers share: one stream of named utterances, each of which can be read by itself.
#pragma once

#include "cntk/deserializers.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// Unless it leads, each utterance is a chunk. So files that list them in other orders are joined without reading more
/// than the leading chunk needs.
class UtteranceCorpus : public Corpus {
public:
    void Lead() override;
    bool HasUtterances() const final { return true; }

    std::vector<SequenceEntry> Entries(size_t chunk) const final;
    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) final;
    std::string Locate(Place place) const final { return LocateUtterance(m_firsts[place.chunk] + place.sequence); }

protected:
    void AddUtterance(std::string_view name, size_t length);

private:
    /// The utterances from `first` on, which have these lengths.
    virtual std::shared_ptr<const Chunk> Read(size_t first, std::vector<size_t> lengths) const = 0;
    virtual std::string LocateUtterance(size_t utterance) const = 0;

    std::vector<SequenceEntry> m_entries;
    std::vector<size_t> m_firsts;  ///< Each chunk's first utterance.
};

/// The one entry of a speech deserializer's `input`.
struct SpeechStream {
    explicit SpeechStream(const Deserializer& deserializer);

    /// The key `dim`.
    size_t Dimension() const;
    /// For each item of the key's list, options in which the key has that item alone. A single value is a list of one.
    std::vector<Dictionary> Each(const std::wstring& key) const;

    std::wstring name;
    Dictionary options;
};

}  // namespace CNTK::data
