#include "serialize/legacy/reader.h"

#include <istream>

#include "core/error.h"
#include "tensor/array_state.h"

namespace CNTK::legacy {

using detail::Fail;
using detail::Utf8;

namespace {

// Far above any real model's, so that a damaged file is refused before it has been read to its end.
constexpr size_t kMaxCount = size_t{1} << 22;
constexpr size_t kMaxStringLength = size_t{1} << 16;
constexpr size_t kMaxBytesBeforeMatrix = size_t{1} << 24;
constexpr size_t kMaxRank = 12;

std::string Encoded(std::wstring_view marker) {
    std::string bytes;
    for (const wchar_t letter : marker) bytes += {static_cast<char>(letter), '\0'};
    return bytes + '\0' + '\0';
}

bool IsSurrogate(wchar_t unit, wchar_t first) { return unit >= first && unit < first + 0x400; }

}  // namespace

Reader::Reader(std::istream& stream) : m_stream(stream) {
    const std::streamoff start = stream.tellg(), end = stream.seekg(0, std::ios::end).tellg();
    if (start < 0 || end < start || !stream.seekg(start)) Fail("a version 1 model must be read from an ordinary file.");
    m_left = end - start;
}

void Reader::Bytes(void* target, size_t count) {
    if (count > m_left || !m_stream.read(static_cast<char*>(target), static_cast<std::streamsize>(count)))
        Fail("it is cut short.");
    m_left -= count;
}

void Reader::Skip(size_t bytes) { Bytes(std::string(bytes, ' ').data(), bytes); }

std::string Reader::Peek(size_t count) {
    std::string bytes(std::min(count, m_left), ' ');
    Bytes(bytes.data(), bytes.size());
    m_stream.seekg(-std::ssize(bytes), std::ios::cur);
    m_left += bytes.size();
    return bytes;
}

size_t Reader::CheckedCount(size_t count) const {
    if (count > std::min(m_left, kMaxCount)) Fail("it is damaged or cut short: a list cannot have {} items.", count);
    return count;
}

std::wstring Reader::String() {
    constexpr wchar_t kHigh = 0xD800, kLow = 0xDC00;
    std::wstring text;
    while (const wchar_t unit = Get<char16_t>()) {
        if (text.size() == kMaxStringLength) Fail("it is damaged: a name has no end.");
        if (IsSurrogate(unit, kLow) && !text.empty() && IsSurrogate(text.back(), kHigh))
            text.back() = 0x10000 + ((text.back() - kHigh) << 10) + (unit - kLow);
        else
            text += unit;
    }
    return text;
}

NDShape Reader::Dimensions(std::vector<size_t> known, size_t rank) {
    if (rank > kMaxRank) Fail("it is damaged: a shape cannot have {} axes.", rank);
    while (known.size() < rank) known.push_back(Get<std::uint32_t>());
    return known;
}

NDShape Reader::Shape() { return Dimensions({}, Get<std::uint32_t>()); }

NDShape Reader::ShapeOrImage() {
    const size_t rankOrWidth = Get<std::uint32_t>();
    if (rankOrWidth == 0) return {};
    if (const size_t first = Get<std::uint32_t>(); first != 0) return Dimensions({first}, rankOrWidth);
    const auto height = Get<size_t>(), channels = Get<size_t>();
    return {channels, rankOrWidth, height};
}

Axis Reader::GetAxis() {
    const int code = Get<int>();
    if (code >= 1) return Axis(code - 1);
    if (code < -3) Fail("it is damaged: there is no axis {}.", code);
    const Axis groups[] = {Axis::AllStaticAxes(), Axis::AllAxes(), Axis::OperandSequenceAxis(),
                           Axis::DefaultBatchAxis()};
    return groups[-code];
}

double Reader::Element() { return elementType == DataType::Float ? Get<float>() : Get<double>(); }

NDArrayViewPtr Reader::Matrix() {
    if (Get<char>() != 'd') Fail("its matrix is not dense.");
    Expect(L"BMAT");
    const auto elementSize = Get<size_t>();
    if (elementSize != DataTypeSize(elementType))
        Fail("its elements have {} bytes, which is not {}.", elementSize, elementType);
    String();
    Skip(sizeof(int));
    const auto rows = Get<size_t>(), columns = Get<size_t>();
    if (rows == 0 || columns == 0) Fail("its matrix is empty.");
    if (columns > m_left / elementSize / rows) Fail("it is cut short, within a matrix of {} by {}.", rows, columns);

    NDArrayViewPtr matrix = detail::UninitializedArray(elementType, {rows, columns}, DeviceDescriptor::CPUDevice());
    Bytes(matrix->State().WritableDense(), rows * columns * elementSize);
    Expect(L"EMAT");
    return matrix;
}

bool Reader::Sees(std::wstring_view marker, size_t distance) {
    const std::string wanted = Encoded(marker), next = Peek(distance + wanted.size());
    return next.size() > distance && next.substr(distance) == wanted;
}

bool Reader::Accept(std::wstring_view marker) { return Sees(marker) && String() == marker; }

void Reader::Expect(std::wstring_view marker) {
    if (String() != marker) Fail("it is damaged: the marker {} is missing.", Utf8(marker));
}

DataType Reader::TypeOfNextMatrix() {
    const std::string marker = Encoded(L"BMAT"), start = Peek(kMaxBytesBeforeMatrix);
    const size_t found = start.find(marker);
    const bool isDouble = found != std::string::npos && start[found + marker.size()] == sizeof(double);
    return isDouble ? DataType::Double : DataType::Float;
}

}  // namespace CNTK::legacy
