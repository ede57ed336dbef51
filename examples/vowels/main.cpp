// Trains an acoustic model to name the vowel in each frame of speech, from a window of frames around it.
// It makes up its own corpus, in the files that HTK would write; docs/speech.md describes them.
#include "cntk/layers.h"
#include "support/command.h"
#include "support/training.h"
#include "vowels/corpus.h"

using namespace CNTK;
using namespace CNTK::Layers;
using namespace examples;

namespace {

constexpr size_t kTrainingUtterances = 500, kTestUtterances = 100;
constexpr size_t kHidden = 128, kMinibatchFrames = 256;
constexpr double kLearningRate = 0.003;

struct Options {
    std::filesystem::path folder = "vowel-corpus";
    int context = 5, epochs = 3;
};

struct Model {
    Variable window, vowel;
    FunctionPtr scores;
};

Model BuildModel(size_t context) {
    const Variable window = InputVariable({kBands * (2 * context + 1)}, DataType::Float, L"window");
    const Variable vowel = InputVariable({kVowels}, /*isSparse=*/true, DataType::Float, L"vowel");
    return {window, vowel, Sequential({Dense(kHidden), ReLU, Dense(kHidden), ReLU, Dense(kVowels)})(window)};
}

/// In frame mode, each frame comes by itself with its window, and is shuffled among those of all utterances.
MinibatchSourcePtr OpenFrames(const Options& options, const std::string& name, size_t sweeps) {
    const auto path = [&](const std::string& file) { return Wide(options.folder / file); };
    const size_t context = options.context;
    MinibatchSourceConfig config(
        {HTKFeatureDeserializer({{L"window", path(name + ".scp"), kBands, context, context, /*broadcast=*/false}}),
         HTKMLFDeserializer(L"vowel", path("states.list"), kVowels, {path(name + ".mlf")})});
    config.isFrameModeEnabled = true;
    config.maxSweeps = sweeps;
    return CreateCompositeMinibatchSource(config);
}

/// Empty at the end of the data.
std::unordered_map<Variable, MinibatchData> NextFrames(MinibatchSource& source, const Model& model) {
    const auto& minibatch = source.GetNextMinibatch(kMinibatchFrames);
    if (minibatch.empty()) return {};
    return {{model.window, minibatch.at(source.StreamInfo(L"window"))},
            {model.vowel, minibatch.at(source.StreamInfo(L"vowel"))}};
}

void Train(const Model& model, MinibatchSource& source, size_t epochs, size_t epochFrames) {
    const TrainerPtr trainer = ClassifierTrainer(model.scores, model.vowel, kLearningRate, epochs, epochFrames);
    for (auto frames = NextFrames(source, model); !frames.empty(); frames = NextFrames(source, model)) {
        trainer->TrainMinibatch(frames);
        if (frames.at(model.vowel).sweepEnd) trainer->SummarizeTrainingProgress();
    }
}

void TestModel(const Model& model, MinibatchSource& source) {
    const EvaluatorPtr evaluator = CreateEvaluator(ClassificationError(model.scores, model.vowel));
    size_t total = 0, wrong = 0;
    for (auto frames = NextFrames(source, model); !frames.empty(); frames = NextFrames(source, model)) {
        const size_t count = frames.at(model.vowel).numberOfSamples;
        total += count;
        wrong += std::lround(evaluator->TestMinibatch(frames) * static_cast<double>(count));
    }
    fmt::print("{} of {} frames are named wrongly\n", wrong, total);
    fmt::print("test error: {:.2f}%\n", Percent(wrong, total));
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    CLI::App app(
        "Writes a corpus of synthetic vowels in HTK's formats, trains a frame classifier on it, and tests it.");
    app.option_defaults()->always_capture_default();
    app.add_option("--folder", options.folder, "Where to write the corpus");
    app.add_option("--context", options.context, "The frames on each side of a window")->check(CLI::Range(0, 100));
    app.add_option("--epochs", options.epochs, "The number of epochs")->check(kPositive);

    return Run(app, argc, argv, [&] {
        std::filesystem::create_directories(options.folder);
        WriteStateList(options.folder / "states.list");
        const size_t frames = WriteUtterances(options.folder, "train", kTrainingUtterances, /*seed=*/1);
        WriteUtterances(options.folder, "test", kTestUtterances, /*seed=*/2);

        const Model model = BuildModel(options.context);
        Train(model, *OpenFrames(options, "train", options.epochs), options.epochs, frames);
        TestModel(model, *OpenFrames(options, "test", 1));
    });
}
