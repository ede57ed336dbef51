// One of HTK's feature files, which may hold many utterances end to end.
#pragma once

#include <span>
#include <string>

#include "data/io/data_file.h"

namespace CNTK::data {

/// Holds only the header, so that a corpus may have more archives than a process has descriptors.
class FeatureArchive {
public:
    /// Throws `std::runtime_error` unless the header is sound, and the frames that it announces are there.
    explicit FeatureArchive(const DataFile& file);

    const std::string& Path() const { return m_path; }
    size_t Frames() const { return m_frames; }
    /// How many numbers a frame has.
    size_t FrameSize() const { return m_frameSize; }

    /// Fills `numbers` with the frames from `first` on.
    void Read(const DataFile& file, size_t first, std::span<float> numbers) const;

    bool operator==(const FeatureArchive&) const = default;

private:
    template <typename T>
    void ReadNumbers(const DataFile& file, size_t offset, std::span<T> numbers) const;
    template <typename T>
    T Field(const DataFile& file, size_t offset) const;
    void ReadHeader(const DataFile& file);
    void Decompress(const DataFile& file, size_t first, std::span<float> numbers) const;

    std::string m_path;
    size_t m_frames = 0, m_frameSize = 0;
    bool m_isSwapped = false, m_isCompressed = false;
};

}  // namespace CNTK::data
