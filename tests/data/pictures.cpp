#include "data/pictures.h"

#include <openjpeg-2.5/openjpeg.h>
#include <stb/stb_image_write.h>
#include <webp/encode.h>

#include <fstream>
#include <iterator>
#include <numeric>

namespace CNTK::test {
namespace {

std::string EncodeWebp(int width, int height, int channels, const std::vector<unsigned char>& pixels) {
    std::vector<unsigned char> rgba(size_t{4} * width * height, 255);
    for (size_t i = 0; i < rgba.size(); ++i)
        if (i % 4 < 3 || channels == 4) rgba[i] = pixels[i / 4 * channels + i % 4 % channels];
    std::uint8_t* bytes = nullptr;
    const size_t size = WebPEncodeLosslessRGBA(rgba.data(), width, height, 4 * width, &bytes);
    std::string file(bytes, bytes + size);
    WebPFree(bytes);
    return file;
}

}  // namespace

std::string EncodeTiff(int width, int height, int channels, std::vector<unsigned char> samples, const char* mode,
                       const std::function<void(TIFF*)>& setTags) {
    const ScratchFolder folder;
    TIFF* tiff = TIFFOpen((folder.path / "tiff").c_str(), mode);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    const std::uint16_t opacity = EXTRASAMPLE_UNASSALPHA;
    if (channels == 4) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &opacity);
    setTags(tiff);
    // The samples are in the file's order, so each strip or tile takes the next part of them.
    const bool isTiled = TIFFIsTiled(tiff) != 0;
    const size_t parts = isTiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff), size = samples.size() / parts;
    for (size_t i = 0; i < parts; ++i)
        (isTiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, i, &samples[i * size],
                                                                 static_cast<tmsize_t>(size));
    TIFFClose(tiff);
    std::ifstream file(folder.path / "tiff", std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string EncodeJpeg2000(int width, int height, const Numbers& samples, int bits, bool isBare) {
    const size_t channels = samples.size() / (static_cast<size_t>(width) * height);
    std::vector<opj_image_cmptparm_t> components(channels);
    for (opj_image_cmptparm_t& component : components) {
        component.dx = component.dy = 1;
        component.w = width;
        component.h = height;
        component.prec = bits;
    }
    opj_image_t* image =
        opj_image_create(channels, components.data(), channels == 1 ? OPJ_CLRSPC_GRAY : OPJ_CLRSPC_SRGB);
    image->x1 = width;
    image->y1 = height;
    for (size_t i = 0; i < samples.size(); ++i)
        image->comps[i % channels].data[i / channels] = static_cast<int>(samples[i]);

    opj_cparameters_t parameters;
    opj_set_default_encoder_parameters(&parameters);
    parameters.numresolution = 1;
    const ScratchFolder folder;
    opj_codec_t* codec = opj_create_compress(isBare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_stream_t* stream = opj_stream_create_default_file_stream((folder.path / "jp2").c_str(), OPJ_FALSE);
    EXPECT_TRUE(opj_setup_encoder(codec, &parameters, image) && opj_start_compress(codec, image, stream) &&
                opj_encode(codec, stream) && opj_end_compress(codec, stream));
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    opj_image_destroy(image);
    std::ifstream file(folder.path / "jp2", std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

std::string Encode(int width, int height, const Numbers& levels, Encoding encoding) {
    if (encoding == Encoding::Jpeg2000) return EncodeJpeg2000(width, height, levels);
    const std::vector<unsigned char> pixels(levels.begin(), levels.end());
    const int channels = static_cast<int>(levels.size()) / (width * height);
    if (encoding == Encoding::Tiff) return EncodeTiff(width, height, channels, pixels);
    if (encoding == Encoding::Webp) return EncodeWebp(width, height, channels, pixels);
    const auto append = [](void* file, void* bytes, int size) {
        static_cast<std::string*>(file)->append(static_cast<char*>(bytes), size);
    };
    std::string file;
    if (encoding == Encoding::Png) stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
    if (encoding == Encoding::Bmp) stbi_write_bmp_to_func(append, &file, width, height, channels, pixels.data());
    if (encoding == Encoding::Jpeg) stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(), 100);
    return file;
}

std::string Ramp(int width, int height, Encoding encoding) {
    Numbers levels(static_cast<size_t>(width) * height);
    for (size_t i = 0; i < levels.size(); ++i) levels[i] = static_cast<double>(i % 256);
    return Encode(width, height, levels, encoding);
}

Deserializer Pictures::Map(const std::string& text, const std::vector<ImageTransform>& transforms, bool isGrey) {
    Deserializer map = ImageDeserializer(Write("map.txt", text), L"label", 3, L"n", transforms);
    map[L"grayscale"] = isGrey;
    return map;
}

Deserializer Pictures::Single(const std::string& file, const std::vector<ImageTransform>& transforms, bool isGrey) {
    Write("picture", file);
    return Map(".../picture\t0\n", transforms, isGrey);
}

}  // namespace CNTK::test
