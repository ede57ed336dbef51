#include "data/speech/feature_archive.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/error.h"

namespace CNTK::data {
namespace {

constexpr size_t kFramesAt = 0, kPeriodAt = 4, kFrameBytesAt = 8, kKindAt = 10, kHeaderBytes = 12;
constexpr std::array<unsigned, 4> kBaseKinds = {6, 7, 9, 11};
constexpr unsigned kBaseKindBits = 0x3F, kCompressedBit = 0x400, kQuantizedBit = 0x4000;
/// A compressed file's scales and offsets take the room of this many frames, and are counted among them.
constexpr size_t kScalingFrames = 4;

}  // namespace

FeatureArchive::FeatureArchive(const DataFile& file) : m_path(file.Path()) {
    detail::WithContext([&] { ReadHeader(file); },
                        [&] { return fmt::format("'{}' cannot be read as HTK features", m_path); });
}

template <typename T>
void FeatureArchive::ReadNumbers(const DataFile& file, size_t offset, std::span<T> numbers) const {
    const std::span bytes(reinterpret_cast<char*>(numbers.data()), numbers.size_bytes());
    file.ReadInto(bytes, offset);
    if (!m_isSwapped) return;
    for (size_t i = 0; i < bytes.size(); i += sizeof(T)) std::ranges::reverse(bytes.subspan(i, sizeof(T)));
}

template <typename T>
T FeatureArchive::Field(const DataFile& file, size_t offset) const {
    T field{};
    ReadNumbers(file, offset, std::span(&field, 1));
    return field;
}

void FeatureArchive::ReadHeader(const DataFile& file) {
    using detail::Fail;
    if (file.Size() < kHeaderBytes) Fail("it has {} bytes, and a header takes {}.", file.Size(), kHeaderBytes);
    // Nothing marks the byte order. The wrong one makes the frame period huge.
    const auto period = Field<std::uint32_t>(file, kPeriodAt);
    m_isSwapped = __builtin_bswap32(period) < period;

    const unsigned kind = Field<std::uint16_t>(file, kKindAt);
    if (std::ranges::count(kBaseKinds, kind & kBaseKindBits) == 0)
        Fail("its kind is {}, not MFCC (6), FBANK (7), USER (9) or PLP (11).", kind & kBaseKindBits);
    if ((kind & kQuantizedBit) != 0) Fail("it is vector-quantized.");
    m_isCompressed = (kind & kCompressedBit) != 0;

    const size_t frames = Field<std::uint32_t>(file, kFramesAt), frameBytes = Field<std::uint16_t>(file, kFrameBytesAt);
    const size_t width = m_isCompressed ? sizeof(std::int16_t) : sizeof(float);
    if (frameBytes == 0 || frameBytes % width != 0)
        Fail("a frame of {} bytes cannot be made of numbers of {}.", frameBytes, width);
    if (frames * frameBytes > file.Size() - kHeaderBytes)
        Fail("it announces {} frames, but ends after {}.", frames, (file.Size() - kHeaderBytes) / frameBytes);
    m_frames = frames - std::min(frames, m_isCompressed ? kScalingFrames : 0);
    m_frameSize = frameBytes / width;
}

void FeatureArchive::Read(const DataFile& file, size_t first, std::span<float> numbers) const {
    if (m_isCompressed) return Decompress(file, first, numbers);
    ReadNumbers(file, kHeaderBytes + first * m_frameSize * sizeof(float), numbers);
}

void FeatureArchive::Decompress(const DataFile& file, size_t first, std::span<float> numbers) const {
    std::vector<float> scaling(2 * m_frameSize);
    ReadNumbers(file, kHeaderBytes, std::span(scaling));
    const std::span scales = std::span(scaling).first(m_frameSize), offsets = std::span(scaling).last(m_frameSize);
    if (std::ranges::count(scales, 0.0F) > 0 || !std::ranges::all_of(scaling, [](float x) { return std::isfinite(x); }))
        detail::Fail("'{}' is compressed with a scale of 0, or with one that is not a finite number.", m_path);

    std::vector<std::int16_t> codes(numbers.size());
    ReadNumbers(file, kHeaderBytes + (kScalingFrames + first) * m_frameSize * sizeof(std::int16_t), std::span(codes));
    for (size_t frame = 0; frame < numbers.size(); frame += m_frameSize)
        for (size_t i = 0; i < m_frameSize; ++i)
            numbers[frame + i] = (static_cast<float>(codes[frame + i]) + offsets[i]) / scales[i];
}

}  // namespace CNTK::data
