// Map files, and the image files, archives and base64 that they lead to.
#include <minizip/zip.h>

#include <fstream>

#include "data/pictures.h"

namespace CNTK::test {
namespace {

using Images = Pictures;

TEST_F(Images, ArriveAsPlanesOfBlueGreenAndRed) {
    for (const Encoding encoding : {Encoding::Png, Encoding::Bmp, Encoding::Tiff, Encoding::Webp}) {
        const MinibatchSourcePtr source = Open(Single(Encode(2, 1, {1, 2, 3, 4, 5, 6}, encoding), {}, false));
        EXPECT_EQ(source->StreamInfo(L"n").m_sampleLayout, (NDShape{2, 1, 3}));
        EXPECT_EQ(Read(source, {1}), Texts{"3 6 2 5 1 4."});
    }
    EXPECT_EQ(Read(Open(Single(Encode(1, 2, {80, 80}, Encoding::Jpeg), {}, false)), {1}), Texts{"80 80 80 80 80 80."});
}

TEST_F(Images, StayInterleavedWithoutTheTranspose) {
    Deserializer map = Single(Encode(2, 1, {1, 2, 3, 4, 5, 6}), {}, false);
    map[L"input"].Value<Dictionary>()[L"n"].Value<Dictionary>()[L"transforms"] = std::vector<DictionaryValue>();
    EXPECT_EQ(Open(map)->StreamInfo(L"n").m_sampleLayout, (NDShape{3, 2, 1}));
    EXPECT_EQ(Read(Open(map), {1}), Texts{"3 2 1 6 5 4."});
}

TEST_F(Images, ReadsEveryOrdinaryMap) {
    Write("a", Encode(1, 1, {10}));
    Write("é b@2x", Encode(1, 1, {20}));
    const std::string a = (m_folder.path / "a").string();
    for (const std::string& text : Texts{a + "\t2\n.../é b@2x\t0\n", "\xEF\xBB\xBF.../a\t2\r\n\r\n.../é b@2x\t0\t\r\n",
                                         "cat\t.../a\t 2\n7\t.../é b@2x\t0"}) {
        EXPECT_EQ(Read(Open(Map(text)), {9}), Texts{"10 | 20."}) << text;
        EXPECT_EQ(Read(Open(Map(text)), {9}, L"label"), Texts{"0 0 1 | 1 0 0."}) << text;
    }
}

TEST_F(Images, ReadsMapsAsSpreadsheetsAndScriptsSaveThem) {
    Write("a", Encode(1, 1, {10}));
    Write("b, \"c\"", Encode(1, 1, {20}));
    Write("d e", Encode(1, 1, {20}));
    const Texts maps = {
        ".../a\t2\r.../d e\t0\r",
        ".../a\t2\r\n\xEF\xBB\xBF.../d e\t0\r\n",
        ".../a\r\t2\r\n.../d e\r\t0\r\n",
        "# made in 2020\n.../a\t2\n# .../a\t1\n#note\n.../d e\t0\n",
        "My pictures\n\npath,label\n.../a,2,\n,,\n.../d e,0,\n",
        ",path,label\n0,.../a,2.0\n1,.../d e,0.000e+00\n",
        "sep=;\n.../a; 2\n.../b, \"c\"; 0\n",
        "\".../a\",\"2\"\n\".../b, \"\"c\"\"\",\"0\"\n",
        ".../a 2\n.../d e   0 \n",
        "5 .../a 2\n7 .../d e 0\n",
        ".../a\t\t2\n .../d e \t0\t\t\n",
    };
    for (const std::string& text : maps) {
        EXPECT_EQ(Read(Open(Map(text)), {9}), Texts{"10 | 20."}) << text;
        EXPECT_EQ(Read(Open(Map(text)), {9}, L"label"), Texts{"0 0 1 | 1 0 0."}) << text;
    }
    // A first row with a bad class is not taken for the columns' names.
    ExpectThrows([&] { Open(Map(".../a\tcat\n.../a\t0\n")); }, {"line 1", "not 'cat'"});
}

TEST_F(Images, AreFoundByWindowsPathsUnlessThatIsAmbiguous) {
    std::filesystem::create_directory(m_folder.path / "Cats");
    Write("Cats/One.png", Encode(1, 1, {10}));
    Write("Cats/two.png", Encode(1, 1, {20}));
    Write("Cats/TWO.png", Encode(1, 1, {30}));
    Write("back\\slash", Encode(1, 1, {40}));
    EXPECT_EQ(
        Read(Open(Map("...\\Cats\\One.png\t0\n.../cats/one.PNG\t0\n...\\CATS\\TWO.png\t0\n.../back\\slash\t0")), {9}),
        Texts{"10 | 10 | 30 | 40."});
    ExpectThrows([&] { Open(Map(".../Cats/Two.png\t0")); }, {"line 1", "could mean 'TWO.png' or 'two.png'"});
}

TEST_F(Images, MaxErrorsLeavesOutThoseThatCannotBeReadAndCountsEachOnce) {
    Write("a", Encode(1, 1, {10}));
    Write("b", Encode(1, 1, {20}));
    Write("damaged", Encode(1, 1, {30}).substr(0, 40));
    const Deserializer map = Map(".../absent\t0\n.../a\t1\n.../damaged\t0\n.../b\t2\n");
    MinibatchSourceConfig config = InOrder({map}, 2);
    config.maxErrors = 2;
    config.traceLevel = TraceLevel::Warning;
    testing::internal::CaptureStderr();
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {2, 2, 2}), (Texts{"10 | 20.", "10 | 20.", "end"}));
    const std::string warnings = testing::internal::GetCapturedStderr();
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 2);
    EXPECT_NE(warnings.find("damaged': it is cut short"), std::string::npos) << warnings;

    config.traceLevel = TraceLevel::Error;
    config.deserializers.push_back(File("|m 1\n|m 2\n|m 3\n|m 4\n", {{L"m", 1}}));
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {2}, L"m"), Texts{"2 | 4."});

    config.maxErrors = 1;
    ExpectThrows([&] { Read(CreateCompositeMinibatchSource(config), {2}); },
                 {"line 3", "more errors than maxErrors, 1"});
    config.deserializers = {Map(".../absent\t0\n")};
    ExpectThrows([&] { CreateCompositeMinibatchSource(config); }, {"none of the images in", "map.txt"});
}

