// The CNTK text format.
#include <fstream>

#include "data/reading.h"

namespace CNTK::test {
namespace {

using Ctf = Reading;

const std::string kMark = "\xEF\xBB\xBF";
const Streams kOne = {{L"n", 1}}, kDense = {{L"n", 3}}, kSparse = {{L"n", 3, true}}, kTwo = {{L"n", 1}, {L"m", 1}};
const Streams kCountedByM = {{L"n", 1}, {L"m", 1, false, L"", true}};

struct TextCase {
    const char* name;
    std::string text;
    Streams streams;
    std::string expected;
};

TEST_F(Ctf, ReadsEveryOrdinaryForm) {
    const std::vector<TextCase> cases = {
        {"rows without ids", "|n 1\n|n 2\n", kOne, "1 | 2."},
        {"an id, or none, continues", "7 |n 1\n7 |n 2\n |n 3\n4 |n 4\n", kOne, "1 2 3 | 4."},
        {"a recurring id starts anew", "7 |n 1\n4 |n 2\n7 |n 3\n", kOne, "1 | 2 | 3."},
        {"later ids are ignored", "|n 1\n5 |n 2\n5 |n 3\n", kOne, "1 | 2 | 3."},
        {"the largest id", "18446744073709551615|n 1\n", kOne, "1."},
        {"byte order mark", kMark + "0 |n 1\n0 |n 2\n", kOne, "1 2."},
        {"CRLF", "0 |n 1\r\n0 |n 2\r\n", kOne, "1 2."},
        {"CR", "0 |n 1\r |n 2\r\r1 |n 3\r", kOne, "1 2 | 3."},
        {"CR, and a last LF", "0 |n 1\r |n 2\n", kOne, "1 2."},
        {"mixed line ends", "|n 1\r|n 2\r\n|n 3\n|n 4\r\r\n", kOne, "1 | 2 | 3 | 4."},
        {"pasted CRLF files", "|m 9\r\t|n 1\r\n|m 9\r\t|n 2\r\n", kTwo, "1 | 2."},
        {"marks of joined files", kMark + "0 |n 1\n" + kMark + "1 |m 9\t" + kMark + "|n 2\n" + kMark, kOne, "1 | 2."},
        {"comment rows with ids", "|# a\n# b |n 9\n0 |n 1\n|# c |# d\n0 |# e\n0 |n 2\n1 |# f\n|n 3\n#g", kOne,
         "1 2 | 3."},
        {"comment rows without ids", "|# a\n|n 1\n|# b\n|n 2\n|# c", kOne, "1 | 2."},
        {"a spreadsheet's commas", "0,|n 1 2 3,|m 9,,\n,,,\n,|n 4, 5, 6,\n", kDense, "1 2 3 4 5 6."},
        {"a spreadsheet's semicolons", "0;|n;1;2;3;\n;;\n1;|n 4 5 6\n", kDense, "1 2 3 | 4 5 6."},
        {"a spreadsheet's quotes", "\"0\"\t\"|n 1\"\t\"|m 9\"\n", kOne, "1."},
        {"spare bars", "|n 1 |\n||\n||n 2| \n", kOne, "1 | 2."},
        {"ids as floats", "1.0 |n 1\n1 |n 2\n2e+00 |n 3\n", kOne, "1 2 | 3."},
        {"indices as floats", "|n 2.0:5 0e+00:1\n", kSparse, "1 0 5."},
        {"bare points", "|n .5 -.25 5.e3\n", kDense, "0.5 -0.25 5000."},
        {"blank lines with ids", "\n \n0 |n 1\n\r\n0 |n 2\n\t\n1 |n 3\n\n", kOne, "1 2 | 3."},
        {"blank lines without ids", "\n|n 1\n\n|n 2\n\n", kOne, "1 | 2."},
        {"no last newline", "|n 1\n|n 2", kOne, "1 | 2."},
        {"tabs and no spaces", "0\t|n\t1 \t2\t3|other 4\n", kDense, "1 2 3."},
        {"numbers", "|n +1 -2.5 5.\n|n 1e2 2.5E-1 -3e+1\n|n 007 0.0 0\n", kDense, "1 -2.5 5 | 100 0.25 -30 | 7 0 0."},
        {"long integers", "|n 999999999999999 18446744073709551617 -0\n", kDense, "1e+15 1.84467e+19 -0."},
        {"beyond a float", "|n 1e44 -1e44 1e-60\n", kDense, "inf -inf 0."},
        {"short dense samples", "|n 1\n|n\n", kDense, "1 0 0 | 0 0 0."},
        {"sparse samples", "0 |n 2:5 0:-1\n0 |n\n1 |n 1:2\n", kSparse, "-1 0 5 0 0 0 | 0 2 0."},
        {"comments", "|# n 9 |# é |n 1 |#n 8\n", kOne, "1."},
        {"undeclared streams", "|nn x |N 9 |n 1\n", kOne, "1."},
        {"an alias replaces the name", "|n 9 |größe 1\n", {{L"n", 1, false, L"größe"}}, "1."},
        {"streams of unequal length", "0 |m 9\n0 |m 9 |n 1\n", kTwo, "1."},
        {"sequences without the counted stream", "0 |n 1 |m 9\n0 |n 2\n1 |n 3\n2 |m 9 |n 4\n", kCountedByM, "1 2 | 4."},
    };
    for (const TextCase& row : cases)
        EXPECT_EQ(Read(Open(File(row.text, row.streams)), {100}), Texts{row.expected}) << row.name;
}

TEST_F(Ctf, ErrorsNameTheFileTheLineAndTheCause) {
    const std::vector<TextCase> cases = {
        {"a word", "|n 1\n|n x\n", kOne, "line 2: in the stream 'n', 'x' is not a finite number"},
        {"blank lines count", "\r\n|n 1\r\n\r\n|n 1x\r\n", kOne, "line 4: in the stream 'n', '1x' is not"},
        {"CR lines count", "\r|n 1\r\r|n 1x\r", kOne, "line 4: in the stream 'n', '1x' is not"},
        {"a decimal comma", "|n 1,5\n", kDense, "'1,5' is not a finite number. Write decimals with a point"},
        {"a bare comma", "|n 1 ,5\n", kDense, "',5' is not"},
        {"an empty cell", "|n 1;;3\n", kDense, "';3' is not"},
        {"a fraction as the index", "|n 1.7:1\n", kSparse, "'1.7:1' is not of the form index:value"},
        {"a comma in the index", "|n 1,2:1\n", kSparse, "'1,2:1' is not of the form index:value"},
        {"a fraction as the id", "1 |n 1\n1.7 |n 2\n", kOne, "line 2: the sequence id '1.7' is not a whole number"},
        {"a comma in the id", "1,5 |n 2\n", kOne, "line 1: the sequence id '1,5' is not a whole number"},
        {"an error as the id", "0 |n 1\n#N/A |n 2\n", kOne, "line 2: '#N/A' stands where a bar should"},
        {"two signs", "|n +-1\n", kOne, "'+-1' is not"},
        {"nan", "|n nan\n", kOne, "'nan' is not"},
        {"beyond a double", "|n 1e999\n", kOne, "'1e999' is not"},
        {"a long word", "|n " + std::string(999, 'x'), kOne, "x...' is not"},
        {"too many", "0 |n 1\n0 |n 1 2 3 4\n", kDense, "line 2: in the stream 'n', there are more values than"},
        {"index", "|n 3:1\n", kSparse, "line 1: in the stream 'n', the index 3 is not below its dimension, 3"},
        {"negative index", "|n -1:1\n", kSparse, "'-1:1' is not of the form index:value"},
        {"no colon", "|n 1\n", kSparse, "'1' is not of the form"},
        {"no value", "|n 1: 2\n", kSparse, "'' is not a finite number"},
        {"no bar", "0 |n 1\n0 n 2\n", kOne, "line 2: 'n' stands where a bar should"},
        {"no name", "| n 1\n", kOne, "line 1: a bar must be followed directly"},
        {"only other streams", "0 |n 1\n|m 2\n", kOne, "line 2: the row has no sample of 'n'"},
        {"a missing stream", "0 |n 1 |m 1\n1 |n 1\n1 |n 1\n", kTwo, "line 2: the sequence has no sample of 'm'"},
        {"a repeated stream", "|n 1 |n 2\n", kOne, "line 1: the sequence has 1 rows"},
        {"no stream in every row", "0 |n 1\n0 |m 1\n", kTwo, "line 1: the sequence has 2 rows"},
        {"no id", "\nn,m\n", kOne, "line 2: a row begins with a sequence id or a bar"},
        {"a huge id", "18446744073709551616 |n 1\n", kOne, "line 1: the sequence id '18446744073709551616' is not"},
        {"UTF-16", "\xFF\xFE|", kOne, "line 1: the file is UTF-16"},
        {"UTF-16 without a mark", {"|\0n\0", 4}, kOne, "line 1: the file is UTF-16"},
        {"gzip", "\x1F\x8B\x08", kOne, "is compressed with gzip"},
        {"only comments", "|# note\n", kOne, "is empty"},
        {"empty", "", kOne, "is empty"},
        {"blank", "\xEF\xBB\xBF\r\n", kOne, "is empty"},
        {"nothing counted", "|n 1\n", kCountedByM, "has no sample of the stream 'm'"},
    };
    for (const TextCase& row : cases) {
        SCOPED_TRACE(row.name);
        const Deserializer file = File(row.text, row.streams);
        ExpectThrows([&] { Read(Open(file), {100}); }, {std::to_string(m_files) + ".ctf'", row.expected});
    }
}

TEST_F(Ctf, ToleratedErrorsDropTheSampleAndCountOnce) {
    // The bad number, its row without a sample and the sequence's length make three errors.
    Deserializer file = File("0 |n 1\n0 |n x\n0 |n 2\n1 |n 3\n");
    file[L"chunkSizeInBytes"] = 1;
    MinibatchSourceConfig config = InOrder({file}, 2);
    config.maxErrors = 3;
    config.traceLevel = TraceLevel::Warning;
    testing::internal::CaptureStderr();
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {4, 4}), (Texts{"1 2 | 3.", "1 2 | 3."}));
    EXPECT_EQ(std::ranges::count(testing::internal::GetCapturedStderr(), '\n'), 3);

