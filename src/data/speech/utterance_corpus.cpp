#include "data/speech/utterance_corpus.h"

#include "core/error.h"
#include "data/corpus/options.h"
#include "data/speech/fields.h"

namespace CNTK::data {
namespace {

/// A name that spells a number matches that id in other formats. Any other is hashed, to a key that no such name has.
std::uint64_t KeyOf(std::string_view name) {
    constexpr std::uint64_t kHashed = std::uint64_t{1} << 63;
    const std::optional<std::uint64_t> id = NumberIn<std::uint64_t>(name);
    return id && *id < kHashed && std::to_string(*id) == name ? *id : std::hash<std::string_view>()(name) | kHashed;
}

}  // namespace

void UtteranceCorpus::Lead() {
    constexpr size_t kChunkFrames = 90000;  // CNTK's, on which the shuffle depends.
    m_sizes.clear();
    m_firsts.clear();
    for (size_t utterance = 0; utterance < m_entries.size(); ++utterance) {
        if (m_sizes.empty() || m_sizes.back().samples > kChunkFrames) {
            m_firsts.push_back(utterance);
            m_sizes.emplace_back();
        }
        m_sizes.back().Add(m_entries[utterance].length);
    }
}

std::vector<SequenceEntry> UtteranceCorpus::Entries(size_t chunk) const {
    const std::span entries = std::span(m_entries).subspan(m_firsts[chunk], m_sizes[chunk].sequences);
    return {entries.begin(), entries.end()};
}

std::shared_ptr<const Chunk> UtteranceCorpus::Load(size_t chunk, std::uint64_t) {
    return Read(m_firsts[chunk], LengthsOf(Entries(chunk)));
}

void UtteranceCorpus::AddUtterance(std::string_view name, size_t length) {
    m_firsts.push_back(m_entries.size());
    m_sizes.push_back({1, length});
    m_entries.push_back({KeyOf(name), length});
}

SpeechStream::SpeechStream(const Deserializer& deserializer) {
    const Dictionary& inputs = NestedOptions(deserializer, L"input");
    if (inputs.Size() != 1) detail::Reject("'input' must have one stream, not {}.", inputs.Size());
    name = *inputs.Keys().begin();
    options = NestedOptions(inputs, name);
}

size_t SpeechStream::Dimension() const {
    const size_t dimension = CountOption(options, L"dim");
    if (dimension == 0 || dimension > kMaxDimension)
        detail::Reject("the dimension of '{}' must be from 1 to {}, not {}.", detail::Utf8(name), kMaxDimension,
                       dimension);
    return dimension;
}

std::vector<Dictionary> SpeechStream::Each(const std::wstring& key) const {
    if (!options.Contains(key)) return {};
    if (options[key].ValueType() != DictionaryValue::Type::Vector) return {options};
    std::vector<Dictionary> items;
    for (const DictionaryValue& item : options[key].Value<std::vector<DictionaryValue>>())
        items.emplace_back()[key] = item;
    return items;
}

}  // namespace CNTK::data
