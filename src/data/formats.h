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
constexpr const wchar_t* kHtkFeatureType = L"HTKFeatureDeserializer";
constexpr const wchar_t* kMlfType = L"HTKMLFDeserializer";
constexpr const wchar_t* kBinaryMlfType = L"HTKMLFBinaryDeserializer";
constexpr const wchar_t* kLatticeType = L"LatticeDeserializer";

/// The only key of a Deserializer that stands for several.
constexpr const wchar_t* kDeserializerListKey = L"_deserializers";

/// With each Deserializer that stands for several replaced by them.
std::vector<Deserializer> Spliced(std::vector<Deserializer> deserializers);

/// Opens and indexes the file that the deserializer names.
std::unique_ptr<Corpus> Open(const Deserializer& deserializer, const MinibatchSourceConfig& configuration);

}  // namespace CNTK::data
