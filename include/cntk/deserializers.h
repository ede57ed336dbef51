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

/// Describes a file in the CNTK binary format. All its streams are delivered: `streams` serves only to rename them.
CNTK_API Deserializer CBFDeserializer(const std::wstring& path, const std::vector<StreamConfiguration>& streams = {});

/// One step in preparing an image. Programs may edit it, like a Deserializer.
using ImageTransform = Dictionary;

/// Cuts out a rectangle. `type` is `center`, `randomside`, `randomarea` or `multiview10`. The size is given in pixels
/// (width, height), or as a ratio to the shorter side or to the area. With the `jitter` `uniratio`, each ratio is
/// drawn from its range; with `none` it is the lower bound.
CNTK_API ImageTransform ReaderCrop(const wchar_t* type = L"center", std::pair<int, int> size = {0, 0},
                                   std::pair<float, float> sideRatio = {0.0F, 0.0F},
                                   std::pair<float, float> areaRatio = {0.0F, 0.0F},
                                   std::pair<float, float> aspectRatio = {1.0F, 1.0F}, const wchar_t* jitter = L"none");

/// Resizes by `nearest`, `linear`, `cubic` or `lanczos` interpolation. The `mode` `fill` stretches the image; `crop`
/// and `pad` keep its proportions. A `padValue` of -1 repeats the border.
CNTK_API ImageTransform ReaderScale(int width, int height, int channels, const wchar_t* interpolation = L"linear",
                                    const wchar_t* mode = L"fill", int padValue = -1);

/// Subtracts the image in an OpenCV XML file.
CNTK_API ImageTransform ReaderMean(const wchar_t* path);

/// Changes brightness, contrast and saturation at random, each by up to its fraction, which is from 0 to 1.
CNTK_API ImageTransform ReaderColor(float brightness = 0, float contrast = 0, float saturation = 0);

/// Describes a map file, whose rows name an image and its class. Images arrive as [width x height x channels] in
/// blue, green, red order, and classes as sparse one-hot vectors of the dimension `classes`.
CNTK_API Deserializer ImageDeserializer(const std::wstring& path, const std::wstring& labelStream, size_t classes,
                                        const std::wstring& imageStream,
                                        const std::vector<ImageTransform>& transforms = {});

/// The same, for a file whose rows hold a class and an image file in base64.
CNTK_API Deserializer Base64ImageDeserializer(const std::wstring& path, const std::wstring& labelStream, size_t classes,
                                              const std::wstring& imageStream,
                                              const std::vector<ImageTransform>& transforms = {});

}  // namespace CNTK
