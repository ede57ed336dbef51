#include <cstdio>  // libjpeg's headers need it first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <memory>

#include "data/image/decoders/byte_reader.h"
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

/// EXIF data are a TIFF file without an image, which libtiff does not open. Damaged ones leave the image as it is.
unsigned ExifOrientation(std::string_view tiff) try {
    constexpr unsigned kOrientationTag = 0x112;
    ByteReader exif(tiff, tiff.starts_with("MM") ? std::endian::big : std::endian::little);
    exif.Seek(4);
    exif.Seek(exif.Take(4));
    for (size_t entries = exif.Take(2); entries > 0; --entries) {
        const unsigned tag = exif.Take(2);
        exif.Bytes(6);  // Its type and count.
        if (tag == kOrientationTag) return exif.Take(2);
        exif.Bytes(4);
    }
    return 1;
} catch (const std::runtime_error&) {
    return 1;
}

unsigned OrientationOf(const jpeg_decompress_struct& jpeg) {
    constexpr std::string_view kExif("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
        const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
        if (data.starts_with(kExif)) return ExifOrientation(data.substr(kExif.size()));
    }
    return 1;
}

/// Whether a file that lacks its end marker is known to lack nothing else. A Huffman scan that is cut short is an
/// error, but an arithmetic one is not, and neither are missing scans.
bool HasAllScans(jpeg_decompress_struct& jpeg) {
    if (jpeg.arith_code) return false;
    if (!jpeg.progressive_mode) return !jpeg_has_multiple_scans(&jpeg);
    return std::all_of(jpeg.coef_bits, jpeg.coef_bits + jpeg.num_components,
                       [](const auto& missingBits) { return std::ranges::count(missingBits, 0) == DCTSIZE2; });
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

    jump.Guard([&] {
        jpeg_create_decompress(&jpeg);
        jpeg.progress = &progress;
        jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
        jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
        jpeg_read_header(&jpeg, TRUE);
    });

    const bool hasInks = jpeg.num_components == 4;
    Pixels pixels(jpeg.image_width, jpeg.image_height, hasInks ? 3 : wantedChannels, file, kJpegPixelsPerByte);
    pixels.orientation = OrientationOf(jpeg);
    std::vector<std::uint8_t> inks(hasInks ? 4 * pixels.width : 0);
    if (!hasInks) jpeg.out_color_space = wantedChannels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jump.Guard([&] {
        jpeg_start_decompress(&jpeg);
        for (size_t y = 0; y < pixels.height; ++y) {
            std::uint8_t* row = hasInks ? inks.data() : pixels.Row(y);
            jpeg_read_scanlines(&jpeg, &row, 1);
            ConvertInks(inks, pixels.Row(y));
        }
        if (jump.ranOut && !HasAllScans(jpeg)) jump.Leave("");
    });
    return pixels;
}

}  // namespace CNTK::data
