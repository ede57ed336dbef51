// StreamInformation and MinibatchData: what a source of data offers, and what it delivers.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "cntk/common.h"
#include "cntk/data_type.h"
#include "cntk/shape.h"

namespace CNTK {

/// Describes one of a source's streams, such as the features or the labels.
struct CNTK_API StreamInformation {
    std::wstring m_name;                                   ///< Unique within the source.
    size_t m_id = 0;                                       ///< Unique within the source.
    StorageFormat m_storageFormat = StorageFormat::Dense;  ///< The format of the stream's Values.
    DataType m_elementType = DataType::Unknown;            ///< The type of their elements.
    NDShape m_sampleLayout = NDShape::Unknown();           ///< The shape of one sample. It may have free dimensions.
    bool m_definesMbSize = false;  ///< Whether only this stream counts toward a minibatch's size.
    bool m_isBinary = false;       ///< Whether the samples are opaque bytes.

    /// The name, and the sample's shape in parentheses.
    std::wstring AsString() const;
};

/// Compares everything but the two flags.
CNTK_API bool operator==(const StreamInformation& left, const StreamInformation& right);

/// One stream's part of a minibatch.
struct CNTK_API MinibatchData {
    MinibatchData() = default;
    /// Leaves the counts 0.
    MinibatchData(ValuePtr value) : data(std::move(value)) {}
    /// For sequences of one sample each.
    MinibatchData(ValuePtr value, size_t samples, bool endsSweep = false)
        : MinibatchData(std::move(value), samples, samples, endsSweep) {}
    /// For sequences of any length.
    MinibatchData(ValuePtr value, size_t sequences, size_t samples, bool endsSweep)
        : data(std::move(value)), numberOfSequences(sequences), numberOfSamples(samples), sweepEnd(endsSweep) {}

    /// The Value's description and the counts.
    std::wstring AsString() const;

    ValuePtr data;                 ///< The samples.
    size_t numberOfSequences = 0;  ///< How many sequences they make.
    size_t numberOfSamples = 0;    ///< How many there are, without padding.
    bool sweepEnd = false;         ///< Whether this minibatch completes a pass over the data.
};

}  // namespace CNTK

namespace std {

template <>
struct hash<CNTK::StreamInformation> {
    size_t operator()(const CNTK::StreamInformation& stream) const noexcept { return stream.m_id; }
};

}  // namespace std