    file[L"maxErrors"] = L"2";
    ExpectThrows([&] { Read(Open(file), {4}); }, {"line 1", "more errors than maxErrors, 2"});
}

TEST_F(Ctf, OptionsMayHaveAnyNumericTypeOrBeText) {
    for (const DictionaryValue& yes : std::vector<DictionaryValue>{true, 1, size_t{1}, 1.0F, 1.0, L"true", L"TRUE"}) {
        Deserializer file = Counting({2});
        file[L"skipSequenceIds"] = yes;
        EXPECT_EQ(Read(Open(file), {9}), Texts{"0 | 1."});
    }
}

TEST_F(Ctf, RefusesBadOptions) {
    const std::vector<std::tuple<std::wstring, DictionaryValue, std::string>> cases = {
        {L"chunkSizeInBytes", -1, "'chunkSizeInBytes' must be a whole number"},
        {L"maxErrors", 0.5, "not '0.5'"},
        {L"skipSequenceIds", L"maybe", "must be true or false"},
        {L"input", 3, "'input' must be a Dictionary"},
        {L"type", L"Csv", "no deserializer of the type 'Csv'"},
        {L"file", (m_folder.path / "absent.ctf").wstring(), "absent.ctf' cannot be read"},
        {L"file", m_folder.path.wstring(), "not a regular file"},
    };
    for (const auto& [key, value, message] : cases) {
        Deserializer file = Counting({1});
        file[key] = value;
        ExpectThrows([&] { Open(file); }, {message});
    }
}

