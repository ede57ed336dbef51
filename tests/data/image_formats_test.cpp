// Each format of image file, in its usual kinds and damaged.
#include <cstdio>  // libjpeg's header needs it first.
// clang-format off
#include <jpeglib.h>
// clang-format on
#include <png.h>
#include <webp/encode.h>

#include <array>
#include <random>

#include "data/pictures.h"

namespace CNTK::test {
namespace {

using namespace std::string_literals;
using Samples = std::vector<unsigned char>;

constexpr std::array kEncodings = {Encoding::Png,  Encoding::Bmp,  Encoding::Jpeg,
                                   Encoding::Tiff, Encoding::Webp, Encoding::Jpeg2000};

class ImageFormats : public Pictures {
protected:
    std::string Colours(const std::string& file) { return Read(Open(Single(file, {}, false)), {1}).at(0); }
    std::string Greys(const std::string& file) { return Read(Open(Single(file)), {1}).at(0); }

    void ExpectRefused(const std::string& file, const std::string& cause) {
        ExpectThrows([&] { Open(Single(file)); }, {"line 1", "picture'", cause});
    }
};

/// One row, at the best quality.
std::string JpegRow(Samples row, J_COLOR_SPACE colours, int channels, bool isProgressive) {
    jpeg_error_mgr errors{};
    jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    Samples file(4096);
    unsigned char *start = file.data(), *levels = row.data();
    unsigned long size = file.size();
    jpeg_mem_dest(&jpeg, &start, &size);
    jpeg.image_width = row.size() / channels;
    jpeg.image_height = 1;
    jpeg.input_components = channels;
    jpeg.in_color_space = colours;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    if (isProgressive) jpeg_simple_progression(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    jpeg_write_scanlines(&jpeg, &levels, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return {start, start + size};
}

/// Two pixels, interlaced, and with a gamma that a viewer would correct.
std::string PngPair(Samples row, int bits, int type) {
    std::string file;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    const auto append = [](png_structp writer, png_bytep bytes, size_t size) {
        static_cast<std::string*>(png_get_io_ptr(writer))->append(bytes, bytes + size);
    };
    png_set_write_fn(png, &file, append, [](png_structp) {});
    png_set_IHDR(png, info, 2, 1, bits, type, PNG_INTERLACE_ADAM7, 0, 0);
    png_set_gAMA(png, info, 1.0);
    const std::array<png_color, 2> palette = {{{1, 2, 3}, {4, 5, 6}}};
    const png_byte transparent = 0;
    if (type == PNG_COLOR_TYPE_PALETTE) {
        png_set_PLTE(png, info, palette.data(), palette.size());
        png_set_tRNS(png, info, &transparent, 1, nullptr);
    }
    png_bytep rows = row.data();
    png_set_rows(png, info, &rows);
    png_write_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
    png_destroy_write_struct(&png, &info);
    return file;
}

TEST_F(ImageFormats, AgreeOnRowsGreyAndOpacity) {
    for (const Encoding encoding : {Encoding::Png, Encoding::Bmp, Encoding::Tiff, Encoding::Webp, Encoding::Jpeg2000}) {
        SCOPED_TRACE(static_cast<int>(encoding));
        EXPECT_EQ(Greys(Ramp(3, 2, encoding)), "0 1 2 3 4 5.");
        EXPECT_EQ(Colours(Ramp(1, 2, encoding)), "0 1 0 1 0 1.");
        EXPECT_EQ(Greys(Encode(3, 1, {200, 0, 0, 0, 200, 0, 0, 0, 200}, encoding)), "60 117 23.");
        EXPECT_EQ(Colours(Encode(1, 1, {10, 20, 30, 128}, encoding)), "30 20 10.");
    }
}

TEST_F(ImageFormats, JpegOfEveryKind) {
    const std::string plain = JpegRow({80, 80}, JCS_GRAYSCALE, 1, false);
    const std::string progressive = JpegRow({80, 80}, JCS_GRAYSCALE, 1, true);
    EXPECT_EQ(Colours(plain), "80 80 80 80 80 80.");
    EXPECT_EQ(Greys(progressive), "80 80.");
    EXPECT_EQ(Colours(JpegRow({255, 100, 0, 51}, JCS_CMYK, 4, false)), "0 20 51.");

    const std::string startOfScan = "\xFF\xDA";
    EXPECT_EQ(Greys(std::string(plain).insert(plain.find(startOfScan), "stray")), "80 80.");
    EXPECT_EQ(Greys(plain.substr(0, plain.size() - 2)), "80 80.") << "only the end marker is missing";
    const size_t lastScan = progressive.rfind(startOfScan), end = progressive.size() - 2;
    EXPECT_EQ(Greys(progressive.substr(0, end)), "80 80.") << "only the end marker is missing";
    ExpectRefused(progressive.substr(0, lastScan), "cut short");
    ExpectRefused(progressive.substr(0, end - 1), "cut short");
    std::string endless = progressive;
    for (int i = 0; i < 500; ++i) endless.insert(lastScan, progressive, lastScan, end - lastScan);
    ExpectRefused(endless, "too many scans");
}

TEST_F(ImageFormats, AreTurnedUpright) {
    // The stored rows are 0 1 2 and 3 4 5.
    const Texts upright = {"0 1 2 3 4 5.", "2 1 0 5 4 3.", "5 4 3 2 1 0.", "3 4 5 0 1 2.",
                           "0 3 1 4 2 5.", "3 0 4 1 5 2.", "5 2 4 1 3 0.", "2 5 1 4 0 3."};
    for (int orientation = 1; orientation <= 8; ++orientation) {
        const auto tag = [=](TIFF* tiff) { TIFFSetField(tiff, TIFFTAG_ORIENTATION, orientation); };
        EXPECT_EQ(Greys(EncodeTiff(3, 2, 1, {0, 1, 2, 3, 4, 5}, "w", tag)), upright[orientation - 1]);
    }

    Samples halves(16, 40);
    std::fill_n(halves.begin(), 8, 200);
    const auto corner = [&](const std::string& exif) {
        const std::string marker = "\xFF\xE1\0"s + static_cast<char>(8 + exif.size()) + "Exif\0\0"s + exif;
        const MinibatchSourcePtr source = Open(Single(JpegRow(halves, JCS_GRAYSCALE, 1, false).insert(2, marker)));
        return std::pair(source->StreamInfo(L"n").m_sampleLayout[0], Read(source, {1}).at(0).substr(0, 3));
    };
    const std::string mirrored = "II*\0\x08\0\0\0\2\0"s + std::string(12, '\1') + "\x12\1\3\0\1\0\0\0\2\0\0\0"s;
    EXPECT_EQ(corner(mirrored), std::pair(size_t{16}, "40 "s));
    EXPECT_EQ(corner("MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s), std::pair(size_t{1}, "200"s));
    EXPECT_EQ(corner(mirrored.substr(0, 25)), std::pair(size_t{16}, "200"s)) << "damaged EXIF data are ignored";
}

TEST_F(ImageFormats, SixteenBitsKeepTheirFractions) {
    // 257 is one level, and the machine's low byte comes first.
    const auto tiff = [](int width, int channels, const Samples& bytes, ttag_t tag, int value) {
        return EncodeTiff(width, 1, channels, bytes, "w", [=](TIFF* file) {
            TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 16);
            TIFFSetField(file, tag, value);
            if (tag == TIFFTAG_TILEWIDTH) TIFFSetField(file, TIFFTAG_TILELENGTH, value);
        });
    };
    const Samples six = {128, 0, 1, 1, 2, 2, 3, 3, 4, 4, 255, 255};
    EXPECT_EQ(Colours(tiff(2, 3, six, TIFFTAG_COMPRESSION, COMPRESSION_LZW)), "2 255 1 4 0.498054 3.");
    EXPECT_EQ(Colours(tiff(2, 3, six, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE)), "4 255 2 3 0.498054 1.");
    EXPECT_EQ(Greys(tiff(1, 1, {128, 0}, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE)), "254.502.");
    Samples tiles(size_t{2} * 16 * 16 * 2, 7);
    tiles[tiles.size() / 2] = 128;
    tiles[tiles.size() / 2 + 1] = 0;
    EXPECT_EQ(Greys(tiff(18, 1, tiles, TIFFTAG_TILEWIDTH, 16)), "7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 7 0.498054 7.");

    const std::string pgm = "P5 2 1 65535\n\0\x80\1\1"s;
    EXPECT_EQ(Greys(pgm), "0.498054 1.");
    EXPECT_EQ(Read(Open(Single(pgm, {ReaderScale(1, 1, 1)})), {1}), Texts{"0.749027."});
    EXPECT_EQ(Greys(EncodeJpeg2000(2, 1, {128, 65535}, 16)), "0.498054 255.");
    EXPECT_EQ(Greys(EncodeJpeg2000(2, 1, {819, 4095}, 12, /*isBare=*/true)), "51 255.");
}

TEST_F(ImageFormats, BmpWithRuns) {
    // 4 x 2 pixels, from the bottom row up. The palette's greys are 10, 20, 30 and 40.
    const auto bmp = [](bool hasNibbles, const std::string& runs) {
        const std::array<int, 13> header = {0, 0, 70, 40, 4, 2, (hasNibbles ? 4 : 8) << 16 | 1, hasNibbles ? 2 : 1};
        return "BM" + std::string(reinterpret_cast<const char*>(&header), sizeof(header)) +
               "\x0A\x0A\x0A\0\x14\x14\x14\0\x1E\x1E\x1E\0\x28\x28\x28\0"s + runs;
    };
    EXPECT_EQ(Greys(bmp(false, "\4\1\0\0\0\3\1\2\3\0\1\1\0\1"s)), "20 30 40 20 20 20 20 20.");
    EXPECT_EQ(Greys(bmp(true, "\5\x12\0\0\0\3\x32\x10\0\1"s)), "40 30 20 10 20 30 20 30.");
    EXPECT_EQ(Greys(bmp(false, "\1\1\0\2\2\1\1\3\0\1"s)), "10 10 10 40 20 10 10 10.");
    ExpectRefused(bmp(false, "\4\1\0\0"s), "cut short");
    ExpectRefused(bmp(false, "\4\4\0\1"s), "not in its palette");
}

TEST_F(ImageFormats, SunRasterOfEveryKind) {
    const auto raster = [](char width, char depth, char type, const std::string& palette, const std::string& data) {
        std::string file = "\x59\xA6\x6A\x95";
        for (const int field :
             std::array<int, 7>{width, 1, depth, 0, type, !palette.empty(), static_cast<int>(palette.size())})
            file += "\0\0\0"s + static_cast<char>(field);
        return file + palette + data;
    };
    EXPECT_EQ(Greys(raster(3, 1, 1, "", "\xA0\0"s)), "0 255 0.");
    EXPECT_EQ(Greys(raster(4, 8, 2, "", "\x80\2\7\x80\0"s)), "7 7 7 128.");
    EXPECT_EQ(Colours(raster(1, 8, 1, "\1\2\3\4\5\6", "\1\0"s)), "6 4 2.");
    EXPECT_EQ(Colours(raster(1, 24, 1, "", "\1\2\3\0"s)), "1 2 3.");
    EXPECT_EQ(Colours(raster(1, 32, 3, "", "\7\1\2\3")), "3 2 1.");
    ExpectRefused(raster(4, 8, 1, "", "\1\2\3"), "cut short");
    ExpectRefused(raster(1, 8, 1, "\1\2\3", "\1\0"s), "not in its palette");
    ExpectRefused(raster(1, 7, 1, "", "\1\0"s), "depth or type");
}

TEST_F(ImageFormats, Radiance) {
    // With the exponent 129, a byte counts 128ths.
    const std::string header = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X ";
    EXPECT_EQ(Colours(header + "1\n\xFF\x60\x20\x81"), "64 191 255.");
    const std::string runs = header + "8\n\2\2\0\x08\x88\x20\x88\x20\x88\x20\x88\x81"s;
    EXPECT_EQ(Greys(runs), "64 64 64 64 64 64 64 64.");
    for (size_t missing = 1; missing < 12; ++missing) ExpectRefused(runs.substr(0, runs.size() - missing), "cut short");
}

TEST_F(ImageFormats, OthersAreNamed) {
    ExpectRefused("GIF89a", "it is a GIF file");
    ExpectRefused("v/1\1", "it is an OpenEXR file");
}

TEST_F(ImageFormats, PngOfEveryKind) {
    EXPECT_EQ(Greys(PngPair({0b01'11'0000}, 2, PNG_COLOR_TYPE_GRAY)), "85 255.");
    EXPECT_EQ(Greys(PngPair({70, 70, 0, 128}, 16, PNG_COLOR_TYPE_GRAY)), "70 0.498054.");
    EXPECT_EQ(Greys(PngPair({70, 0, 90, 9}, 8, PNG_COLOR_TYPE_GRAY_ALPHA)), "70 90.");
    EXPECT_EQ(Colours(PngPair({1, 0}, 8, PNG_COLOR_TYPE_PALETTE)), "6 3 5 2 4 1.");
}

TEST_F(ImageFormats, TiffOfEveryKind) {
    const auto tagged = [](ttag_t tag, int value) { return [=](TIFF* tiff) { TIFFSetField(tiff, tag, value); }; };
    for (const char* mode : {"wl", "wb", "wl8", "wb8"})
        for (const int method : {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE})
            EXPECT_EQ(Greys(EncodeTiff(2, 2, 1, {1, 2, 3, 4}, mode, tagged(TIFFTAG_COMPRESSION, method))), "1 2 3 4.");
    EXPECT_EQ(Greys(EncodeTiff(2, 1, 1, {0, 55}, "w", tagged(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE))),
              "255 200.");
    EXPECT_EQ(Greys(EncodeTiff(2, 1, 1, {0b0100'0000}, "w", tagged(TIFFTAG_BITSPERSAMPLE, 1))), "0 255.");
    EXPECT_EQ(Greys(EncodeTiff(2, 1, 1, {7, 7, 9, 9}, "w", tagged(TIFFTAG_BITSPERSAMPLE, 16))), "7 9.");
    EXPECT_EQ(Greys(EncodeTiff(1, 2, 1, {1, 2}, "w", tagged(TIFFTAG_ORIENTATION, ORIENTATION_BOTLEFT))), "2 1.");
    ExpectRefused(EncodeTiff(1, 1, 1, {0, 0, 0, 0}, "w", tagged(TIFFTAG_BITSPERSAMPLE, 32)), "32-bit samples");
}

TEST_F(ImageFormats, WebpOfEveryKind) {
    const Samples grey(6, 128);
    std::uint8_t* bytes = nullptr;
    const size_t size = WebPEncodeRGB(grey.data(), 2, 1, 6, 100, &bytes);
    EXPECT_EQ(Greys({bytes, bytes + size}), "128 128.");
    WebPFree(bytes);
    ExpectRefused("RIFF\x24\0\0\0WEBPVP8X\x0A\0\0\0\2\0\0\0\0\0\0\0\0\0ANIM\6\0\0\0\0\0\0\0\0\0"s,
                  "it is an animation");
}

TEST_F(ImageFormats, PnmOfEveryKind) {
    EXPECT_EQ(Greys("P1\n# comment\n3 2\n10 1\n001"), "0 255 0 255 255 0.");
    EXPECT_EQ(Greys("P4 3 2\n\xA0\x20"), "0 255 0 255 255 0.");
    EXPECT_EQ(Greys("P2\r\n2 1\r\n15\r\n1 15\r\n"), "17 255.");
    EXPECT_EQ(Greys("P5 2 1 255\n\n#"), "10 35.");
    EXPECT_EQ(Greys("P5 2 1 1000\n\x03\xE8\0\xC8"s), "255 51.");
    EXPECT_EQ(Colours("P3 1 1 255 1 2 3"), "3 2 1.");
    EXPECT_EQ(Colours("P6 1 1 255 \1\2\3"), "3 2 1.");
    ExpectRefused("P5 2 1 255\n\1", "cut short");
    ExpectRefused("P2 1 1 15 16", "above the maximum");
    ExpectRefused("P2 1 1 0 0", "its maximum");
    ExpectRefused("P2 1 -1 15 0", "where a number belongs");
}

TEST_F(ImageFormats, RefuseAbsurdSizesFromTheHeader) {
    const auto bmp = [&](std::array<int, 2> sides) {
        constexpr size_t kSidesOffset = 18;
        return Ramp(1, 1, Encoding::Bmp)
            .replace(kSidesOffset, sizeof(sides), reinterpret_cast<char*>(&sides), sizeof(sides));
    };
    const auto jpeg = [&](const char* sides) {
        std::string file = Ramp(1, 1, Encoding::Jpeg);
        return file.replace(file.find("\xFF\xC0") + 5, 4, sides);
    };
    ExpectRefused(bmp({60000, 60000}), "60000 x 60000 pixels, but the limits");
    ExpectRefused(bmp({8000, 8000}), "58 bytes cannot hold 8000 x 8000");
    ExpectRefused(jpeg("\xEA\x60\xEA\x60"), "60000 x 60000 pixels, but the limits");
    ExpectRefused(jpeg("\x1F\x40\x1F\x40"), "bytes cannot hold 8000 x 8000");
    ExpectRefused(Ramp(70000, 1), "70000 x 1 pixels, but the limits");
    ExpectRefused(EncodeTiff(70000, 1, 1, Samples(70000)), "70000 x 1 pixels, but the limits");
    ExpectRefused(Ramp(1, 1, Encoding::Webp).replace(21, 4, "\xFF\xFF\xFF\x0F"),
                  "16384 x 16384 pixels, but the limits");
    ExpectRefused("P5 4294967296 4294967296 255\n", "but the limits");

    const Deserializer huge = Single("");
    std::filesystem::resize_file(m_folder.path / "picture", size_t{1} << 30);
    ExpectThrows([&] { Open(huge); }, {"it has 1073741824 bytes"});
}

TEST_F(ImageFormats, RefuseFilesThatAreCutShort) {
    for (const Encoding encoding : kEncodings) {
        const std::string file = Ramp(16, 16, encoding);
        const size_t endMarker = encoding == Encoding::Jpeg || encoding == Encoding::Jpeg2000 ? 2 : 0;
        for (size_t size = 0; size < file.size() - endMarker; size += 7) ExpectRefused(file.substr(0, size), "");
        ExpectRefused(file.substr(0, file.size() - endMarker - 2),
                      encoding == Encoding::Jpeg2000 ? "damaged" : "cut short");
    }
}

TEST_F(ImageFormats, ReadOrRefuseDamagedFilesInSilence) {
    std::mt19937 random(1);
    for (const Encoding encoding : kEncodings) {
        const std::string sound = Ramp(8, 8, encoding);
        int refusals = 0;
        testing::internal::CaptureStderr();
        for (int trial = 0; trial < 100; ++trial) {
            std::string file = sound;
            const size_t place = random() % file.size();
            file[place] = static_cast<char>(file[place] ^ 1 << random() % 8);
            try {
                Open(Single(file));
            } catch (const std::runtime_error&) {
                ++refusals;
            }
        }
        EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
        EXPECT_GT(refusals, 0);
    }
}

}  // namespace
}  // namespace CNTK::test
