// Makes up a speech corpus, and writes it in HTK's formats.
#pragma once

#include <filesystem>
#include <string>

namespace examples {

constexpr size_t kBands = 24, kVowels = 8;

/// Writes the list of the vowels, in the order of their classes.
void WriteStateList(const std::filesystem::path& path);

/// Writes NAME.htk, NAME.scp and NAME.mlf, and returns the number of frames. An utterance is a string of vowels from
/// one speaker, and a frame is a spectrum with the vowel's two formants, deep in noise.
size_t WriteUtterances(const std::filesystem::path& folder, const std::string& name, size_t count, unsigned seed);

}  // namespace examples
