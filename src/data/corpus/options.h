// Reads a Deserializer's keys. Programs edit them, so a number or a flag may have any numeric type or be a string.
#pragma once

#include <string>
#include <vector>

#include "cntk/dictionary.h"

namespace CNTK::data {

/// These throw `std::invalid_argument`, naming the key, if it is absent or holds something else.
const std::wstring& TextOption(const Dictionary& options, const std::wstring& key);
const Dictionary& NestedOptions(const Dictionary& options, const std::wstring& key);
std::vector<Dictionary> ListOption(const Dictionary& options, const std::wstring& key);
size_t CountOption(const Dictionary& options, const std::wstring& key);

/// These have a value for when the key is absent; a flag's is false.
size_t CountOption(const Dictionary& options, const std::wstring& key, size_t fallback);
bool FlagOption(const Dictionary& options, const std::wstring& key);

using Range = std::pair<double, double>;

double NumberOption(const Dictionary& options, const std::wstring& key, double fallback, Range allowed);
/// Two numbers from 0 to `largest`, spelled "a:b". A single one stands for both.
Range RangeOption(const Dictionary& options, const std::wstring& key, double fallback, double largest);

/// The position of the key's word among `words`, whatever its case. Without the key it is the first.
size_t WordOption(const Dictionary& options, const std::wstring& key, const std::vector<std::string_view>& words);

/// What the key's word stands for.
template <typename Choice>
Choice ChoiceOption(const Dictionary& options, const std::wstring& key,
                    const std::vector<std::pair<std::string_view, Choice>>& choices) {
    std::vector<std::string_view> words;
    words.reserve(choices.size());
    for (const auto& choice : choices) words.push_back(choice.first);
    return choices[WordOption(options, key, words)].second;
}

}  // namespace CNTK::data
