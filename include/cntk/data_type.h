// Element types and storage formats.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cntk/common.h"
#include "cntk/error.h"

namespace CNTK {

/// The type of an array's elements. The numbers are stored in files.
enum class DataType : unsigned {
    Unknown = 0,
    Float = 1,
    Double = 2,
    UChar = 3,
    Float16 = 4,
    Int8 = 5,
    Int16 = 6,
    // The exact types, for ids and masks, which CNTK lacks. A result that its type cannot hold makes the run throw.
    Int32 = 7,
    Int64 = 8,  ///< Operators take magnitudes below 2^53.
    UInt8 = 9,
    Bool = 10,
};

/// How an array keeps its elements. Sparse arrays are matrices: the first axis by all the others.
enum class StorageFormat {
    Dense,
    SparseCSC,       ///< Compressed sparse columns.
    SparseBlockCol,  ///< Some whole columns; the others are zero. The gradient of an embedding has this form.
};

/// An IEEE half-precision number.
class CNTK_API float16 {  // NOLINT(readability-identifier-naming)
public:
    float16() = default;
    /// Rounds to nearest, ties to even.
    float16(float value);
    float16(double value) : float16(static_cast<float>(value)) {}
    float16(int value) : float16(static_cast<float>(value)) {}
    float16(size_t value) : float16(static_cast<float>(value)) {}

    /// The same number; every half is a float.
    operator float() const;

    /// Compares bit patterns, so -0 differs from 0.
    bool operator==(const float16& other) const { return m_bits == other.m_bits; }
    bool operator!=(const float16& other) const { return m_bits != other.m_bits; }

    /// The constructors, under the name that language bindings use.
    static float16 create(float value) { return value; }   // NOLINT(readability-identifier-naming)
    static float16 create(double value) { return value; }  // NOLINT(readability-identifier-naming)

private:
    std::uint16_t m_bits = 0;
};

/// The DataType of `T`. Throws `std::logic_error` if it has none.
template <typename T>
DataType AsDataType() {
    using Plain = std::remove_cv_t<T>;
    if (std::is_same<Plain, float>::value) return DataType::Float;
    if (std::is_same<Plain, double>::value) return DataType::Double;
    if (std::is_same<Plain, float16>::value || std::is_same<Plain, std::uint16_t>::value) return DataType::Float16;
    if (std::is_same<Plain, std::int8_t>::value || std::is_same<Plain, char>::value) return DataType::Int8;
    if (std::is_same<Plain, std::int16_t>::value) return DataType::Int16;
    if (std::is_same<Plain, std::int32_t>::value) return DataType::Int32;
    if (std::is_same<Plain, std::int64_t>::value) return DataType::Int64;
    if (std::is_same<Plain, std::uint8_t>::value) return DataType::UInt8;
    if (std::is_same<Plain, bool>::value) return DataType::Bool;
    LogicError("AsDataType: elements must be float, double, float16, a signed integer, uint8_t or bool.");
}

/// The enumerator's name. Throws `std::logic_error` for Unknown and UChar.
CNTK_API const char* DataTypeName(DataType type);

/// Bytes per element. Throws `std::logic_error` for Unknown and UChar.
CNTK_API size_t DataTypeSize(DataType type);

/// Whether the format is anything but Dense.
inline bool IsSparseStorageFormat(StorageFormat format) { return format != StorageFormat::Dense; }

}  // namespace CNTK
