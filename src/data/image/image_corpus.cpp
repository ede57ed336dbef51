#include "data/image/image_corpus.h"

#include <array>
#include <set>

#include "core/error.h"
#include "data/corpus/column_chunk.h"
#include "data/corpus/diagnostics.h"
#include "data/corpus/options.h"
#include "data/formats.h"
#include "data/image/image_map.h"
#include "data/image/image_transforms.h"
#include "data/io/pairing.h"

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

/// Stands for an image that cannot be read. It is an error only once it is due, so reading ahead changes nothing.
class UnreadableImage final : public Chunk {
public:
    explicit UnreadableImage(std::function<void()> report) : Chunk({1}), m_report(std::move(report)) {}

    Sequence Get(size_t) const override {
        m_report();
        return {};
    }

private:
    std::function<void()> m_report;
};

/// Each view of each image is a chunk.
class ImageCorpus final : public Corpus, public RowPositions {
public:
    ImageCorpus(const Deserializer& options, const Dictionary& inputs, const MinibatchSourceConfig& source)
        : m_map(Utf8(TextOption(options, L"file")), ClassCount(inputs),
                TextOption(options, L"type") == kBase64ImageType),
          m_channels(FlagOption(options, L"grayscale") ? 1 : 3),
          m_views(FlagOption(options, L"multiViewCrop") ? kViews : 1),
          m_diagnostics(Utf8(TextOption(options, L"file")), CountOption(options, L"maxErrors", source.maxErrors),
                        source.traceLevel) {
        path = Utf8(TextOption(options, L"file"));
        if (!m_map.HasKeys())
            for (const ImageMap::Entry& entry : m_map.Entries()) NoteRow(entry.key, entry.image.line);
        const std::wstring imageName = StreamWith(inputs, L"transforms");
        for (const Dictionary& transform : ListOption(NestedOptions(inputs, imageName), L"transforms"))
            AddTransform(transform);
        m_sizes.resize(m_map.Entries().size() * m_views, {1, 1});
        AddStream({.m_name = imageName, .m_elementType = DataType::Float, .m_sampleLayout = Layout()});
        AddStream({.m_name = StreamWith(inputs, L"labelDim"),
                   .m_storageFormat = StorageFormat::SparseCSC,
                   .m_elementType = DataType::Float,
                   .m_sampleLayout = {ClassCount(inputs)}});
    }

    CorpusKind Kind() const override { return CorpusKind::Images; }
    bool HasIds() const override { return m_map.HasKeys(); }
    std::vector<SequenceEntry> Entries(size_t chunk) const override { return {{EntryOf(chunk).key, 1}}; }
    std::string Locate(Place place) const override { return m_map.Locate(EntryOf(place.chunk)); }

    std::shared_ptr<const Chunk> Load(size_t chunk, std::uint64_t seed) override {
        Decoded decoded = Decode(chunk);
        if (!decoded.image)
            return std::make_shared<UnreadableImage>([this, chunk, fault = decoded.fault] { Report(chunk, fault); });
        Image image = Prepare(std::move(*decoded.image), chunk, seed);
        const NDShape shape = ShapeOf(image);
        if (const NDShape& first = m_streams.front().m_sampleLayout; !IsFree(first) && shape != first)
            detail::Fail("{}: it is {}, but the first image is {}. End the transforms with ReaderScale.",
                         Locate({chunk, 0}), shape, first);
        const std::vector<float> levels = m_isPlanar ? std::move(image.levels) : Interleaved(image);
        const auto label = static_cast<SparseIndexType>(EntryOf(chunk).label);
        const float one = 1;

        std::vector<Column> columns = ColumnsFor(m_streams);
        columns.front().AddDenseSamples(1, levels.size(), levels.data());
        columns.back().AddSparseSamples(std::array{1}, std::array{label}, m_streams.back().m_sampleLayout[0], &one);
        columns.front().CloseSequence(shape);
        columns.back().CloseSequence();
        return MakeChunk(std::move(columns), {1});
    }

private:
    struct Decoded {
        std::optional<Image> image;
        std::string fault;
    };

