#include <webp/decode.h>

#include <new>

#include "core/error.h"
#include "data/image/decoders/decoders.h"
#include "data/image/image.h"

namespace CNTK::data {
namespace {

void CheckWebpStatus(VP8StatusCode status) {
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) FailAsCutShort();
    if (status != VP8_STATUS_OK) FailAsDamaged("its WebP stream is not valid");
}

}  // namespace

Pixels DecodeWebp(std::string_view file) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(file.data());
    WebPDecoderConfig webp;
    detail::Assert(WebPInitDecoderConfig(&webp) != 0);
    CheckWebpStatus(WebPGetFeatures(bytes, file.size(), &webp.input));
    if (webp.input.has_animation != 0) detail::Fail("it is an animation.");

    // A plain image of any size takes a few bytes.
    Pixels pixels(webp.input.width, webp.input.height, 3, file, kMaxImagePixels);
    webp.output.colorspace = MODE_RGB;
    webp.output.is_external_memory = 1;
    webp.output.u.RGBA = {.rgba = pixels.Row(0), .stride = 3 * webp.input.width, .size = pixels.levels.size()};
    CheckWebpStatus(WebPDecode(bytes, file.size(), &webp));
    return pixels;
}

}  // namespace CNTK::data
