// Dictionaries as bytes. wire.proto describes the messages.
//
// A protobuf message must stay under 2 GB. So the large form is a magic word, the length of a message whose arrays
// have no elements, that message, and then the elements of each array in turn.
#pragma once

#include <bit>
#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "cntk/data_type.h"
#include "cntk/dictionary.h"
#include "core/error.h"

namespace CNTK::detail {

static_assert(std::endian::native == std::endian::little, "Files hold numbers as they lie in memory.");

constexpr std::string_view kLargeFormMagic = "ktnc";

/// The type in which files hold elements of `type`.
inline DataType StoredType(DataType type) {
    if (type == DataType::Bool) return DataType::UInt8;
    return type == DataType::Float16 ? DataType::Float : type;
}

/// The depth of what a dictionary or list at `depth` holds.
inline size_t Deeper(size_t depth) {
    // Protobuf refuses to read messages that nest over 100 deep, and a dictionary takes three.
    constexpr size_t kMaxNesting = 32;
    if (depth == kMaxNesting) Reject("dictionaries and lists may nest only {} deep.", kMaxNesting);
    return depth + 1;
}

/// A failure to write is left in the stream's state.
void Encode(std::ostream& stream, const Dictionary& dictionary);
void Encode(std::ostream& stream, const DictionaryValue& value);

/// Read the rest of the stream.
Dictionary DecodeDictionary(std::istream& stream);
DictionaryValue DecodeValue(std::istream& stream);

}  // namespace CNTK::detail
