// Two files cannot be replaced in one step. So the new state first waits beside the old, as PATH.ckp.next; replacing
// the graph is the step that decides; and then the state moves into place. After a crash, a stamp in both new files
// tells whether a waiting state is the graph's.
#include "train/checkpoint/checkpoint_files.h"

#include <filesystem>
#include <random>

#include "core/error.h"
#include "serialize/files.h"

namespace CNTK::train {

using namespace detail;

namespace {

namespace fs = std::filesystem;

constexpr const wchar_t* kStamp = L"checkpointStamp";

class Files {
public:
    explicit Files(const std::wstring& path)
        : graph(Checked(path)), state(fs::weakly_canonical(Utf8(path + L".ckp"))) {}

    bool IsStateWaiting() const {
        if (!fs::exists(waiting) || !fs::exists(Utf8(graph))) return false;
        const Dictionary saved = Dictionary::Load(graph);
        return saved.Contains(kStamp) && saved[kStamp] == Dictionary::Load(Wide(waiting))[kStamp];
    }

    void MoveStateIntoPlace() const {
        if (fs::exists(state)) fs::permissions(waiting, fs::status(state).permissions());
        fs::rename(waiting, state);
    }

    const std::wstring graph;
    const std::string state, waiting = state + ".next";

private:
    static std::wstring Checked(const std::wstring& path) {
        if (path.empty()) Reject("A checkpoint's path is empty.");
        return path;
    }
};

}  // namespace

void WriteCheckpoint(const std::wstring& path, Dictionary graph, Dictionary state) {
    const Files files(path);
    if (fs::exists(files.state) && !fs::is_regular_file(files.state))
        Fail("Cannot save '{}': it is not an ordinary file.", files.state);
    if (files.IsStateWaiting()) files.MoveStateIntoPlace();

    std::random_device random;
    graph[kStamp] = state[kStamp] = std::uniform_int_distribution<size_t>()(random);
    StagedFile newGraph(path, [&](std::ostream& file) { file << graph; });
    state.Save(Wide(files.waiting));
    newGraph.Commit();
    files.MoveStateIntoPlace();
}

Dictionary ReadCheckpointState(const std::wstring& path) {
    const Files files(path);
    return Dictionary::Load(files.IsStateWaiting() ? Wide(files.waiting) : path + L".ckp");
}

bool HasCheckpoint(const std::wstring& path) {
    const Files files(path);
    return fs::is_regular_file(Utf8(path)) && (fs::exists(files.state) || files.IsStateWaiting());
}

}  // namespace CNTK::train
