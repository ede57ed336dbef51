#include <cstdio>  // libjpeg's headers need it first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>

#include "data/image/decoders/decoders.h"
#include "data/image/decoders/error_jump.h"

namespace CNTK::data {
namespace {

constexpr size_t kJpegPixelsPerByte = 1024;
// Each scan takes a pass over the image, however few bytes it has. Encoders write about ten.
constexpr int kMaxJpegScans = 500;

ErrorJump& JumpOf(j_common_ptr jpeg) { return *static_cast<ErrorJump*>(jpeg->client_data); }

void OnJpegError(j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> cause;
    jpeg->err->format_message(jpeg, cause.data());
    JumpOf(jpeg).Leave(cause.data());
}

/// The library only warns when it makes up pixels. Its other warnings, such as of stray bytes, are of sound images.
void OnJpegMessage(j_common_ptr jpeg, int /*level*/) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF) JumpOf(jpeg).ranOut = true;
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) OnJpegError(jpeg);
}

void OnJpegProgress(j_common_ptr jpeg) {
    if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > kMaxJpegScans)
        JumpOf(jpeg).Leave("too many scans");
}

/// JPEG files store inks inverted, as the light that each lets through.
void ConvertInks(const std::vector<std::uint8_t>& cmyk, std::uint8_t* rgb) {
    for (size_t x = 0; x < cmyk.size() / 4; ++x)
        for (size_t channel = 0; channel < 3; ++channel)
            rgb[3 * x + channel] = (cmyk[4 * x + channel] * cmyk[4 * x + 3] + 127) / 255;
}

}  // namespace

Pixels DecodeJpeg(std::string_view file, size_t wantedChannels) {
    ErrorJump jump;
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{.progress_monitor = OnJpegProgress};
    jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &jump};
    errors.error_exit = OnJpegError;
    errors.emit_message = OnJpegMessage;
    const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(&jpeg, jpeg_destroy_decompress);

    bool needsEndMarker = false;
    jump.Guard([&] {
        jpeg_create_decompress(&jpeg);
        jpeg.progress = &progress;
        jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
        jpeg_read_header(&jpeg, TRUE);
        // Nothing else shows that such a file is whole.
        needsEndMarker = jpeg_has_multiple_scans(&jpeg) || jpeg.arith_code;
    });

    const bool hasInks = jpeg.num_components == 4;
    Pixels pixels(jpeg.image_width, jpeg.image_height, hasInks ? 3 : wantedChannels, file, kJpegPixelsPerByte);
    std::vector<std::uint8_t> inks(hasInks ? 4 * pixels.width : 0);
    if (!hasInks) jpeg.out_color_space = wantedChannels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jump.Guard([&] {
        jpeg_start_decompress(&jpeg);
        for (size_t y = 0; y < pixels.height; ++y) {
            std::uint8_t* row = hasInks ? inks.data() : pixels.Row(y);
            jpeg_read_scanlines(&jpeg, &row, 1);
            ConvertInks(inks, pixels.Row(y));
        }
    });
    if (jump.ranOut && needsEndMarker) FailAsCutShort();
    return pixels;
}

}  // namespace CNTK::data
