#include "grapheme_to_phoneme/lexicon.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <sstream>
#include <stdexcept>

namespace examples {
namespace {

/// Adds the name if it is new.
size_t IndexOf(const std::string& name, std::vector<std::string>& names) {
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (index == names.size()) names.push_back(name);
    return index;
}

}  // namespace

Lexicon ReadLexicon(const std::filesystem::path& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error(fmt::format("cannot open {}. Install pocketsphinx-en-us.", path.string()));

    Lexicon lexicon;
    std::string line;
    for (size_t number = 1; std::getline(file, line); ++number) {
        std::istringstream fields(line);
        Word word;
        if (!(fields >> word.spelling) || word.spelling.ends_with(')')) continue;
        for (const char letter : word.spelling) word.letters.push_back(IndexOf({letter}, lexicon.letters));
        for (std::string phoneme; fields >> phoneme;) word.phonemes.push_back(IndexOf(phoneme, lexicon.phonemes));
        if (word.phonemes.empty())
            throw std::runtime_error(fmt::format("{}, line {}: the word has no phonemes.", path.string(), number));
        lexicon.words.push_back(std::move(word));
    }
    if (file.bad()) throw std::runtime_error(fmt::format("cannot read {}.", path.string()));
    return lexicon;
}

size_t EditDistance(const Symbols& from, const Symbols& to) {
    // The distances from what has been read of `from` to each prefix of `to`.
    std::vector<size_t> distances(to.size() + 1);
    std::iota(distances.begin(), distances.end(), 0);
    for (const size_t symbol : from) {
        const std::vector<size_t> before = distances;
        ++distances[0];
        for (size_t i = 0; i < to.size(); ++i)
            distances[i + 1] = std::min({before[i + 1] + 1, distances[i] + 1, before[i] + (symbol == to[i] ? 0 : 1)});
    }
    return distances.back();
}

}  // namespace examples
