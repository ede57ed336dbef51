// A checkpoint's two files, cut short or mixed up.
#include "train/runs.h"

namespace CNTK::test {
namespace {

class CheckpointPair : public testing::Test {
protected:
    std::wstring Path(const std::string& name) const { return (m_folder.path / name).wstring(); }
    void Write(const std::string& name, const std::string& bytes) const {
        std::ofstream(m_folder.path / name, std::ios::binary) << bytes;
    }
    void Copy(const std::string& from, const std::string& to) const { Write(to, Contents(m_folder.path / from)); }

    void Save(const std::string& name, size_t steps) const {
        const SmallRun run;
        run.TrainUntil(steps);
        run.trainer->SaveCheckpoint(Path(name));
    }

    // As CNTK writes them: without stamps, and with the entries that an old state lacks at the end.
    void SaveLikeCntk(const std::string& name, size_t steps) const {
        Save(name, steps);
        Write(name, Entries(Dictionary::Load(Path(name)),
                            {L"version", L"type", L"uid", L"root", L"inputs", L"primitive_functions"}));
        Write(name + ".ckp", Entries(Dictionary::Load(Path(name + ".ckp")),
                                     {L"Learners", L"ExternalState", L"DistributedState", L"Version"}));
    }

    void ExpectRefused(const std::string& name, const std::vector<std::string>& parts) const {
        ExpectThrows([&] { m_run.trainer->RestoreFromCheckpoint(Path(name)); }, parts);
    }

    ScratchFolder m_folder;
    SmallRun m_run;

private:
    // Protobuf messages that are joined read as one.
    static std::string Entries(const Dictionary& all, const std::vector<std::wstring>& keys) {
        std::string bytes = "\x08\x02";
        for (const std::wstring& key : keys) {
            Dictionary one;
            one[key] = all[key];
            bytes += (std::ostringstream() << one).str().substr(2);
        }
        return bytes;
    }
};

TEST_F(CheckpointPair, FromTwoSavesIsRefused) {
    Save("early", 1);
    Save("late", 2);
    SaveLikeCntk("theirs", 2);
    for (const auto& [graph, state] :
         {std::pair{"late", "early.ckp"}, {"late", "theirs.ckp"}, {"theirs", "late.ckp"}}) {
        Copy(graph, "mixed");
        Copy(state, "mixed.ckp");
        ExpectRefused("mixed", {"mixed.ckp", "not from the same save"});
    }
    EXPECT_EQ(m_run.State(), StateAfter(0));
}

TEST_F(CheckpointPair, IsRefusedAtEveryLengthButTheWhole) {
    Save("ours", 2);
    SaveLikeCntk("theirs", 2);
    for (const std::string name : {"ours", "theirs"}) {
        const std::string state = name + ".ckp", whole = Contents(m_folder.path / state);
        for (size_t length = whole.size(); length-- > 0;) {
            std::filesystem::resize_file(m_folder.path / state, length);
            ExpectRefused(name, {state});
        }
        EXPECT_EQ(m_run.State(), StateAfter(0));
        Write(state, whole);
        const SmallRun resumed;
        resumed.trainer->RestoreFromCheckpoint(Path(name));
        EXPECT_EQ(resumed.State(), StateAfter(2));
    }
}

TEST_F(CheckpointPair, InAnotherFormatIsNamed) {
    Save("run", 0);
    ExpectThrows([&] { Function::Load(Path("run.ckp")); }, {"run.ckp", "without '.ckp'"});
    Write("run.ckp", "version https://git-lfs.github.com/spec/v1\n");
    ExpectRefused("run", {"run.ckp", "Git LFS"});
    Write("weights.pt", "PK\3\4");
    ExpectRefused("weights.pt", {"weights.pt", "PyTorch"});
}

}  // namespace
}  // namespace CNTK::test
