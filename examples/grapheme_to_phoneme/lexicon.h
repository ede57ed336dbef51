// A pronouncing dictionary, and how guesses are scored against it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace examples {

/// Letters or phonemes, as indices.
using Symbols = std::vector<size_t>;

struct Word {
    std::string spelling;
    Symbols letters, phonemes;
};

struct Lexicon {
    /// The phoneme that follows a word's last one.
    static constexpr size_t kEnd = 0;

    std::vector<std::string> letters, phonemes = {"END"};
    std::vector<Word> words;
};

/// Reads lines such as "lead L EH D". A word's further pronunciations, such as "lead(2) L IY D", are left out.
Lexicon ReadLexicon(const std::filesystem::path& path);

/// The fewest insertions, deletions and substitutions that turn one sequence into the other.
size_t EditDistance(const Symbols& from, const Symbols& to);

}  // namespace examples