TEST_F(Images, OfDifferentSizesHaveFreeDimensions) {
    Write("a", Encode(1, 1, {10}));
    Write("wide", Encode(2, 1, {20, 30}));
    const MinibatchSourcePtr source = Open(Map(".../a\t0\n.../wide\t0\n.../wide\t0\n"));
    EXPECT_EQ(source->StreamInfo(L"n").m_sampleLayout, (NDShape{kFree, kFree, 1}));
    EXPECT_EQ(Read(source, {9, 9}), (Texts{"10", "20 30 | 20 30."}));

    std::string uniform;
    for (int i = 0; i < 64; ++i) uniform += ".../a\t0\n";
    ExpectThrows([&] { Read(Open(Map(uniform + ".../a\t0\n.../wide\t0")), {99}); },
                 {"line 66", "it is [2 x 1 x 1], but the first image is [1 x 1 x 1]"});
}

TEST_F(Images, ErrorsNameTheLineAndTheCause) {
    Write("a", Ramp(1, 1));
    const std::vector<std::pair<std::string, std::string>> cases = {
        {".../a", "with tabs between"},
        {".../a\t1.7", "a whole number below 3, not '1.7'"},
        {".../a\t1,5", "not '1,5'"},
        {".../a;1,5", "not '1,5'"},
        {".../a\t1x", "not '1x'"},
        {".../a\t-1", "not '-1'"},
        {"0\t1\t.../a\t0", "with tabs between"},
        {".../a\t3", "a whole number below 3, not '3'"},
        {".../a\tcat", "not 'cat'"},
        {".../absent\t0", "absent' cannot be read"},
        {".../map.txt\t0", "not a JPEG, PNG, BMP, TIFF, WebP, PNM"},
        {".../a@/b\t0", "a' is not a zip archive"},
    };
    for (const auto& row : cases)
        ExpectThrows([&] { Read(Open(Map(".../a\t0\n" + row.first)), {9}); }, {"map.txt', line 2", row.second});
    ExpectThrows([&] { Open(Map("\n")); }, {"map.txt' is empty"});
}

