// Reads a Deserializer's keys. Programs edit them, so a number or a flag may have any numeric type or be a string.
#pragma once

#include <string>

#include "cntk/dictionary.h"

namespace CNTK::data {

/// These throw `std::invalid_argument`, naming the key, if it is absent or holds something else.
const std::wstring& TextOption(const Dictionary& options, const std::wstring& key);
const Dictionary& NestedOptions(const Dictionary& options, const std::wstring& key);
size_t CountOption(const Dictionary& options, const std::wstring& key);

/// These have a value for when the key is absent; a flag's is false.
size_t CountOption(const Dictionary& options, const std::wstring& key, size_t fallback);
bool FlagOption(const Dictionary& options, const std::wstring& key);

}  // namespace CNTK::data
