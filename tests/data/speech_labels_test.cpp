// Master label files, text and binary.
#include "data/speech_files.h"

namespace CNTK::test {
namespace {

using SpeechLabels = SpeechReading;

constexpr auto kOneHots = "1 0 0 0 0 1 0 0 1 | 0 1 0 0 1 0.";

std::string BinaryUtterance(const std::string& key, std::uint32_t frames, const std::vector<std::uint16_t>& runs) {
    const auto count = [](size_t n) { return InByteOrder<std::uint16_t>({static_cast<std::uint16_t>(n)}); };
    return count(key.size()) + key + InByteOrder<std::uint32_t>({frames}) + count(runs.size() / 2) + InByteOrder(runs);
}

TEST_F(SpeechLabels, GiveAOneHotSampleForEachFrame) {
    const std::vector<std::pair<const char*, const char*>> cases = {
        {"frames", kMlf},
        {"times, which are rounded",
         "#!MLF!#\n\"a.lab\"\n0 99999 x -0.7 sil\n99999 300001 z\n.\n\"b.lab\"\n0 200000 y\n.\n"},
        {"a skipped pause", "#!MLF!#\n\"a\"\n0 100000 x\n100000 100000 y\n100000 300000 z\n.\n\"b\"\n0 2 y\n.\n"},
        {"saved on Windows, and concatenated",
         "\xEF\xBB\xBF#!MLF!#\r\n\"*/a.rec\"\r\n0\t1\tx\r\n\r\n1 3 z \r\n.\r\n#!MLF!#\r\n\"b.lab\"\r\n0 2 y\r\n."},
    };
    for (const auto& [name, mlf] : cases)
        EXPECT_EQ(ReadAll(InOrder({Features(), Labels(mlf)}), L"y"), kOneHots) << name;

    const std::vector<std::wstring> numbered = {Write("1.mlf", "#!MLF!#\n\"a\"\n0 1 p 0\n1 3 q 2\n.\n"),
                                                Write("2.mlf", "#!MLF!#\n\"b\"\n0 2 r 1\n.\n")};
    EXPECT_EQ(ReadAll(InOrder({Features(), HTKMLFDeserializer(L"y", L"", 3, numbered)}), L"y"), kOneHots);
}

TEST_F(SpeechLabels, AnUtteranceWithoutThemIsLeftOut) {
    for (const std::string a : {"", "\"a\"\n.\n"})
        EXPECT_EQ(ReadAll(InOrder({Features(), Labels("#!MLF!#\n" + a + "\"b\"\n0 2 y\n.\n")})), "3 4.");
    MinibatchSourceConfig tolerant =
        InOrder({Features(), Labels("#!MLF!#\n\"a\"\n0 1 x\n1 3 w\n.\n\"b\"\n0 2 y\n.\n")});
    tolerant.maxErrors = 1;
    EXPECT_EQ(ReadAll(tolerant), "3 4.");
}

TEST_F(SpeechLabels, PhoneBoundariesFeedCtc) {
    MinibatchSourceConfig config =
        InOrder({Features("b=.../n.htk[0,2]"), Labels("#!MLF!#\n\"b\"\n0 1 x\n1 3 y\n.", true)});
    EXPECT_EQ(ReadAll(config, L"y"), "2 0 0 0 2 0 0 1 0.");

    // Of the 27 equally likely paths, five spell x y: xxy, xyy, and xy with a blank in one of three places.
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    Bench bench(DataType::Float);
    const Variable labels = bench.Feed(InputVariable({3}, true, DataType::Float),
                                       source->GetNextMinibatch(3, Cpu()).at(source->StreamInfo(L"y")).data);
    const FunctionPtr loss = ForwardBackward(LabelsToGraph(labels), bench.Steps({3}, {Numbers(9)}), 2, -1);
    EXPECT_NEAR(NumbersOf(bench.Evaluate(loss)).at(0), std::log(27.0 / 5), 1e-5);

    config.isFrameModeEnabled = true;
    ExpectThrows([&] { ReadAll(config); }, {"phoneBoundaries and isFrameModeEnabled"});
}

TEST_F(SpeechLabels, RefuseBadText) {
    const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
        {"a.lab\n", "line 2", "name in quotes"},
        {"\"a\"\n0 3 x\n", "line 2", "full stop"},
        {"\"a\"\n0 3 x\n\"b\"\n0 2 x\n.\n", "line 2", "full stop"},
        {"\"a\"\n0 3 w\n.\n", "line 3", "the state 'w' is not in"},
        {"\"a\"\nx\n.\n", "line 3", "a start, an end and a state"},
        {"\"a\"\n0 nan x\n.\n", "line 3", "a start, an end and a state"},
        {"\"a\"\n0 0.03 x\n.\n", "line 3", "neither a frame nor a time"},
        {"\"a\"\n0 1 x\n2 3 x\n.\n", "line 4", "starts at frame 2"},
        {"\"a\"\n0 2 x\n2 1 x\n.\n", "line 4", "before its start"},
        {"\"a\"\n0 1e300 x\n.\n", "line 3", "more than 4194304 frames"},
        {"\"a\"\n0 3 x\n.\n\"a\"\n0 3 y\n.\n", "line 5", "has the same id as"},
    };
    for (const auto& [rows, line, message] : cases)
        ExpectThrows([&] { ReadAll(InOrder({Features(), Labels("#!MLF!#\n" + rows)})); }, {"y.mlf', " + line, message});
    ExpectThrows([&] { Open(Labels("\"a\"\n0 3 x\n.\n")); }, {"does not begin with #!MLF!#"});
    ExpectThrows([&] { Open(Labels()); }, {"must follow"});
    ExpectThrows([&] { Open(HTKMLFDeserializer(L"y", m_states, 2, {Write("y.mlf", kMlf)})); },
                 {"class 2 is not below"});
    ExpectThrows([&] { Open(HTKMLFDeserializer(L"y", L"", 3, {Write("y.mlf", kMlf)})); }, {"four columns"});
    Write("states.list", "x\ny\nx\n");
    ExpectThrows([&] { Open(Labels()); }, {"states.list', line 3", "listed twice"});
}

TEST_F(SpeechLabels, FrameModeNeedsOneForEachFrame) {
    MinibatchSourceConfig config = InOrder({Features(), Labels()});
    config.isFrameModeEnabled = true;
    EXPECT_EQ(ReadAll(config, L"y"), "1 0 0 | 0 0 1 | 0 0 1 | 0 1 0 | 0 1 0.");
    Features("a=.../n.htk[0,3]");
    ExpectThrows([&] { ReadAll(config); }, {"n.scp', line 1", "4 frames, but 3 in", "y.mlf', line 5"});
}

TEST_F(SpeechLabels, ReadTheSameFromABinaryFile) {
    const auto read = [&](const std::string& bytes) {
        return ReadAll(InOrder({Features(), HTKMLFBinaryDeserializer(L"y", {Write("y.bin", bytes)}, 3)}), L"y");
    };
    const std::string start("MLF\2\0", 5), first = start + BinaryUtterance("b", 2, {1, 2});
    const std::string whole = first + BinaryUtterance("a", 3, {0, 1, 2, 2});
    EXPECT_EQ(read(whole), kOneHots);
    for (size_t size = first.size() + 1; size < whole.size(); ++size)
        ExpectThrows([&] { read(whole.substr(0, size)); }, {"y.bin', byte 18", "ends in the middle"});
    ExpectThrows([&] { read(start + BinaryUtterance("a", 3, {0, 2})); }, {"announces 3 frames, but its runs have 2"});
    ExpectThrows([&] { read(start + BinaryUtterance("a", 3, {3, 3})); }, {"class 3 is not below"});
    ExpectThrows([&] { read(kMlf); }, {"It is for HTKMLFDeserializer"});
    ExpectThrows([&] { Open(Labels(whole)); }, {"It is for HTKMLFBinaryDeserializer"});
}

TEST_F(SpeechLabels, ANumberAsANameMatchesAnId) {
    const Deserializer features = Features("7.mfc=.../n.htk[0,0]\n08.mfc=.../n.htk[1,1]\n9=.../n.htk[2,2]");
    EXPECT_EQ(ReadAll(InOrder({features, File("9 |m 90\n8 |m 80\n7 |m 70\n", {{L"m", 1}})}), L"m"), "70 | 90.");
}

}  // namespace
}  // namespace CNTK::test
