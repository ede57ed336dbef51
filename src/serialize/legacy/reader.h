// The encoding of version 1 models: numbers, UTF-16 strings, shapes and matrices, with no lengths to skip by.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "cntk/array.h"
#include "cntk/axis.h"

namespace CNTK::legacy {

/// Checks every size against what is left of the file before it allocates.
class Reader {
public:
    /// The stream must be able to seek.
    explicit Reader(std::istream& stream);

    /// A number, or a `bool` of one byte.
    template <typename T>
    T Get() {
        std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value{};
        Bytes(&value, sizeof value);
        return static_cast<T>(value);
    }
    /// A number that files have from some version on.
    template <typename T>
    T Since(size_t firstVersion, T before) {
        return version >= firstVersion ? Get<T>() : before;
    }
    template <typename T>
    std::vector<T> List() {
        std::vector<T> items;
        for (size_t left = Count(); left > 0; --left) items.push_back(Get<T>());
        return items;
    }
    template <typename Stored = std::uint64_t>
    size_t Count() {
        return CheckedCount(static_cast<size_t>(Get<Stored>()));
    }

    std::wstring String();
    NDShape Shape();
    /// A shape, or the width, height and channels that the first versions have in its place.
    NDShape ShapeOrImage();
    Axis GetAxis();
    /// A number of the current element type.
    double Element();
    /// A dense matrix, on the CPU.
    NDArrayViewPtr Matrix();

    /// Whether the marker follows the next `distance` bytes.
    bool Sees(std::wstring_view marker, size_t distance = 0);
    /// Moves past the marker, if it comes next.
    bool Accept(std::wstring_view marker);
    void Expect(std::wstring_view marker);
    void Skip(size_t bytes);
    /// The element type of the next matrix, without moving. It is float if there is none.
    DataType TypeOfNextMatrix();

    size_t version = 1;
    DataType elementType = DataType::Float;  ///< Of the node being read.

private:
    void Bytes(void* target, size_t count);
    size_t CheckedCount(size_t count) const;
    NDShape Dimensions(std::vector<size_t> known, size_t rank);
    std::string Peek(size_t count);

    std::istream& m_stream;
    size_t m_left = 0;
};

}  // namespace CNTK::legacy
