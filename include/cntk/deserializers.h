// The descriptions of data files that a MinibatchSourceConfig lists.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cntk/dictionary.h"

namespace CNTK {

/// Says which file to read, and how. Programs may edit it: docs/data.md lists the keys.
using Deserializer = Dictionary;

/// Declares one stream of a file.
struct StreamConfiguration {
    /// With an alias, the file calls the stream by the alias alone.
    StreamConfiguration(std::wstring name, size_t dimension, bool isSparse = false, std::wstring alias = L"",
                        bool definesMbSize = false)
        : m_streamName(std::move(name)),
          m_dim(dimension),
          m_isSparse(isSparse),
          m_streamAlias(std::move(alias)),
          m_definesMbSize(definesMbSize) {}

    std::wstring m_streamName;   ///< What the program calls the stream.
    size_t m_dim;                ///< The number of elements in a sample.
    bool m_isSparse;             ///< Whether the file lists `index:value` pairs, and Values are SparseCSC.
    std::wstring m_streamAlias;  ///< What the file calls the stream, unless empty.
    bool m_definesMbSize;        ///< Whether only this stream counts toward a minibatch's size.
};

/// Describes a file in the CNTK text format. The file is opened when a source is created.
CNTK_API Deserializer CTFDeserializer(const std::wstring& path, const std::vector<StreamConfiguration>& streams);

}  // namespace CNTK
