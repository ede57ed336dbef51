#include "data/image/image.h"

#include <stb/stb_image.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/error.h"

namespace CNTK::data {
namespace {

using detail::Fail;

struct ImageFormat {
    std::string_view signature;
    size_t maxPixelsPerByte;  ///< The best that its compression can do.
};

// The library knows other formats, but some have no signature, so that any damaged file might pass for one.
constexpr std::array kImageFormats = {ImageFormat{"\xFF\xD8\xFF", 1024}, ImageFormat{"\x89PNG", 8 * 1032},
                                      ImageFormat{"BM", 8}};

/// Feeds the library, which would make up zeros for what a short file lacks.
struct Feed {
    std::string_view rest;
    bool ranOut = false;

    static int Read(void* feed, char* bytes, int size) {
        auto& [rest, ranOut] = *static_cast<Feed*>(feed);
        ranOut |= rest.empty();
        const size_t count = rest.copy(bytes, size);
        rest.remove_prefix(count);
        return static_cast<int>(count);
    }

    static void Skip(void* feed, int size) {
        std::string_view& rest = static_cast<Feed*>(feed)->rest;
        rest.remove_prefix(std::min<size_t>(size, rest.size()));
    }

    static int AtEnd(void* feed) { return static_cast<Feed*>(feed)->rest.empty() ? 1 : 0; }
};

/// Reads the header alone.
void CheckAnnouncedSize(std::string_view file) {
    const auto* format =
        std::ranges::find_if(kImageFormats, [&](const ImageFormat& f) { return file.starts_with(f.signature); });
    if (format == kImageFormats.end()) Fail("it is not a JPEG, PNG or BMP file.");
    int width = 0, height = 0;
    if (!stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(file.size()), &width,
                               &height, nullptr))
        Fail("its header is damaged, or announces too large an image.");
    // A BMP's height is negative if its top row comes first.
    const size_t columns = width, rows = std::abs(std::int64_t{height});
    if (std::min(columns, rows) == 0 || std::max(columns, rows) > kMaxImageSide || columns * rows > kMaxImagePixels)
        Fail("it has {} x {} pixels, but the limits are {} a side and {} in all.", width, rows, kMaxImageSide,
             kMaxImagePixels);
    if (columns * rows > file.size() * format->maxPixelsPerByte)
        Fail("its {} bytes cannot hold {} x {} pixels.", file.size(), width, rows);
}

}  // namespace

void CheckImageFileSize(size_t bytes) {
    if (bytes > kMaxImageFileBytes)
        Fail("it has {} bytes, but an image may have {} at most.", bytes, kMaxImageFileBytes);
}

Image DecodeImage(std::string_view file, size_t channels) {
    CheckAnnouncedSize(file);
    constexpr stbi_io_callbacks kCallbacks{Feed::Read, Feed::Skip, Feed::AtEnd};
    Feed feed{file};
    int width = 0, height = 0, storedChannels = 0;
    const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
        stbi_load_from_callbacks(&kCallbacks, &feed, &width, &height, &storedChannels, static_cast<int>(channels)),
        stbi_image_free);
    if (feed.ranOut) Fail("it is cut short.");
    if (!pixels)
        Fail("it is damaged, or of an unusual kind: {}.",
             stbi_failure_reason() ? stbi_failure_reason() : "no cause is known");

    Image image(width, height, channels);
    for (size_t channel = 0; channel < channels; ++channel) {
        const stbi_uc* from = pixels.get() + (channels - 1 - channel);
        float* plane = image.Row(0, channel);
        for (size_t i = 0; i < image.width * image.height; ++i) plane[i] = from[i * channels];
    }
    return image;
}

}  // namespace CNTK::data
