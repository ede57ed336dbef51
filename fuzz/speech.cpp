// The speech formats. An input's first byte chooses one file of a sound corpus, and the rest replaces it.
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

/// The ways to read the file, each to follow the features.
std::vector<Deserializer> ReadersOf(const std::string& file, const Paths& paths) {
    if (file.starts_with("features")) return {Features(paths, L"speaker", 6, 0, /*broadcast=*/true)};
    if (file.starts_with("lattices")) return {LatticeDeserializer(L"lattice", paths.at("lattices.index"))};
    if (file == "labels.bin") return {HTKMLFBinaryDeserializer(L"label", {paths.at(file)}, 3)};
    return {HTKMLFDeserializer(L"label", paths.at("states.list"), 3, {paths.at("labels.mlf")}),
            HTKMLFDeserializer(L"label", L"", 3, {paths.at("labels.mlf")}, /*phoneBoundaries=*/true)};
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
    for (const Deserializer& reader : ReadersOf(replaced.name, kPaths)) {
        std::vector<Deserializer> files = {Features(kPaths, L"features", 2, 2, /*broadcast=*/false), reader};
        for (Deserializer& file : files) file[L"maxErrors"] = choice / kSound.size();
        Attempt([&] { ExerciseData(files); });
        Attempt([&] { ExerciseFrames(files); });
    }
    ScratchFile(replaced.name, replaced.bytes);
}

}  // namespace CNTK::fuzz
