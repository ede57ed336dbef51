#include <openjpeg-2.5/openjpeg.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <new>

#include "data/image/decoders/decoders.h"
#include "data/image/image.h"

namespace CNTK::data {
namespace {

/// The file as the library sees it, and what went wrong with it.
struct Jpeg2000Source {
    std::string_view file;
    size_t position = 0;
    std::array<char, 256> firstError{};

    static Jpeg2000Source& Of(void* source) { return *static_cast<Jpeg2000Source*>(source); }

    static OPJ_SIZE_T Read(void* bytes, OPJ_SIZE_T size, void* handle) {
        Jpeg2000Source& source = Of(handle);
        if (source.position >= source.file.size()) return SIZE_MAX;
        const size_t count = source.file.copy(static_cast<char*>(bytes), size, source.position);
        source.position += count;
        return count;
    }

    static OPJ_OFF_T Skip(OPJ_OFF_T distance, void* handle) {
        Of(handle).position += distance;
        return distance;
    }

    static OPJ_BOOL Seek(OPJ_OFF_T offset, void* handle) {
        Of(handle).position = offset;
        return OPJ_TRUE;
    }

    static void OnError(const char* message, void* handle) {
        auto& error = Of(handle).firstError;
        const std::string_view text = message;
        if (error[0] == '\0') text.copy(error.data(), std::min(text.find_last_not_of(". \n") + 1, error.size() - 1));
    }

    void Check(OPJ_BOOL succeeded) const {
        if (succeeded == OPJ_FALSE) FailAsDamaged(firstError[0] != '\0' ? firstError.data() : "no cause is known");
    }
};

/// From 0 to 1. A component may have fewer samples than the image has pixels.
double Brightness(const opj_image_comp_t& component, size_t x, size_t y) {
    const size_t column = std::min<size_t>(x / component.dx, component.w - 1);
    const size_t row = std::min<size_t>(y / component.dy, component.h - 1);
    const auto range = static_cast<double>(std::uint64_t{1} << component.prec);
    return (component.data[row * component.w + column] + (component.sgnd != 0 ? range / 2 : 0)) / (range - 1);
}

std::array<double, 3> ColourAt(const opj_image_t& image, size_t channels, size_t x, size_t y) {
    std::array<double, 3> colour{};
    for (size_t i = 0; i < channels; ++i) colour[i] = Brightness(image.comps[i], x, y);
    if (channels == 1 || image.color_space != OPJ_CLRSPC_SYCC) return colour;
    const double luma = colour[0], blue = colour[1] - 128.0 / 255, red = colour[2] - 128.0 / 255;
    return {luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue};
}

Pixels PixelsOf(const opj_image_t& image, std::string_view file) {
    if (image.numcomps == 0 || image.color_space == OPJ_CLRSPC_CMYK || image.color_space == OPJ_CLRSPC_EYCC)
        FailAsDamaged("it is not grey, RGB or sYCC");
    Pixels pixels(image.x1 - image.x0, image.y1 - image.y0, image.numcomps >= 3 ? 3 : 1, file, kMaxImagePixels);
    for (const opj_image_comp_t& component : std::span(image.comps, pixels.channels)) {
        if (component.data == nullptr || component.w == 0 || component.h == 0 || component.prec == 0 ||
            component.prec > 32)
            FailAsDamaged("a component has no samples");
        if (component.prec > 8) pixels.Deepen();
    }
    for (size_t pixel = 0; pixel < pixels.width * pixels.height; ++pixel) {
        const std::array colour = ColourAt(image, pixels.channels, pixel % pixels.width, pixel / pixels.width);
        for (size_t i = 0; i < pixels.channels; ++i)
            pixels.SetLevel(pixel * pixels.channels + i, std::lround(std::clamp(colour[i], 0.0, 1.0) * UINT16_MAX),
                            UINT16_MAX);
    }
    return pixels;
}

}  // namespace

Pixels DecodeJpeg2000(std::string_view file) {
    constexpr size_t kBufferBytes = size_t{1} << 16, kMaxComponents = 4;
    Jpeg2000Source source{file};
    const std::unique_ptr<opj_stream_t, void (*)(opj_stream_t*)> stream(opj_stream_create(kBufferBytes, OPJ_TRUE),
                                                                        opj_stream_destroy);
    const std::unique_ptr<opj_codec_t, void (*)(opj_codec_t*)> codec(
        opj_create_decompress(file[0] == '\0' ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K), opj_destroy_codec);
    if (!stream || !codec) throw std::bad_alloc();
    opj_stream_set_user_data(stream.get(), &source, nullptr);
    opj_stream_set_user_data_length(stream.get(), file.size());
    opj_stream_set_read_function(stream.get(), Jpeg2000Source::Read);
    opj_stream_set_skip_function(stream.get(), Jpeg2000Source::Skip);
    opj_stream_set_seek_function(stream.get(), Jpeg2000Source::Seek);
    opj_set_error_handler(codec.get(), Jpeg2000Source::OnError, &source);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    source.Check(opj_setup_decoder(codec.get(), &parameters));

    opj_image_t* image = nullptr;
    const OPJ_BOOL hasHeader = opj_read_header(stream.get(), codec.get(), &image);
    const std::unique_ptr<opj_image_t, void (*)(opj_image_t*)> owner(image, opj_image_destroy);
    source.Check(hasHeader);
    CheckImageSize(image->x1 - image->x0, image->y1 - image->y0);
    if (image->numcomps > kMaxComponents) FailAsDamaged("it has more than four components");
    source.Check(opj_decode(codec.get(), stream.get(), image));
    return PixelsOf(*image, file);
}

}  // namespace CNTK::data
