#include <png.h>

#include <new>

#include "data/image/decoders/decoders.h"
#include "data/image/decoders/error_jump.h"

namespace CNTK::data {
namespace {

// One bit a pixel, and deflate at its best.
constexpr size_t kPngPixelsPerByte = 8 * 1032;

// The library's simplified API will not do: it corrects the levels for gamma.
struct PngReader {
    explicit PngReader(std::string_view file) : rest(file) {}
    PngReader(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

    static void OnError(png_structp png, const char* cause) {
        static_cast<PngReader*>(png_get_error_ptr(png))->jump.Leave(cause);
    }

    static void Read(png_structp png, png_bytep bytes, size_t size) {
        PngReader& reader = *static_cast<PngReader*>(png_get_io_ptr(png));
        reader.jump.ranOut = size > reader.rest.size();
        if (reader.jump.ranOut) reader.jump.Leave("");
        reader.rest.remove_prefix(reader.rest.copy(reinterpret_cast<char*>(bytes), size));
    }

    std::string_view rest;
    ErrorJump jump;
    png_structp png = nullptr;
    png_infop info = nullptr;
};

}  // namespace

Pixels DecodePng(std::string_view file) {
    PngReader reader(file);
    png_structp& png = reader.png;
    png_infop& info = reader.info;
    reader.jump.Guard([&] {
        png =
            png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, PngReader::OnError, [](png_structp, const char*) {});
        info = png_create_info_struct(png);
        if (info == nullptr) throw std::bad_alloc();
        png_set_read_fn(png, &reader, PngReader::Read);
        png_read_info(png, info);
    });

    const size_t channels = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1;
    Pixels pixels(png_get_image_width(png, info), png_get_image_height(png, info), channels, file, kPngPixelsPerByte);
    if (png_get_bit_depth(png, info) == 16) pixels.Deepen();
    reader.jump.Guard([&] {
        png_set_expand(png);
        png_set_strip_alpha(png);
        const int passes = png_set_interlace_handling(png);
        png_read_update_info(png, info);
        for (int pass = 0; pass < passes; ++pass)
            for (size_t y = 0; y < pixels.height; ++y) png_read_row(png, pixels.Row(y), nullptr);
        png_read_end(png, nullptr);
    });
    return pixels;
}

}  // namespace CNTK::data
