#include <gmock/gmock.h>
#include <pty.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "train/runs.h"

namespace CNTK::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::MatchesRegex;

ValuePtr Sum(double sum) { return MakeSharedObject<Value>(Array({}, {sum})); }

void ReportAnEpoch(ProgressWriter& writer) {
    writer.Write(L"rate", 0.5);
    writer.UpdateTraining(2, Sum(3), Sum(1));
    writer.UpdateTraining(6, Sum(10), Sum(2));
    writer.WriteTrainingSummary(Sum(10), Sum(2));
    writer.UpdateTest(4, Sum(3));
    writer.WriteTestSummary(Sum(3));
}

TEST(TerminalProgress, WritesPlainLinesToAFile) {
    const ScratchFolder folder;
    std::FILE* file = std::fopen((folder.path / "log").c_str(), "w");
    ASSERT_NE(file, nullptr);
    ReportAnEpoch(*CreateTerminalProgressWriter(8, file));
    std::fclose(file);
    EXPECT_THAT(Contents(folder.path / "log"),
                MatchesRegex("rate: 0.5\n"
                             "epoch 1  loss 1.25  metric 0.25  8 samples in [0-9.]+ s \\([0-9]+/s\\)\n"
                             "test 1  metric 0.75  4 samples\n"));
}

TEST(TerminalProgress, DrawsABarOnATerminalAndErasesIt) {
    int screen = 0, program = 0;
    ASSERT_EQ(openpty(&screen, &program, nullptr, nullptr, nullptr), 0);
    std::FILE* terminal = fdopen(program, "w");
    ReportAnEpoch(*CreateTerminalProgressWriter(8, terminal));
    std::fclose(terminal);
    std::string shown;
    for (char letter = 0; read(screen, &letter, 1) == 1;) shown += letter;
    close(screen);
    EXPECT_THAT(shown, MatchesRegex("epoch 1  \\[===         \\] 25%  [0-9.]+ s left  [0-9]+/s  loss 1.5  metric 0.5"
                                    "\r.*\033\\[Krate: 0.5.*"));
}

// The messages of the folder's only file.
std::vector<std::string> Records(const std::filesystem::path& folder) {
    const std::string bytes = Contents(std::filesystem::directory_iterator(folder)->path());
    // The first record's length, 24, and its checksum, as TensorBoard's own writer has them.
    EXPECT_EQ(bytes.substr(0, 12), "\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22"s);
    std::vector<std::string> records;
    for (size_t at = 0, length = 0; at + 12 < bytes.size(); at += length + 16) {
        std::memcpy(&length, &bytes[at], sizeof length);
        records.push_back(bytes.substr(at + 12, length));
    }
    return records;
}

std::string Point(const std::string& tag, float value) {
    return tag + "\x15" + std::string(reinterpret_cast<const char*>(&value), sizeof value);
}

TEST(TensorBoard, RecordsMeansAndTheGraph) {
    const ScratchFolder folder;
    const ProgressWriterPtr writer = CreateTensorBoardProgressWriter(folder.path.wstring(), 2, SmallRun().model);
    ReportAnEpoch(*writer);
    EXPECT_THAT(Records(folder.path),
                testing::ElementsAre(
                    HasSubstr("brain.Event:2"), HasSubstr("BatchNormalization"), HasSubstr(Point("rate", 0.5)),
                    HasSubstr(Point("minibatch/avg_loss", 1.25)), HasSubstr(Point("minibatch/avg_metric", 0.25)),
                    HasSubstr(Point("summary/avg_loss", 1.25)), HasSubstr(Point("summary/avg_metric", 0.25)),
                    HasSubstr(Point("minibatch/test_avg_metric", 0.75))));
}

[[noreturn]] void ReportWithStandardStreamsClosed(const std::filesystem::path& folder) {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(descriptor);
    std::vector<ProgressWriterPtr> writers = {CreateTerminalProgressWriter(), CreateTerminalProgressWriter(0, stderr)};
    for (const char* name : {"a", "b", "c"})
        writers.push_back(CreateTensorBoardProgressWriter((folder / name).wstring()));
    for (const ProgressWriterPtr& writer : writers) ReportAnEpoch(*writer);
    writers.clear();
    std::_Exit(0);
}

TEST(TensorBoard, GetsNothingThatIsPrintedToAClosedStream) {
    const ScratchFolder folder;
    const pid_t child = fork();
    if (child == 0) ReportWithStandardStreamsClosed(folder.path);
    ASSERT_EQ(waitpid(child, nullptr, 0), child);
    for (const char* name : {"a", "b", "c"}) {
        EXPECT_THAT(Records(folder.path / name), testing::Contains(HasSubstr(Point("summary/avg_loss", 1.25))));
        EXPECT_THAT(Contents(std::filesystem::directory_iterator(folder.path / name)->path()),
                    Not(HasSubstr("epoch 1")));
    }
}

TEST(TensorBoard, NamesTheCauseOfAnEarlierFailure) {
    const ScratchFolder folder;
    Internal::TensorBoardFileWriter file(folder.path.wstring());
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit noRoom = {0, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &noRoom);
    const bool flushed = file.Flush();
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);

    EXPECT_FALSE(flushed);
    errno = 0;
    ExpectThrows([&] { file.WriteValue(L"loss", 1, 1); }, {"tfevents", "File too large"});
}

TEST(TensorBoard, RecordsPicturesAndRefusesOtherShapes) {
    const ScratchFolder folder;
    Internal::TensorBoardFileWriter file(folder.path.wstring());
    file.WriteImage(L"seen", Array({2, 1, 3, 2}, Numbers(12, 200)), 1);
    ExpectThrows([&] { file.WriteImage(L"odd", Array({1, 1, 2}, {0, 0}), 1); }, {"odd", "[1 x 1 x 2]"});
    EXPECT_TRUE(file.Close());
    EXPECT_THAT(Records(folder.path).at(1), testing::AllOf(HasSubstr("seen/image/1"), HasSubstr("\x89PNG")));
}

}  // namespace
}  // namespace CNTK::test
