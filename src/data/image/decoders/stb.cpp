// The formats that stb reads: BMP without runs, and Radiance.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <memory>

#include "core/error.h"
#include "data/image/decoders/decoders.h"

// A copy of our own, with its own settings: hosts often flip theirs, as OpenGL wants.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#define STBI_ASSERT CNTK::detail::Assert
#include <stb/stb_image.h>

namespace CNTK::data {
namespace {

constexpr size_t kBmpPixelsPerByte = 8, kRadiancePixelsPerByte = 16;

/// Feeds the library, which would make up zeros for what a short file lacks.
struct StbFeed {
    std::string_view rest;
    bool ranOut = false;

    static int Read(void* feed, char* bytes, int size) {
        auto& [rest, ranOut] = *static_cast<StbFeed*>(feed);
        constexpr int kPixelBytes = 4;  // A larger request only fills its buffer.
        ranOut |= rest.empty() || (size <= kPixelBytes && std::ssize(rest) < size);
        // It would read a Radiance file's zeros for ever, as runs of no length.
        if (rest.empty()) return static_cast<int>(std::fill_n(bytes, size, '\xFF') - bytes);
        const size_t count = rest.copy(bytes, size);
        rest.remove_prefix(count);
        return static_cast<int>(count);
    }

    static void Skip(void* feed, int size) {
        std::string_view& rest = static_cast<StbFeed*>(feed)->rest;
        rest.remove_prefix(std::min<size_t>(size, rest.size()));
    }

    static int AtEnd(void* feed) { return static_cast<StbFeed*>(feed)->rest.empty() ? 1 : 0; }
};

/// `load` is one of the library's functions, and `toLevel` converts what it gives.
template <typename Load, typename ToLevel>
Pixels DecodeWithStb(std::string_view file, size_t maxPixelsPerByte, Load load, ToLevel toLevel) {
    int width = 0, height = 0;
    if (!stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(file.size()), &width,
                               &height, nullptr))
        FailAsDamaged("its header is not understood");
    // The height is negative if a BMP's top row comes first.
    Pixels pixels(static_cast<unsigned>(width), std::abs(std::int64_t{height}), 3, file, maxPixelsPerByte);

    constexpr stbi_io_callbacks kCallbacks{StbFeed::Read, StbFeed::Skip, StbFeed::AtEnd};
    StbFeed feed{file};
    auto* const samples = load(&kCallbacks, &feed, &width, &height, nullptr, 3);
    const std::unique_ptr<void, void (*)(void*)> owner(samples, stbi_image_free);
    if (feed.ranOut) FailAsCutShort();
    if (samples == nullptr) FailAsDamaged(stbi_failure_reason());
    std::transform(samples, samples + pixels.levels.size(), pixels.levels.begin(), toLevel);
    return pixels;
}

}  // namespace

Pixels DecodePlainBmp(std::string_view file) {
    return DecodeWithStb(file, kBmpPixelsPerByte, stbi_load_from_callbacks, std::identity());
}

// As in OpenCV, a radiance of 1 is white, and there is no gamma.
Pixels DecodeRadiance(std::string_view file) {
    return DecodeWithStb(file, kRadiancePixelsPerByte, stbi_loadf_from_callbacks, [](float radiance) {
        return static_cast<std::uint8_t>(std::rint(std::min(radiance, 1.0F) * UINT8_MAX));
    });
}

}  // namespace CNTK::data
