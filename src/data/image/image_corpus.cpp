#include "data/image/image_corpus.h"

#include <array>

#include "core/error.h"
#include "data/corpus/column_chunk.h"
#include "data/corpus/options.h"
#include "data/formats.h"
#include "data/image/image_map.h"
#include "data/image/image_transforms.h"

namespace CNTK::data {
namespace {

using detail::Reject;
using detail::Utf8;

/// The name of the one stream that has the key.
std::wstring StreamWith(const Dictionary& inputs, const std::wstring& key) {
    for (const std::wstring& name : inputs.Keys())
        if (inputs.Size() == 2 && NestedOptions(inputs, name).Contains(key)) return name;
    Reject("'input' must have two streams, one of them with '{}'.", Utf8(key));
}

size_t ClassCount(const Dictionary& inputs) {
    const size_t classes = CountOption(NestedOptions(inputs, StreamWith(inputs, L"labelDim")), L"labelDim");
    if (classes == 0 || classes > kMaxDimension)
        Reject("there must be from 1 to {} classes, not {}.", kMaxDimension, classes);
    return classes;
}

std::vector<float> Interleaved(const Image& image) {
    std::vector<float> levels(image.levels.size());
    for (size_t i = 0; i < levels.size(); ++i) levels[i] = image.Row(0, i % image.channels)[i / image.channels];
    return levels;
}

/// Each view of each image is a chunk.
class ImageCorpus final : public Corpus {
public:
    ImageCorpus(const Deserializer& options, const Dictionary& inputs)
        : m_map(Utf8(TextOption(options, L"file")), ClassCount(inputs),
                TextOption(options, L"type") == kBase64ImageType),
          m_channels(FlagOption(options, L"grayscale") ? 1 : 3),
          m_views(FlagOption(options, L"multiViewCrop") ? kViews : 1) {
        const std::wstring imageName = StreamWith(inputs, L"transforms");
        for (const Dictionary& transform : ListOption(NestedOptions(inputs, imageName), L"transforms"))
            AddTransform(transform);
        m_sizes.resize(m_map.Entries().size() * m_views, {1, 1});
        AddStream({.m_name = imageName, .m_elementType = DataType::Float, .m_sampleLayout = ShapeOf(Prepare(0, 0))});
        AddStream({.m_name = StreamWith(inputs, L"labelDim"),
                   .m_storageFormat = StorageFormat::SparseCSC,
                   .m_elementType = DataType::Float,
                   .m_sampleLayout = {ClassCount(inputs)}});
    }

    CorpusKind Kind() const override { return CorpusKind::Images; }
    std::vector<SequenceEntry> Entries(size_t chunk) const override { return {{EntryOf(chunk).key, 1}}; }
    std::string Locate(Place place) const override { return m_map.Locate(EntryOf(place.chunk)); }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) override {
        Image image = Prepare(chunk, seed);
        if (const NDShape& first = m_streams.front().m_sampleLayout; ShapeOf(image) != first)
            detail::Fail("{}: it is {}, but the first image is {}. End the transforms with ReaderScale.",
                         Locate({chunk, 0}), ShapeOf(image), first);
        const std::vector<float> levels = m_isPlanar ? std::move(image.levels) : Interleaved(image);
        const auto label = static_cast<SparseIndexType>(EntryOf(chunk).label);
        const float one = 1;

        std::vector<Column> columns = ColumnsFor(m_streams);
        columns.front().AddDenseSamples(1, levels.size(), levels.data());
        columns.back().AddSparseSamples(std::array{1}, std::array{label}, m_streams.back().m_sampleLayout[0], &one);
        for (Column& column : columns) column.CloseSequence();
        return MakeChunk(std::move(columns), {1});
    }

private:
    const ImageMap::Entry& EntryOf(size_t chunk) const { return m_map.Entries()[chunk / m_views]; }

    NDShape ShapeOf(const Image& image) const {
        return m_isPlanar ? NDShape{image.width, image.height, image.channels}
                          : NDShape{image.channels, image.width, image.height};
    }

    void AddTransform(const ImageTransform& options) {
        const auto make = ChoiceOption<Transform (*)(const ImageTransform&)>(options, L"type",
                                                                             {{"Transpose", nullptr},
                                                                              {"Crop", MakeCrop},
                                                                              {"Scale", MakeScale},
                                                                              {"Mean", MakeMean},
                                                                              {"Color", MakeColor}});
        const std::string type = Utf8(TextOption(options, L"type"));
        if (make)
            m_transforms.push_back(
                detail::WithContext([&] { return make(options); }, [&] { return "transform " + type; }));
        else
            m_isPlanar = true;
    }

    /// What is random depends on the sweep and the image alone, not on the thread or on what was read before.
    Image Prepare(size_t chunk, std::uint64_t seed) {
        constexpr std::uint64_t kSweepStride = 0x9E3779B97F4A7C15;
        const auto prepare = [&] {
            Variation variation{detail::RandomStream(seed * kSweepStride + chunk), chunk % m_views};
            Image image = DecodeImage(m_map.Fetch(EntryOf(chunk)), m_channels);
            for (const Transform& transform : m_transforms) image = transform(std::move(image), variation);
            return image;
        };
        return detail::WithContext(prepare, [&] { return Locate({chunk, 0}); });
    }

    ImageMap m_map;
    size_t m_channels, m_views;
    std::vector<Transform> m_transforms;
    bool m_isPlanar = false;
};

}  // namespace

std::unique_ptr<Corpus> OpenImages(const Deserializer& options, const MinibatchSourceConfig&) {
    return std::make_unique<ImageCorpus>(options, NestedOptions(options, L"input"));
}

}  // namespace CNTK::data
