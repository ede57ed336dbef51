// The factories that describe files and image transforms, under CNTK's keys.
#include "core/error.h"
#include "data/formats.h"

namespace CNTK {
namespace {

template <typename... KeysAndValues>
Dictionary Entries(const KeysAndValues&... keysAndValues) {
    Dictionary entries;
    entries.Add(keysAndValues...);
    return entries;
}

void Declare(Dictionary& inputs, const std::wstring& stream, const Dictionary& options, std::string_view factory) {
    if (inputs.Contains(stream))
        detail::Reject("{}: the stream '{}' is declared twice.", factory, detail::Utf8(stream));
    inputs[stream] = options;
}

Deserializer Describe(const wchar_t* type, const std::wstring& path, const Dictionary& inputs) {
    return Entries(L"type", type, L"file", path, L"input", inputs);
}

Deserializer DescribeImages(const wchar_t* type, const std::wstring& path, const std::wstring& labelStream,
                            size_t classes, const std::wstring& imageStream,
                            const std::vector<ImageTransform>& transforms) {
    std::vector<DictionaryValue> steps(transforms.begin(), transforms.end());
    steps.emplace_back(Entries(L"type", L"Transpose"));
    Dictionary inputs = Entries(imageStream, Entries(L"transforms", steps));
    Declare(inputs, labelStream, Entries(L"labelDim", classes), detail::Utf8(type));
    return Describe(type, path, inputs);
}

Deserializer DescribeSpeech(const wchar_t* type, const std::wstring& stream, const Dictionary& options) {
    return Entries(L"type", type, L"input", Entries(stream, options));
}

Deserializer DescribeLabels(const wchar_t* type, const std::wstring& stream, const std::vector<std::wstring>& paths,
                            Dictionary options) {
    if (paths.empty()) detail::Reject("{}: there must be at least one label file.", detail::Utf8(type));
    if (paths.size() == 1)
        options[L"mlfFile"] = paths.front();
    else
        options[L"mlfFileList"] = std::vector<DictionaryValue>(paths.begin(), paths.end());
    return DescribeSpeech(type, stream, options);
}

template <typename Number>
std::wstring Range(std::pair<Number, Number> range) {
    return detail::Wide(fmt::format("{}:{}", range.first, range.second));
}

std::wstring Word(const wchar_t* word, std::string_view role) {
    if (!word) detail::Reject("The {} of an image transform is null.", role);
    return word;
}

}  // namespace

Deserializer CTFDeserializer(const std::wstring& path, const std::vector<StreamConfiguration>& streams) {
    Dictionary inputs;
    for (const StreamConfiguration& stream : streams) {
        Dictionary input = Entries(L"dim", stream.m_dim, L"format", stream.m_isSparse ? L"sparse" : L"dense",
                                   L"definesMBSize", stream.m_definesMbSize);
        if (!stream.m_streamAlias.empty()) input[L"alias"] = stream.m_streamAlias;
        Declare(inputs, stream.m_streamName, input, "CTFDeserializer");
    }
    return Describe(data::kCtfType, path, inputs);
}

Deserializer CBFDeserializer(const std::wstring& path, const std::vector<StreamConfiguration>& streams) {
    Dictionary inputs;
    for (const StreamConfiguration& stream : streams)
        if (!stream.m_streamAlias.empty() && stream.m_streamAlias != stream.m_streamName)
            Declare(inputs, stream.m_streamName, Entries(L"alias", stream.m_streamAlias), "CBFDeserializer");
    return Describe(data::kCbfType, path, inputs);
}

Deserializer ImageDeserializer(const std::wstring& path, const std::wstring& labelStream, size_t classes,
                               const std::wstring& imageStream, const std::vector<ImageTransform>& transforms) {
    return DescribeImages(data::kImageType, path, labelStream, classes, imageStream, transforms);
}

Deserializer Base64ImageDeserializer(const std::wstring& path, const std::wstring& labelStream, size_t classes,
                                     const std::wstring& imageStream, const std::vector<ImageTransform>& transforms) {
    return DescribeImages(data::kBase64ImageType, path, labelStream, classes, imageStream, transforms);
}

ImageTransform ReaderCrop(const wchar_t* type, std::pair<int, int> size, std::pair<float, float> sideRatio,
                          std::pair<float, float> areaRatio, std::pair<float, float> aspectRatio,
                          const wchar_t* jitter) {
    return Entries(L"type", L"Crop", L"cropType", Word(type, "crop type"), L"cropSize", Range(size), L"sideRatio",
                   Range(sideRatio), L"areaRatio", Range(areaRatio), L"aspectRatio", Range(aspectRatio), L"jitterType",
                   Word(jitter, "jitter"));
}

ImageTransform ReaderScale(int width, int height, int channels, const wchar_t* interpolation, const wchar_t* mode,
                           int padValue) {
    return Entries(L"type", L"Scale", L"width", width, L"height", height, L"channels", channels, L"interpolations",
                   Word(interpolation, "interpolation"), L"scaleMode", Word(mode, "mode"), L"padValue", padValue);
}

ImageTransform ReaderMean(const wchar_t* path) { return Entries(L"type", L"Mean", L"meanFile", Word(path, "path")); }

ImageTransform ReaderColor(float brightness, float contrast, float saturation) {
    return Entries(L"type", L"Color", L"brightnessRadius", brightness, L"contrastRadius", contrast, L"saturationRadius",
                   saturation);
}

Deserializer HTKFeatureDeserializer(const std::vector<HTKFeatureConfiguration>& streams) {
    if (streams.empty()) detail::Reject("HTKFeatureDeserializer: there must be at least one stream.");
    std::vector<DictionaryValue> deserializers;
    deserializers.reserve(streams.size());
    for (const HTKFeatureConfiguration& stream : streams) {
        const Dictionary options = Entries(L"scpFile", stream.m_scp, L"dim", stream.m_dim, L"contextWindow",
                                           std::vector<DictionaryValue>{stream.m_left, stream.m_right},
                                           L"expandToUtterance", stream.m_broadcast, L"maxSequenceLength",
                                           stream.m_maxSequenceLength, L"definesMBSize", stream.m_definesMbSize);
        deserializers.emplace_back(DescribeSpeech(data::kHtkFeatureType, stream.m_streamName, options));
    }
    return streams.size() == 1 ? deserializers.front().Value<Dictionary>()
                               : Entries(data::kDeserializerListKey, deserializers);
}

Deserializer HTKMLFDeserializer(const std::wstring& stream, const std::wstring& labelMappingPath, size_t dimension,
                                const std::vector<std::wstring>& mlfPaths, bool phoneBoundaries) {
    return DescribeLabels(data::kMlfType, stream, mlfPaths,
                          Entries(L"dim", dimension, L"labelMappingFile", labelMappingPath, L"phoneBoundaries",
                                  phoneBoundaries ? L"true" : L"false"));
}

Deserializer HTKMLFBinaryDeserializer(const std::wstring& stream, const std::vector<std::wstring>& mlfPaths,
                                      size_t dimension) {
    return DescribeLabels(data::kBinaryMlfType, stream, mlfPaths, Entries(L"dim", dimension));
}

Deserializer LatticeDeserializer(const std::wstring& stream, const std::wstring& indexPath) {
    return DescribeSpeech(data::kLatticeType, stream, Entries(L"latticeIndexFile", indexPath));
}

}  // namespace CNTK
