// What a released version stored must open, whole, in every later one. Each folder of files/ is one release's.
#include <fstream>
#include <iterator>

#include "released/runs.h"

namespace CNTK::test {
namespace {

namespace fs = std::filesystem;

class Released : public testing::TestWithParam<std::string> {
protected:
    // Of the releases that had this run.
    static std::vector<fs::path> Folders() {
        std::vector<fs::path> folders;
        for (const fs::directory_entry& release : fs::directory_iterator(CNTK_TESTS_FOLDER "/released/files"))
            if (exists(release.path() / GetParam())) folders.push_back(release.path() / GetParam());
        EXPECT_FALSE(folders.empty());
        return folders;
    }

    void ExpectAsIn(const fs::path& path, const Numbers& actual) const {
        SCOPED_TRACE(path);
        std::ifstream file(path);
        const double lastBitOfHalf = 0x1p-10;
        ExpectNear(actual, {std::istream_iterator<double>(file), {}},
                   m_run.input.GetDataType() == DataType::Float16 ? lastBitOfHalf : 1e-5);
    }

    // With other first weights than the stored run had.
    StoredRun m_run = MakeStoredRun(GetParam(), 1000);
};

TEST_P(Released, ModelGivesTheSameOutput) {
    for (const fs::path& folder : Folders())
        ExpectAsIn(folder / "output.txt", m_run.OutputOf(Function::Load((folder / "model").wstring(), Cpu())));
}

TEST_P(Released, ModelRestoresIntoTodaysLayers) {
    for (const fs::path& folder : Folders()) {
        m_run.model->Restore((folder / "model").wstring());
        ExpectAsIn(folder / "output.txt", m_run.OutputOf(m_run.model));
    }
}

TEST_P(Released, CheckpointResumesAsTheRunWentOn) {
    for (const fs::path& folder : Folders()) {
        m_run.trainer->RestoreFromCheckpoint((folder / "checkpoint").wstring());
        EXPECT_EQ(m_run.trainer->TotalNumberOfUnitsSeen(DataUnit::Minibatch), StoredRun::kSteps);
        m_run.TrainUntil(2 * StoredRun::kSteps);
        ExpectAsIn(folder / "resumed.txt", m_run.State());
    }
}

INSTANTIATE_TEST_SUITE_P(Runs, Released, testing::ValuesIn(StoredRunNames()),
                         [](const auto& run) { return run.param; });

}  // namespace
}  // namespace CNTK::test
