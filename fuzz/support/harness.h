// What every fuzzer needs: a verdict on exceptions, and somewhere to put files.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "CNTKLibrary.h"

namespace CNTK::fuzz {

/// Gives one input to the library. Each fuzzer defines it.
void TestOne(const std::string& bytes);

/// Returns whether `work` ran to its end. It may refuse its input, but an exception that only shows a missing check,
/// such as `std::length_error`, ends the process.
bool Attempt(const std::function<void()>& work);

/// Writes a file in a folder of this process's own, and returns its path.
std::wstring ScratchFile(const std::string& name, std::string_view bytes);

std::string BytesOf(const Dictionary& dictionary);
Dictionary DictionaryFrom(const std::string& bytes);

}  // namespace CNTK::fuzz
