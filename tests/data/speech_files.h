// Writes HTK's files for the tests.
#pragma once

#include <algorithm>

#include "data/reading.h"

namespace CNTK::test {

template <typename T>
std::string InByteOrder(const std::vector<T>& numbers, bool isBigEndian = false) {
    std::string bytes;
    for (const T& number : numbers) {
        bytes.append(reinterpret_cast<const char*>(&number), sizeof(T));
        if (isBigEndian) std::reverse(bytes.end() - sizeof(T), bytes.end());
    }
    return bytes;
}

inline std::string HtkHeader(std::uint32_t frames, std::uint16_t frameBytes, std::uint16_t kind = 9,
                             bool isBigEndian = true) {
    return InByteOrder<std::uint32_t>({frames, 100000}, isBigEndian) +
           InByteOrder<std::uint16_t>({frameBytes, kind}, isBigEndian);
}

/// Its numbers count from 0.
inline std::string CountingArchive(size_t frames, size_t frameSize = 1, bool isBigEndian = true) {
    std::vector<float> numbers(frames * frameSize);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<float>(i);
    return HtkHeader(frames, frameSize * sizeof(float), 9, isBigEndian) + InByteOrder(numbers, isBigEndian);
}

/// Has the archive "n.htk", whose six frames are the numbers 0 to 5, and a list of the states x, y and z.
class SpeechReading : public Reading {
protected:
    SpeechReading() { Write("n.htk", CountingArchive(6)); }

    Deserializer Features(const std::string& script = kScript, size_t dimension = 1, size_t left = 0,
                          size_t right = 0) {
        return HTKFeatureDeserializer({{L"n", Write("n.scp", script), dimension, left, right, false}});
    }
    Deserializer Labels(const std::string& mlf = kMlf, bool phoneBoundaries = false) {
        return HTKMLFDeserializer(L"y", m_states, 3, {Write("y.mlf", mlf)}, phoneBoundaries);
    }

    static constexpr auto kScript = "a.mfc=.../n.htk[0,2]\nb.mfc=.../n.htk[3,4]\n";
    /// The classes of a are 0, 2, 2, and those of b are 1, 1.
    static constexpr auto kMlf = "#!MLF!#\n\"b.lab\"\n0 2 y\n.\n\"a.lab\"\n0 1 x\n1 3 z\n.\n";

    std::wstring m_states = Write("states.list", "x\ny\nz\n");
};

/// One stream of a whole sweep, in one minibatch.
inline std::string ReadAll(const MinibatchSourceConfig& config, const std::wstring& stream = L"n") {
    return Read(CreateCompositeMinibatchSource(config), {99}, stream).front();
}

}  // namespace CNTK::test
