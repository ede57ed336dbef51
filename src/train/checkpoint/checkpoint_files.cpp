// Two files cannot be replaced in one step. So the new state first waits beside the old, as PATH.ckp.next; replacing
// the graph is the step that decides; and then the state moves into place. After a crash, a stamp in both new files
// tells whether a waiting state is the graph's. It also shows up files that were mixed by hand.
#include "train/checkpoint/checkpoint_files.h"

#include <filesystem>
#include <random>

#include "core/error.h"
#include "serialize/files.h"
#include "serialize/legacy/network.h"
#include "serialize/model/records.h"

namespace CNTK::train {

using namespace detail;

namespace {

namespace fs = std::filesystem;

// Keys are written in order, so this one ends the state's file. CNTK's files have none.
constexpr const wchar_t* kStamp = L"checkpointStamp";

DictionaryValue StampOf(const Dictionary& saved) { return saved.Contains(kStamp) ? saved[kStamp] : DictionaryValue(); }

// Empty for a version 1 model.
Dictionary GraphEntries(const std::wstring& path) {
    bool isLegacy = false;
    ReadFile(path, [&](std::istream& file) { isLegacy = legacy::BeginsNetwork(file); });
    return isLegacy ? Dictionary() : Dictionary::Load(path);
}

class Files {
public:
    explicit Files(const std::wstring& path)
        : graph(Checked(path)), state(fs::weakly_canonical(Utf8(path + L".ckp"))) {}

    bool IsStateWaiting() const {
        if (!fs::exists(waiting) || !fs::exists(Utf8(graph))) return false;
        const DictionaryValue stamp = StampOf(GraphEntries(graph));
        return stamp.HasValue() && stamp == StampOf(Dictionary::Load(Wide(waiting)));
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
    // A file in another format has no state beside it, and that is the lesser fault.
    if (!fs::exists(files.state) && fs::is_regular_file(Utf8(path))) GraphEntries(path);
    return Dictionary::Load(files.IsStateWaiting() ? Wide(files.waiting) : path + L".ckp");
}

// A file that is cut between two entries still decodes, so what it lacks is the only sign.
void RequireWholePair(const std::wstring& path, const Dictionary& state) {
    const Dictionary graph = GraphEntries(path);
    if (StampOf(state) != StampOf(graph))
        Fail("it {}is not from the same save as '{}'.", state.Contains(kStamp) ? "" : "is cut short, or ", Utf8(path));
    if (state.Contains(kStamp)) return;

    // The state has had these two since graphs have had version 3.
    const bool isVersioned = graph.GetOrElse(key::kVersion, size_t{0}) >= 3;
    for (const wchar_t* entry : {kVersion, kWorkers})
        if (isVersioned && !state.Contains(entry)) Fail("it is cut short: the entry '{}' is missing.", Utf8(entry));
}

bool HasCheckpoint(const std::wstring& path) {
    const Files files(path);
    return fs::is_regular_file(Utf8(path)) && (fs::exists(files.state) || files.IsStateWaiting());
}

}  // namespace CNTK::train