TEST_F(Ctf, RefusesBadStreams) {
    const std::vector<std::pair<Streams, std::string>> cases = {
        {{}, "no stream is declared"},
        {{{L"n", 0}}, "stream 'n': the dimension must be from 1"},
        {{{L"n", size_t{1} << 31, true}}, "the dimension must be from 1"},
        {{{L"n", 1}, {L"n", 2}}, "'n' is declared twice"},
        {{{L"m", 1, false, L"n"}, {L"n", 1}}, "also called 'n'"},
        {{{L"two words", 1}}, "cannot spell the name 'two words'"},
        {{{L"m", 1, false, L"", true}, {L"n", 1, false, L"", true}}, "only one stream may define"},
    };
    for (const auto& row : cases) ExpectThrows([&] { Open(File("|n 1 |m 1\n", row.first)); }, {row.second});
}

TEST_F(Ctf, PathsAreUtf8) {
    std::ofstream(m_folder.path / "données.ctf") << "|n 1\n";
    EXPECT_EQ(Read(Open(CTFDeserializer(m_folder.path.wstring() + L"/données.ctf", kOne)), {1}), Texts{"1."});
}

TEST_F(Ctf, AFileThatShrinksThrows) {
    const MinibatchSourcePtr source = Open(Counting({1, 1}));
    std::filesystem::resize_file(m_folder.path / "1.ctf", kRowBytes);
    ExpectThrows([&] { Read(source, {1}); }, {"1.ctf' cannot be read up to byte 32"});
}

