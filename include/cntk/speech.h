// The descriptions of speech data in HTK's formats. docs/speech.md is the guide.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cntk/deserializers.h"

namespace CNTK {

/// Declares one stream of speech features.
struct HTKFeatureConfiguration {
    /// Takes the fields in their order.
    HTKFeatureConfiguration(std::wstring name, std::wstring scp, size_t dimension, size_t left, size_t right,
                            bool broadcast, bool definesMbSize = false, size_t maxSequenceLength = SIZE_MAX)
        : m_streamName(std::move(name)),
          m_scp(std::move(scp)),
          m_dim(dimension),
          m_left(left),
          m_right(right),
          m_broadcast(broadcast),
          m_definesMbSize(definesMbSize),
          m_maxSequenceLength(maxSequenceLength) {}

    std::wstring m_streamName;   ///< What the program calls the stream.
    std::wstring m_scp;          ///< The script file, which lists the utterances.
    size_t m_dim;                ///< The size of a frame. Without context, an odd multiple implies a centred window.
    size_t m_left, m_right;      ///< The frames of context on each side.
    bool m_broadcast;            ///< Whether an utterance's first frame is repeated to the first stream's length.
    bool m_definesMbSize;        ///< Whether only this stream counts toward a minibatch's size.
    size_t m_maxSequenceLength;  ///< Longer utterances are left out, with a warning.
};

/// Describes dense streams of features. An utterance is a sequence, and a sample is a frame between those of its
/// context, oldest first. Beyond an utterance, its first or last frame repeats.
CNTK_API Deserializer HTKFeatureDeserializer(const std::vector<HTKFeatureConfiguration>& streams);

/// Describes master label files, which give a sparse one-hot sample for each frame. They must follow their features in
/// the configuration. `labelMappingPath` lists the states; if it is empty, each row ends in its class. With
/// `phoneBoundaries`, the first frame of each row has a 2 in place of the 1, as LabelsToGraph needs.
CNTK_API Deserializer HTKMLFDeserializer(const std::wstring& stream, const std::wstring& labelMappingPath,
                                         size_t dimension, const std::vector<std::wstring>& mlfPaths,
                                         bool phoneBoundaries = false);

/// The same, for CNTK's binary form of those files.
CNTK_API Deserializer HTKMLFBinaryDeserializer(const std::wstring& stream, const std::vector<std::wstring>& mlfPaths,
                                               size_t dimension);

/// Describes a file that lists tables of lattices. Each lattice's bytes arrive unread, as a sequence of single floats.
CNTK_API Deserializer LatticeDeserializer(const std::wstring& stream, const std::wstring& indexPath);

}  // namespace CNTK
