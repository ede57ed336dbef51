// The speech formats. An input replaces one file of a sound corpus. Its first byte chooses which, and how to read it.
#include <bitset>
#include <map>

#include "support/exercise.h"
#include "support/harness.h"
#include "support/speech_files.h"

namespace CNTK::fuzz {
namespace {

using Paths = std::map<std::string, std::wstring>;

Deserializer Features(const Paths& paths, const std::wstring& stream, size_t dimension, size_t left, bool broadcast) {
    return HTKFeatureDeserializer({{stream, paths.at("features.scp"), dimension, left, 0, broadcast}});
}

/// What follows the features, to read the file.
Deserializer ReaderOf(const std::string& file, const Paths& paths, bool hasStateList) {
    if (file.starts_with("features")) return Features(paths, L"speaker", 6, 0, /*broadcast=*/true);
    if (file.starts_with("lattices")) return LatticeDeserializer(L"lattice", paths.at("lattices.index"));
    if (file == "labels.bin") return HTKMLFBinaryDeserializer(L"label", {paths.at(file)}, 3);
    return HTKMLFDeserializer(L"label", hasStateList ? paths.at("states.list") : L"", 3, {paths.at("labels.mlf")},
                              /*phoneBoundaries=*/!hasStateList);
}

}  // namespace

void TestOne(const std::string& bytes) {
    static const std::vector<SpeechFile> kSound = SoundSpeechFiles();
    static const Paths kPaths = [] {
        Paths paths;
        for (const SpeechFile& file : kSound) paths[file.name] = ScratchFile(file.name, file.bytes);
        return paths;
    }();
    if (bytes.empty()) return;
    const auto choice = static_cast<unsigned char>(bytes.front());
    const SpeechFile& replaced = kSound[choice % kSound.size()];
    ScratchFile(replaced.name, bytes.substr(1));
    const std::bitset<3> flags(choice / kSound.size());
    const bool inFrames = flags[0], isTolerant = flags[1], hasStateList = !flags[2];
    std::vector files = {Features(kPaths, L"features", 2, 2, /*broadcast=*/false),
                         ReaderOf(replaced.name, kPaths, hasStateList)};
    for (Deserializer& file : files) file[L"maxErrors"] = isTolerant ? 1000 : 0;
    Attempt([&] { inFrames ? ExerciseFrames(files) : ExerciseData(files); });
    ScratchFile(replaced.name, replaced.bytes);
}

}  // namespace CNTK::fuzz
