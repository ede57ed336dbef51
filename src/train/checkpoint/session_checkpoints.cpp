// A name cannot tell the third checkpoint of `run` from the plain one of `run2`, nor which of `run` and `run57` came
// last. So each checkpoint notes what was added to its session's path, and when it was saved. CNTK's note neither.
#include "train/checkpoint/session_checkpoints.h"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "serialize/model/records.h"
#include "train/checkpoint/checkpoint_files.h"
#include "train/checkpoint/uids.h"

namespace CNTK::train {

using namespace detail;

namespace {

namespace fs = std::filesystem;

constexpr const wchar_t* kSourceState = L"TrainingMinibatchSource";
constexpr const wchar_t* kSuffix = L"TrainingSessionSuffix";
constexpr const wchar_t* kSaveTime = L"TrainingSessionTime";

// The count in a learner's checkpoint. A user's learner may have none.
size_t StoredSamples(const Dictionary& learner) {
    if (learner.Contains(L"base")) return StoredSamples(Record(learner).Get<Dictionary>(L"base"));
    for (const wchar_t* entry : {L"totalNumberOfSamplesSeen", L"sample_count"})
        if (learner.Contains(entry)) return Record(learner).Get<size_t>(entry);
    return 0;
}

struct Saved {
    std::wstring path;
    bool isOfSession = false;
    std::optional<std::wstring> suffix;
    size_t time = 0, samples = 0;

    bool IsLaterThan(const Saved& other) const {
        return suffix && other.suffix ? time > other.time : samples > other.samples;
    }
};

Saved Inspect(const std::wstring& path) {
    const Dictionary state = ReadCheckpointState(path);
    const auto read = [&] {
        const Record external = Record(state).Inner(kExternalState);
        Saved saved = {.path = path, .isOfSession = external.Has(kSourceState)};
        if (external.Has(kSuffix)) {
            saved.suffix = external.Get<std::wstring>(kSuffix);
            saved.time = external.Get<size_t>(kSaveTime);
        }
        for (const DictionaryValue& learner : Record(state).Get<std::vector<DictionaryValue>>(kLearners))
            saved.samples = std::max(saved.samples, StoredSamples(learner.Value<Dictionary>()));
        return saved;
    };
    return WithContext(read, [&] { return fmt::format("Cannot restore '{}.ckp'", Utf8(path)); });
}

// For a file that need not be the session's own, so that its damage is no concern.
std::optional<Saved> TryToInspect(const std::wstring& path) {
    try {
        return HasCheckpoint(path) ? std::optional(Inspect(path)) : std::nullopt;
    } catch (const std::exception& error) {
        if (!IsLibraryError(error)) throw;
        return std::nullopt;
    }
}

struct Numbered {
    std::wstring number;
    fs::file_time_type written;
};

std::vector<Numbered> NumberedFiles(const std::wstring& path) {
    const fs::path plain = fs::absolute(Utf8(path));
    if (!fs::exists(plain.parent_path())) return {};
    std::vector<Numbered> files;
    const std::string stem = plain.filename();
    for (const fs::directory_entry& entry : fs::directory_iterator(plain.parent_path())) {
        const std::string name = entry.path().filename();
        if (name == stem || !name.starts_with(stem) || !entry.is_regular_file()) continue;
        if (name.find_first_not_of("0123456789", stem.size()) == std::string::npos)
            files.push_back({Wide(name.substr(stem.size())), entry.last_write_time()});
    }
    return files;
}

// One that notes no suffix can be the session's only if the session numbers its checkpoints.
std::optional<Saved> FirstOwn(const std::vector<Numbered>& files, const CheckpointConfig& config) {
    for (const Numbered& file : files) {
        const std::wstring path = config.path + file.number;
        std::optional<Saved> saved = config.keepAll && HasCheckpoint(path) ? Inspect(path) : TryToInspect(path);
        if (saved && (saved->suffix ? saved->suffix == file.number : config.keepAll && saved->isOfSession))
            return saved;
    }
    return std::nullopt;
}

// Leading zeros lead round the checkpoints of other sessions.
std::wstring FreeSuffix(const std::wstring& path, size_t number) {
    for (std::wstring suffix = std::to_wstring(number);; suffix.insert(0, L"0"))
        if (const auto there = TryToInspect(path + suffix); !there || there->suffix.value_or(suffix) == suffix)
            return suffix;
}

}  // namespace

void SaveSession(Trainer& trainer, const MinibatchSource& source, const std::wstring& path,
                 std::optional<size_t> number) {
    const std::wstring suffix = number ? FreeSuffix(path, *number) : L"";
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    Dictionary external;
    external.Add(kSourceState, source.GetCheckpointState(), kSuffix, suffix, kSaveTime,
                 static_cast<size_t>(now.count()));
    trainer.SaveCheckpoint(path + suffix, std::move(external));
}

void RestoreSession(Trainer& trainer, MinibatchSource& source, const std::wstring& path) {
    const auto context = [&] { return fmt::format("Cannot restore the source's position from '{}.ckp'", Utf8(path)); };
    const Dictionary external = trainer.RestoreFromCheckpoint(path);
    const Dictionary position = WithContext([&] { return Record(external).Get<Dictionary>(kSourceState); }, context);
    try {
        source.RestoreFromCheckpoint(position);
    } catch (const std::exception& error) {
        // The library's sources name the call. Other errors may be from the user's source or deserializer.
        if (!std::string_view(error.what()).starts_with("RestoreFromCheckpoint: ")) throw;
        RethrowWithContext(context());
    }
}

// Reading every kept checkpoint would take long, so there are three candidates: the plain one, the one with the highest
// number and, in case the run was started afresh, the one that was written last.
std::optional<std::wstring> LatestCheckpoint(const CheckpointConfig& config) {
    std::vector<Numbered> files = NumberedFiles(config.path);
    std::ranges::sort(files, std::greater(), [](const Numbered& file) { return CreationOrder(file.number); });
    const bool hasPlain = HasCheckpoint(config.path);
    std::optional<Saved> latest = FirstOwn(files, config);
    if (!latest) return hasPlain ? std::optional(config.path) : std::nullopt;

    std::ranges::sort(files, std::greater(),
                      [](const Numbered& file) { return std::pair(file.written, CreationOrder(file.number)); });
    if (const auto newest = FirstOwn(files, config); newest && newest->IsLaterThan(*latest)) latest = newest;
    return hasPlain && !latest->IsLaterThan(Inspect(config.path)) ? config.path : latest->path;
}

}  // namespace CNTK::train