TEST_F(Images, ComeFromZipArchives) {
    const std::filesystem::path path = m_folder.path / "all.zip";
    const zipFile archive = zipOpen(path.c_str(), APPEND_STATUS_CREATE);
    for (const auto& [name, method] : {std::pair("stored", 0), std::pair("in/deflated", Z_DEFLATED)}) {
        const std::string file = Encode(1, 1, {10.0 + method});
        zipOpenNewFileInZip(archive, name, nullptr, nullptr, 0, nullptr, 0, nullptr, method, Z_DEFAULT_COMPRESSION);
        zipWriteInFileInZip(archive, file.data(), file.size());
    }
    zipClose(archive, nullptr);

    EXPECT_EQ(Read(Open(Map(".../all.zip@\\in\\deflated\t0\n.../all.zip@/stored\t0\n")), {9}), Texts{"18 | 10."});
    EXPECT_EQ(Read(Open(Map("...\\ALL.zip@\\In\\Deflated\t0\n")), {9}), Texts{"18."});
    ExpectThrows([&] { Open(Map(".../all.zip@/absent\t0\n")); }, {"line 1", "no member 'absent'"});
    std::fstream(path, std::ios::in | std::ios::out).seekp(50) << "damage";
    ExpectThrows([&] { Open(Map(".../all.zip@/stored\t0\n")); }, {"the member is damaged"});
}

TEST_F(Images, ComeAsBase64) {
    // A BMP of one pixel, whose blue, green and red are 1, 2 and 255.
    const std::string pixel = "Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAQL/AA==";
    const auto open = [&](const std::string& text) {
        return Open(Base64ImageDeserializer(Write("map.txt", text), L"label", 2, L"n"));
    };
    EXPECT_EQ(Read(open("1\t" + pixel + "\r\n"), {9}), Texts{"1 2 255."});
    EXPECT_EQ(Read(open("7\t1\t" + pixel + "\n8\t0\t" + pixel), {9}, L"label"), Texts{"0 1 | 1 0."});
    EXPECT_EQ(Read(open("label,image\n1,\"" + pixel + "\"\n"), {9}), Texts{"1 2 255."});
    ExpectThrows([&] { open("1\tQk!6"); }, {"map.txt', line 1", "0x21, which is not base64"});
}

TEST_F(Images, JoinOtherFilesByKey) {
    Write("a", Encode(1, 1, {10}));
    Write("b", Encode(1, 1, {20}));
    const Deserializer map = Map("5\t.../a\t0\n3\t.../b\t0\n"), boxes = File("3 |m 2\n5 |m 1\n", {{L"m", 1}});
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(InOrder({map, boxes})), {9}, L"m"), Texts{"1 | 2."});
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(InOrder({boxes, map})), {9}), Texts{"20 | 10."});
}

TEST_F(Images, RandomTransformsDependOnlyOnTheSeedAndThePosition) {
    Write("a", Ramp(12, 12));
    std::string text;
    for (int i = 0; i < 10; ++i) text += ".../a\t0\n";
    MinibatchSourceConfig config({Map(text, {ReaderCrop(L"randomside", {2, 2}), ReaderColor(0.2F, 0.2F)})});
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    Read(source, {3, 4});
    const Dictionary state = source->GetCheckpointState();
    const Texts rest = Read(source, {3, 10, 10});
    EXPECT_NE(rest[1], rest[2]);

    config.isMultithreaded = false;
    const MinibatchSourcePtr resumed = CreateCompositeMinibatchSource(config);
    resumed->RestoreFromCheckpoint(state);
    EXPECT_EQ(Read(resumed, {3, 10, 10}), rest);
}

}  // namespace
}  // namespace CNTK::test
