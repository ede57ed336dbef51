// Takes numbers from the bytes of an image file.
#pragma once

#include <bit>

#include "data/image/decoders/decoders.h"

namespace CNTK::data {

/// Every member throws `std::runtime_error` if the file is too short.
class ByteReader {
public:
    ByteReader(std::string_view file, std::endian order) : m_file(file), m_order(order) {}

    void Seek(size_t offset) {
        if (offset > m_file.size()) FailAsCutShort();
        m_next = offset;
    }

    std::string_view Bytes(size_t count) {
        Seek(m_next + count);
        return m_file.substr(m_next - count, count);
    }

    /// An unsigned number of up to four bytes.
    std::uint32_t Take(size_t size) {
        const std::string_view bytes = Bytes(size);
        std::uint32_t number = 0;
        for (size_t i = 0; i < size; ++i)
            number = number << 8 | static_cast<std::uint8_t>(bytes[m_order == std::endian::big ? i : size - 1 - i]);
        return number;
    }

private:
    std::string_view m_file;
    std::endian m_order;
    size_t m_next = 0;
};

}  // namespace CNTK::data
