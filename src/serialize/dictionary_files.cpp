// The members of Dictionary and DictionaryValue that read and write.
#include <istream>
#include <ostream>

#include "core/error.h"
#include "serialize/files.h"
#include "serialize/model/wire.h"
#include "serialize/other_formats.h"

namespace CNTK {

using namespace detail;

namespace {

template <typename T>
void SaveTo(const std::wstring& path, const T& contents) {
    StagedFile(path, [&](std::ostream& file) { Encode(file, contents); }).Commit();
}

// Unknown fields are skipped, so another program's protobuf message may decode, to nothing.
bool IsSomething(const Dictionary& dictionary) { return dictionary.Size() > (dictionary.Contains(L"") ? 1U : 0U); }
bool IsSomething(const DictionaryValue& value) { return value.HasValue(); }

template <typename T>
T Decoded(std::istream& stream, T (*decode)(std::istream&)) {
    T contents;
    ReadOrNameFormat(stream, [&] { return IsSomething(contents = decode(stream)); });
    return contents;
}

template <typename T>
T LoadFrom(const std::wstring& path, T (*decode)(std::istream&)) {
    T contents;
    ReadFile(path, [&](std::istream& file) { contents = Decoded(file, decode); });
    return contents;
}

template <typename T>
std::ostream& Insert(std::ostream& stream, const T& contents) {
    WithContext([&] { Encode(stream, contents); }, [] { return "Cannot write to the stream"; });
    return stream;
}

template <typename T>
std::istream& Extract(std::istream& stream, T& contents, T (*decode)(std::istream&)) {
    ReadStream(stream, "from the stream", [&](std::istream& rest) { contents = Decoded(rest, decode); });
    return stream;
}

}  // namespace

void Dictionary::Save(const std::wstring& path) const { SaveTo(path, *this); }
void DictionaryValue::Save(const std::wstring& path) const { SaveTo(path, *this); }

Dictionary Dictionary::Load(const std::wstring& path) { return LoadFrom(path, DecodeDictionary); }
DictionaryValue DictionaryValue::Load(const std::wstring& path) { return LoadFrom(path, DecodeValue); }

std::ostream& operator<<(std::ostream& stream, const Dictionary& dictionary) { return Insert(stream, dictionary); }
std::ostream& operator<<(std::ostream& stream, const DictionaryValue& value) { return Insert(stream, value); }

std::istream& operator>>(std::istream& stream, Dictionary& dictionary) {
    return Extract(stream, dictionary, DecodeDictionary);
}
std::istream& operator>>(std::istream& stream, DictionaryValue& value) { return Extract(stream, value, DecodeValue); }

}  // namespace CNTK
