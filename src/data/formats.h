// The kinds of file that a Deserializer can describe.
#pragma once

#include "cntk/minibatch_source.h"
#include "data/corpus/corpus.h"

namespace CNTK::data {

/// The values of a Deserializer's `type`.
constexpr const wchar_t* kCtfType = L"CNTKTextFormatDeserializer";
constexpr const wchar_t* kCbfType = L"CNTKBinaryFormatDeserializer";
constexpr const wchar_t* kImageType = L"ImageDeserializer";
constexpr const wchar_t* kBase64ImageType = L"Base64ImageDeserializer";

/// Opens and indexes the file that the deserializer names.
std::unique_ptr<Corpus> Open(const Deserializer& deserializer, const MinibatchSourceConfig& configuration);

/// Throws `std::runtime_error`, and says what to do instead.
[[noreturn]] void RefuseSpeechFormat(std::string_view type);

}  // namespace CNTK::data