    const ImageMap::Entry& EntryOf(size_t chunk) const { return m_map.Entries()[chunk / m_views]; }

    NDShape ShapeOf(size_t width, size_t height, size_t channels) const {
        return m_isPlanar ? NDShape{width, height, channels} : NDShape{channels, width, height};
    }
    NDShape ShapeOf(const Image& image) const { return ShapeOf(image.width, image.height, image.channels); }

    void AddTransform(const ImageTransform& options) {
        const auto make = ChoiceOption<Transform (*)(const ImageTransform&)>(options, L"type",
                                                                             {{"Transpose", nullptr},
                                                                              {"Crop", MakeCrop},
                                                                              {"Scale", MakeScale},
                                                                              {"Mean", MakeMean},
                                                                              {"Color", MakeColor},
                                                                              {"Intensity", MakeIntensity},
                                                                              {"Cast", MakeCast}});
        const std::string type = Utf8(TextOption(options, L"type"));
        m_isScaled |= make == MakeScale;
        if (make)
            m_transforms.push_back(
                detail::WithContext([&] { return make(options); }, [&] { return "transform " + type; }));
        else
            m_isPlanar = true;
    }

    Decoded Decode(size_t chunk) try {
        return {.image = DecodeImage(m_map.Fetch(EntryOf(chunk)), m_channels)};
    } catch (const std::runtime_error& error) {
        return {.fault = error.what()};
    }

    /// A tolerated image counts once, however many views and sweeps it is in.
    void Report(size_t chunk, const std::string& fault) {
        if (m_unreadable.contains(chunk / m_views)) return;
        m_diagnostics.ErrorAt(Locate({chunk, 0}), fault);
        m_unreadable.insert(chunk / m_views);
    }

    NDShape FirstShape() {
        for (size_t chunk = 0; chunk < m_sizes.size(); chunk += m_views) {
            Decoded decoded = Decode(chunk);
            if (decoded.image) return ShapeOf(Prepare(std::move(*decoded.image), chunk, 0));
            Report(chunk, decoded.fault);
        }
        detail::Fail("none of the images in '{}' can be read.", path);
    }

    /// The width and height are free if images from all over the map differ. Decoding every one would take too long.
    NDShape Layout() {
        constexpr size_t kProbes = 32;
        NDShape first = FirstShape();
        if (m_isScaled) return first;
        const size_t images = m_map.Entries().size();
        for (size_t i = 1; i < images; i += images / kProbes + 1) {
            Decoded decoded = Decode(i * m_views);
            if (decoded.image && ShapeOf(Prepare(std::move(*decoded.image), i * m_views, 0)) != first)
                return ShapeOf(NDShape::FreeDimension, NDShape::FreeDimension, m_channels);
        }
        return first;
    }

    /// What is random depends on the sweep and the image alone, not on the thread or on what was read before.
    Image Prepare(Image image, size_t chunk, std::uint64_t seed) const {
        constexpr std::uint64_t kSweepStride = 0x9E3779B97F4A7C15;
        const auto prepare = [&] {
            Variation variation{detail::RandomStream(seed * kSweepStride + chunk), chunk % m_views};
            for (const Transform& transform : m_transforms) image = transform(std::move(image), variation);
        };
        detail::WithContext(prepare, [&] { return Locate({chunk, 0}); });
        return image;
    }

    ImageMap m_map;
    size_t m_channels, m_views;
    std::vector<Transform> m_transforms;
    bool m_isPlanar = false, m_isScaled = false;
    // Only the source's own thread uses these.
    Diagnostics m_diagnostics;
    std::set<size_t> m_unreadable;
};

}  // namespace

std::unique_ptr<Corpus> OpenImages(const Deserializer& options, const MinibatchSourceConfig& source) {
    return std::make_unique<ImageCorpus>(options, NestedOptions(options, L"input"), source);
}

}  // namespace CNTK::data
