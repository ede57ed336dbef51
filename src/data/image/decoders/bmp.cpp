#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/error.h"
#include "data/image/decoders/decoders.h"

// A copy of our own, with its own settings: hosts often flip theirs, as OpenGL wants.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ASSERT CNTK::detail::Assert
#include <stb/stb_image.h>

namespace CNTK::data {
namespace {

constexpr size_t kBmpPixelsPerByte = 8;

/// Feeds the library, which would make up zeros for what a short file lacks.
struct BmpFeed {
    std::string_view rest;
    bool ranOut = false;

    static int Read(void* feed, char* bytes, int size) {
        auto& [rest, ranOut] = *static_cast<BmpFeed*>(feed);
        ranOut |= rest.empty();
        const size_t count = rest.copy(bytes, size);
        rest.remove_prefix(count);
        return static_cast<int>(count);
    }

    static void Skip(void* feed, int size) {
        std::string_view& rest = static_cast<BmpFeed*>(feed)->rest;
        rest.remove_prefix(std::min<size_t>(size, rest.size()));
    }

    static int AtEnd(void* feed) { return static_cast<BmpFeed*>(feed)->rest.empty() ? 1 : 0; }
};

}  // namespace

Pixels DecodeBmp(std::string_view file) {
    int width = 0, height = 0;
    if (!stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(file.size()), &width,
                               &height, nullptr))
        detail::Fail("its header is damaged, or is that of a compressed BMP.");
    // The height is negative if the top row comes first.
    Pixels pixels(static_cast<unsigned>(width), std::abs(std::int64_t{height}), 3, file, kBmpPixelsPerByte);

    constexpr stbi_io_callbacks kCallbacks{BmpFeed::Read, BmpFeed::Skip, BmpFeed::AtEnd};
    BmpFeed feed{file};
    const std::unique_ptr<stbi_uc, void (*)(void*)> levels(
        stbi_load_from_callbacks(&kCallbacks, &feed, &width, &height, nullptr, 3), stbi_image_free);
    if (feed.ranOut) FailAsCutShort();
    if (!levels) FailAsDamaged(stbi_failure_reason());
    std::copy_n(levels.get(), pixels.levels.size(), pixels.levels.begin());
    return pixels;
}

}  // namespace CNTK::data
