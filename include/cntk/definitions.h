// The definitions behind shapes, element types and stream descriptions. The library compiles them once. A program that
// defines CNTK_HEADERONLY_DEFINITIONS gets them inline, and need not link the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "cntk/minibatch.h"
#include "cntk/switches.h"

#ifdef CNTK_HEADERONLY_DEFINITIONS
#define CNTK_DEFINITION inline
#else
#define CNTK_DEFINITION
#endif

namespace CNTK {

#ifdef CNTK_HEADERONLY_DEFINITIONS

template <typename E>
void ThrowFormatted(const char* format, ...) {
    char message[1024] = "";
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    throw E(message);
}

#endif

// ---- NDShape ----

CNTK_DEFINITION const NDShape& NDShape::Unknown() {
    // Never destroyed, so that an exit handler may use it.
    static const NDShape& kUnknown = *new NDShape{static_cast<size_t>(-2)};
    return kUnknown;
}

CNTK_DEFINITION size_t& NDShape::operator[](size_t axis) {
    if (axis < Rank()) return m_dimensions[axis];
    const std::wstring message = L"The shape " + AsString() + L" has no axis " + std::to_wstring(axis) + L".";
    throw std::out_of_range(std::string(message.begin(), message.end()));
}

CNTK_DEFINITION size_t NDShape::operator[](size_t axis) const { return const_cast<NDShape&>(*this)[axis]; }

CNTK_DEFINITION bool NDShape::IsUnknown() const { return *this == Unknown(); }

CNTK_DEFINITION bool NDShape::HasInferredDimension() const {
    return std::count(m_dimensions.begin(), m_dimensions.end(), size_t{InferredDimension}) > 0;
}

CNTK_DEFINITION bool NDShape::HasFreeDimension() const {
    return std::count(m_dimensions.begin(), m_dimensions.end(), size_t{FreeDimension}) > 0;
}

CNTK_DEFINITION NDShape NDShape::SubShape(size_t begin, size_t end) const {
    if (end == SIZE_MAX) end = Rank();
    if (begin > end || end > Rank())
        InvalidArgument("The shape %S has no axes from %zu to %zu.", AsString().c_str(), begin, end);
    return std::vector<size_t>(m_dimensions.data() + begin, m_dimensions.data() + end);
}

CNTK_DEFINITION NDShape NDShape::AppendShape(const NDShape& other) const {
    NDShape joined = *this;
    joined.m_dimensions.insert(joined.m_dimensions.end(), other.m_dimensions.begin(), other.m_dimensions.end());
    return joined;
}

CNTK_DEFINITION size_t NDShape::TotalSize() const {
    // Leaves room to count bytes, and to add offsets, in signed 64-bit numbers.
    constexpr size_t kMaxTotalSize = size_t{1} << 56;
    size_t total = 1;
    for (const size_t dimension : m_dimensions) {
        if (dimension >= FreeDimension)
            RuntimeError("The shape %S has no size until its dimensions are known.", AsString().c_str());
        if (__builtin_mul_overflow(total, dimension, &total) || total > kMaxTotalSize)
            RuntimeError("The shape %S has more than 2^56 elements.", AsString().c_str());
    }
    return total;
}

CNTK_DEFINITION std::wstring NDShape::AsString() const {
    if (IsUnknown()) return L"[???]";
    std::vector<size_t> dimensions = m_dimensions;
#ifndef CNTK_HEADERONLY_DEFINITIONS
    if (Internal::IsReversingTensorShapesInErrorMessagesEnabled()) std::reverse(dimensions.begin(), dimensions.end());
#endif
    std::wstring text;
    for (const size_t dimension : dimensions) {
        if (!text.empty()) text += L" x ";
        if (dimension == InferredDimension)
            text += L'?';
        else
            text += dimension == FreeDimension ? L"*" : std::to_wstring(dimension);
    }
    return L"[" + text + L"]";
}

// ---- Element types ----

// A normal half is a float with 13 fewer bits of fraction, and an exponent whose bias is lower by 112.

// It works on the bits alone, so that the caller's rounding mode and traps have no say.
CNTK_DEFINITION float16::float16(float value) {
    constexpr std::uint32_t kInfinity = 0x7F800000, kOverflow = 0x477FF000, kLeastNormal = 113U << 23;
    const auto shiftRounding = [](std::uint32_t number, std::uint32_t places) {
        return (number + (1U << (places - 1)) - 1 + ((number >> places) & 1)) >> places;
    };
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    const std::uint32_t sign = (bits >> 16) & 0x8000, size = bits & 0x7FFFFFFF;
    if (size >= kOverflow)
        bits = size > kInfinity ? 0x7E00 : 0x7C00;
    else if (size >= kLeastNormal)
        bits = shiftRounding(size - (112U << 23), 13);
    else
        bits = shiftRounding((size & 0x7FFFFF) | 0x800000, std::min(126 - (size >> 23), 25U));
    m_bits = static_cast<std::uint16_t>(sign | bits);
}

CNTK_DEFINITION float16::operator float() const {
    const std::uint32_t unsignedBits = m_bits & 0x7FFF;
    float size = static_cast<float>(unsignedBits) / (1 << 24);
    if (unsignedBits >= 0x400) {
        const std::uint32_t bits = (unsignedBits << 13) + ((unsignedBits >= 0x7C00 ? 224U : 112U) << 23);
        std::memcpy(&size, &bits, sizeof size);
    }
    return m_bits == unsignedBits ? size : -size;
}

CNTK_DEFINITION const char* DataTypeName(DataType type) {
    switch (type) {
        case DataType::Float: return "Float";
        case DataType::Double: return "Double";
        case DataType::Float16: return "Float16";
        case DataType::Int8: return "Int8";
        case DataType::Int16: return "Int16";
        case DataType::Int32: return "Int32";
        case DataType::Int64: return "Int64";
        case DataType::UInt8: return "UInt8";
        case DataType::Bool: return "Bool";
        default: LogicError("The data type %u has no name.", static_cast<unsigned>(type));
    }
}

CNTK_DEFINITION size_t DataTypeSize(DataType type) {
    switch (type) {
        case DataType::Double:
        case DataType::Int64: return 8;
        case DataType::Float:
        case DataType::Int32: return 4;
        case DataType::Float16:
        case DataType::Int16: return 2;
        case DataType::Int8:
        case DataType::UInt8:
        case DataType::Bool: return 1;
        default: LogicError("The data type %u has no elements.", static_cast<unsigned>(type));
    }
}

// ---- StreamInformation ----

CNTK_DEFINITION std::wstring StreamInformation::AsString() const {
    return m_name + L"(" + m_sampleLayout.AsString() + L")";
}

CNTK_DEFINITION bool operator==(const StreamInformation& left, const StreamInformation& right) {
    return left.m_id == right.m_id && left.m_name == right.m_name && left.m_storageFormat == right.m_storageFormat &&
           left.m_elementType == right.m_elementType && left.m_sampleLayout == right.m_sampleLayout;
}

}  // namespace CNTK

#undef CNTK_DEFINITION
