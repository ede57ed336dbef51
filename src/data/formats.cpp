#include "data/formats.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/error.h"
#include "core/platform/floating_point.h"
#include "data/batching/composite_source.h"
#include "data/cbf/cbf_corpus.h"
#include "data/corpus/options.h"
#include "data/ctf/ctf_corpus.h"
#include "data/image/image_corpus.h"
#include "data/speech/speech_corpora.h"

namespace CNTK {
namespace data {
namespace {

struct Format {
    std::wstring_view type;
    const wchar_t* module;  ///< The plug-in that reads it in CNTK.
    std::unique_ptr<Corpus> (*open)(const Deserializer&, const MinibatchSourceConfig&);
};

constexpr std::array kFormats = {
    Format{kCtfType, L"CNTKTextFormatReader", OpenCtf},
    Format{kCbfType, L"CNTKBinaryReader", OpenCbf},
    Format{kImageType, L"ImageReader", OpenImages},
    Format{kBase64ImageType, L"ImageReader", OpenImages},
    Format{kHtkFeatureType, L"HTKDeserializers", OpenFeatures},
    Format{kMlfType, L"HTKDeserializers", OpenLabels},
    Format{kBinaryMlfType, L"HTKDeserializers", OpenLabels},
    Format{kLatticeType, L"HTKDeserializers", OpenLattices},
};

const Format& FormatOf(const Deserializer& deserializer) {
    const std::wstring& type = TextOption(deserializer, L"type");
    const auto* format = std::ranges::find(kFormats, type, &Format::type);
    if (format == kFormats.end()) detail::Reject("there is no deserializer of the type '{}'.", detail::Utf8(type));
    return *format;
}

}  // namespace

std::vector<Deserializer> Spliced(std::vector<Deserializer> deserializers) {
    std::vector<Deserializer> spliced;
    for (Deserializer& deserializer : deserializers) {
        if (deserializer.Contains(kDeserializerListKey))
            std::ranges::move(ListOption(deserializer, kDeserializerListKey), std::back_inserter(spliced));
        else
            spliced.push_back(std::move(deserializer));
    }
    return spliced;
}

std::unique_ptr<Corpus> Open(const Deserializer& deserializer, const MinibatchSourceConfig& configuration) {
    const Format& format = FormatOf(deserializer);
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    return format.open(deserializer, configuration);
}

}  // namespace data

Dictionary Internal::ToDictionary(const MinibatchSourceConfig& configuration) {
    data::CheckConfiguration(configuration);
    std::vector<DictionaryValue> deserializers;
    bool hasImages = false;
    for (Deserializer& deserializer : data::Spliced(configuration.deserializers)) {
        if (!deserializer.Contains(L"module")) deserializer[L"module"] = data::FormatOf(deserializer).module;
        hasImages |= deserializer[L"module"] == DictionaryValue(L"ImageReader");
        deserializers.emplace_back(std::move(deserializer));
    }
    const Optional<bool>& isMultithreaded = configuration.isMultithreaded;
    const size_t samples = configuration.randomizationWindowInSamples;
    const size_t window = std::max(configuration.randomizationWindowInChunks, samples);

    Dictionary result;
    result.Add(L"deserializers", deserializers, L"randomize", window > 0, L"frameMode",
               configuration.isFrameModeEnabled, L"traceLevel", static_cast<size_t>(configuration.traceLevel),
               L"multiThreadedDeserialization", isMultithreaded.IsInitialized() ? isMultithreaded.Get() : hasImages);
    if (window > 0)
        result.Add(L"randomizationWindow", window, L"sampleBasedRandomizationWindow", samples > 0, L"randomizationSeed",
                   configuration.randomizationSeed);
    if (configuration.truncationLength > 0)
        result.Add(L"truncated", true, L"truncationLength", configuration.truncationLength);
    if (configuration.maxErrors > 0) result[L"maxErrors"] = configuration.maxErrors;
    return result;
}

}  // namespace CNTK
