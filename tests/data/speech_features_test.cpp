// HTK's feature and script files, and lattices.
#include <sstream>

#include "data/speech_files.h"

namespace CNTK::test {
namespace {

using SpeechFeatures = SpeechReading;

TEST_F(SpeechFeatures, ASampleIsAWindowOfFrames) {
    struct Case {
        const char* name;
        size_t dimension, left, right;
        std::string expected;
    };
    const std::vector<Case> cases = {
        {"none", 1, 0, 0, "0 1 2 | 3 4."},
        {"to the left", 1, 2, 0, "0 0 0 0 0 1 0 1 2 | 3 3 3 3 3 4."},
        {"wider than an utterance", 1, 0, 3, "0 1 2 2 1 2 2 2 2 2 2 2 | 3 4 4 4 4 4 4 4."},
        {"implied by the dimension", 3, 0, 0, "0 0 1 0 1 2 1 2 2 | 3 3 4 3 4 4."},
    };
    for (const Case& row : cases)
        EXPECT_EQ(ReadAll(InOrder({Features(kScript, row.dimension, row.left, row.right)})), row.expected) << row.name;
    ExpectThrows([&] { Open(Features(kScript, 2)); }, {"n.scp' have 1 numbers", "an odd multiple"});
    ExpectThrows([&] { Open(Features(kScript, 3, 1, 1)); }, {"must be the same, not 3"});
    ExpectThrows([&] { Open(Features(kScript, 1, SIZE_MAX, 0)); }, {"at most 4096 frames on a side"});
}

TEST_F(SpeechFeatures, ReadsBothByteOrdersAndCompressedFrames) {
    for (const bool isBigEndian : {false, true}) {
        Write("n.htk", CountingArchive(3, 2, isBigEndian));
        EXPECT_EQ(ReadAll(InOrder({Features("a=.../n.htk[1,2]", 2, 1, 0)})), "2 3 2 3 2 3 4 5.");

        // The scales are 2 and 4, and the offsets 1 and -8.
        Write("n.htk", HtkHeader(7, 4, 0x406, isBigEndian) + InByteOrder<float>({2, 4, 1, -8}, isBigEndian) +
                           InByteOrder<std::int16_t>({0, 0, 5, 10, -301, 8}, isBigEndian));
        EXPECT_EQ(ReadAll(InOrder({Features("a=.../n.htk[1,2]", 2)})), "3 0.5 -150 0.");
    }
}

TEST_F(SpeechFeatures, ReadsScriptsAsPeopleSaveThem) {
    for (const char* script : {"\xEF\xBB\xBF"
                               "a.mfc=.../n.htk[0,2]\r\n\r\nb.mfc=...\\n.htk[3,4]",
                               " a = .../n.htk [0, 2] \nb=.../n.htk[3,4]\t\n"})
        EXPECT_EQ(ReadAll(InOrder({Features(script), Labels()})), "0 1 2 | 3 4.") << script;
    Write("a.mfc", CountingArchive(3));
    EXPECT_EQ(ReadAll(InOrder({Features(".../a.mfc"), Labels()})), "0 1 2.");
}

TEST_F(SpeechFeatures, RefusesBadScriptsAndArchives) {
    const std::vector<std::pair<std::string, std::string>> rows = {
        {"c=.../n.htk[2,6]", "is 5, not 6"},
        {"c=.../n.htk[2,1]", "not a first and a last frame"},
        {"c=.../n.htk[-1,1]", "not a first and a"},
        {"c=.../n.htk[1]", "not a first and a last frame"},
        {"c=.../absent[0,1]", "absent' cannot be read"},
    };
    for (const auto& [row, message] : rows)
        ExpectThrows([&] { Open(Features(kScript + row)); }, {"n.scp', line 3", message});

    const std::string frame(4, '\0');
    const std::vector<std::pair<std::string, std::string>> archives = {
        {"short", "a header takes 12"},
        {HtkHeader(UINT32_MAX, 4) + frame, "announces 4294967295 frames, but ends after 1"},
        {HtkHeader(1, 4, 0) + frame, "its kind is 0"},
        {HtkHeader(1, 4, 0x4006) + frame, "vector-quantized"},
        {HtkHeader(1, 3) + frame, "a frame of 3 bytes"},
        {HtkHeader(1, 2, 0x406) + frame, "has no frames"},
        {CountingArchive(1, 3), "has 3 numbers, but one of"},
        {HtkHeader(5, 2, 0x406) + frame + frame + frame, "a scale of 0"},
    };
    for (const auto& [bytes, message] : archives) {
        Write("bad.htk", bytes);
        ExpectThrows([&] { ReadAll(InOrder({Features(kScript + std::string("c=.../bad.htk"))})); },
                     {"bad.htk", message});
    }
    ExpectThrows([&] { Open(Features("\n")); }, {"lists no utterance"});

    const MinibatchSourcePtr source = Open(Features());
    Write("n.htk", CountingArchive(7));
    ExpectThrows([&] { Read(source, {1}); }, {"has changed"});
}

TEST_F(SpeechFeatures, LeavesOutLongUtterancesAndToleratedErrors) {
    const std::wstring script = Write("n.scp", kScript + std::string("c=.../n.htk[9,9]"));
    MinibatchSourceConfig config = InOrder({HTKFeatureDeserializer({{L"n", script, 1, 0, 0, false, false, 2}})});
    config.maxErrors = 1;
    EXPECT_EQ(ReadAll(config), "3 4.");
}

TEST_F(SpeechFeatures, BroadcastsAFirstFrame) {
    const HTKFeatureConfiguration frames(L"n", Write("n.scp", kScript), 1, 0, 0, false);
    const HTKFeatureConfiguration speakers(L"s", Write("s.scp", "b=.../n.htk[1,5]\na=.../n.htk[5,5]"), 1, 0, 1, true);
    MinibatchSourceConfig config = InOrder({HTKFeatureDeserializer({frames, speakers})});
    EXPECT_EQ(config.deserializers.size(), 2);
    EXPECT_EQ(ReadAll(config, L"s"), "5 5 5 5 5 5 | 1 1 1 1.");
    config.isFrameModeEnabled = true;
    EXPECT_EQ(ReadAll(config, L"s"), "5 5 | 5 5 | 5 5 | 1 1 | 1 1.");
    ExpectThrows([&] { Open(HTKFeatureDeserializer({speakers, frames})); }, {"cannot broadcast"});
}

TEST_F(SpeechFeatures, FramesAreShuffledSinglyAndUtterancesCanBeTruncated) {
    MinibatchSourceConfig frames({Features(), Labels()});
    frames.isFrameModeEnabled = true;
    const MinibatchSourceConfig rows({Counting(Sizes(5, 1))});
    EXPECT_EQ(ReadAll(frames), ReadAll(rows));

    MinibatchSourceConfig pieces = InOrder({Features(kScript, 1, 1, 0), Labels()});
    pieces.truncationLength = 2;
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(pieces), {2, 2, 2}), (Texts{"0 0 0 1", "+1 2 | 3 3", " | +3 4."}));
}