TEST_F(Ctf, AFileThatChangesThrows) {
    const MinibatchSourcePtr source = Open(File("0 |n 1\n1 |n 2\n"));
    Write("1.ctf", "0 |n 1\n0 |n 2\n");
    ExpectThrows([&] { Read(source, {1}); }, {"1.ctf' has changed"});
}

TEST_F(Ctf, RowsAndSequencesMayBeLongerThanABlock) {
    const std::string gap(300'000, ' ');
    EXPECT_EQ(Read(Open(File("0 |n 1\n1 |n" + gap + "2\n" + gap + "\n1 |n 3" + gap + "\n2 |n 4")), {9}),
              Texts{"1 | 2 3 | 4."});
}

TEST_F(Ctf, LineEndsAndMarksMayLieAcrossBlocks) {
    constexpr size_t kBlockBytes = size_t{1} << 17;
    for (size_t before = 0; before < 8; ++before) {
        const std::string row = "|n 1" + std::string(kBlockBytes - 4 - before, ' ');
        EXPECT_EQ(Read(Open(File(row + '\r' + kMark + "|n 2")), {9}), Texts{"1 | 2."}) << before;
        ExpectThrows([&] { Read(Open(File(row + "\r\n|n x")), {9}); }, {"line 2:"});
    }
}

TEST_F(Ctf, DamagedTextIsReadOrRefusedWithItsFile) {
    const std::string intact = "0 |n 2:5 0:-1e1 |m 1 |# c\r\n0 |n\n1 |m 2.5 |n 1:2\n";
    for (size_t place = 0; place < intact.size(); ++place) {
        for (const char damage : {'\0', '\n', '|', ':', '9', '\xFF'}) {
            std::string text = intact;
            text[place] = damage;
            Deserializer file = File(text, {{L"n", 3, true}, {L"m", 1}});
            file[L"maxErrors"] = 9;
            try {
                EXPECT_TRUE(Read(Open(file), {100}).front().ends_with('.')) << text;
            } catch (const std::runtime_error& error) {
                EXPECT_NE(std::string(error.what()).find(".ctf', line "), std::string::npos) << error.what();
            }
        }
    }
}

}  // namespace
}  // namespace CNTK::test