TEST_F(SpeechFeatures, ChunksAndMemoryFollowTheFirstScript) {
    constexpr size_t kUtterances = 120, kFrames = 30000, kChunkBytes = 4 * kFrames * sizeof(float);
    Write("n.htk", CountingArchive(kFrames + kUtterances));
    const auto script = [](size_t stride) {
        std::ostringstream rows;
        for (size_t i = 0; i < kUtterances; ++i)
            rows << 'u' << i * stride % kUtterances << "=.../n.htk[" << i << ',' << i + kFrames - 1 << "]\n";
        return rows.str();
    };
    MinibatchSourceConfig config({HTKFeatureDeserializer(
        {{L"n", Write("n.scp", script(1)), 1, 0, 0, false}, {L"m", Write("m.scp", script(7)), 1, 1, 1, false}})});
    config.randomizationWindowInChunks = 1;
    const MinibatchSourcePtr source = CreateCompositeMinibatchSource(config);
    const size_t before = AllocatedBytes(), minibatchBytes = 4 * kFrames * sizeof(float);
    size_t most = before, chunk = 0;
    for (size_t i = 0; i < kUtterances; ++i) {
        const ValuePtr value = source->GetNextMinibatch(1, Cpu()).at(source->StreamInfo(L"n")).data;
        const auto utterance = static_cast<size_t>(value->Data()->DataBuffer<float>()[0]);
        // Three utterances have 90,000 frames, and the fourth exceeds that.
        if (i % 4 == 0) chunk = utterance / 4;
        EXPECT_EQ(utterance / 4, chunk);
        most = std::max(most, AllocatedBytes());
    }
    // Two minibatches, and two chunks of two streams, in which each utterance may have an index of twice its size.
    EXPECT_LT(most - before, 2 * minibatchBytes + 2 * 2 * 3 * kChunkBytes);
}

TEST_F(SpeechFeatures, LatticesArriveAsTheirBytes) {
    Write("lattices", InByteOrder<float>({1, 2, 3, 4}) + '\0');
    const auto lattices = [&](const std::string& table) {
        Write("1.toc", table);
        return InOrder({Features(), LatticeDeserializer(L"l", Write("index", ".../1.toc\n"))});
    };
    EXPECT_EQ(ReadAll(lattices("b=.../lattices[0]\nc=[4]\na=[8]\n"), L"l"), "3 4 0 | 1.");
    EXPECT_EQ(ReadAll(lattices("a=.../lattices[12]\nb=[0]\n"), L"l"), "4 0 | 1 2 3.");
    ExpectThrows([&] { ReadAll(lattices("a=[0]")); }, {"1.toc', line 1", "must name its archive"});
    ExpectThrows([&] { ReadAll(lattices("a=.../lattices[17]")); }, {"17 is outside"});
    ExpectThrows([&] { ReadAll(lattices("a=.../lattices")); }, {"key=archive[offset]"});
}

}  // namespace
}  // namespace CNTK::test
