// Trains a recurrent network to tag each word of a sentence, such as "boston" as the city to fly from.
// The sentences come from files in the CNTK text format; docs/data.md describes it.
#include <filesystem>

#include "cntk/layers.h"
#include "support/command.h"
#include "support/training.h"

using namespace CNTK;
using namespace CNTK::Layers;
using namespace examples;

namespace {

constexpr size_t kEmbedding = 150, kHidden = 300, kMinibatchWords = 70;
constexpr double kLearningRate = 0.005, kDropoutRate = 0.3;
constexpr BatchNormOptions kNorm = {.timeConstant = 2000};

struct Options {
    std::filesystem::path training, test;
    int words = 943, slots = 129, epochs = 8, epochSize = 36000;
    bool bidirectional = false;
};

struct Tagger {
    Variable words, slots;
    FunctionPtr scores;
};

Tagger BuildTagger(const Options& options) {
    const size_t wordCount = options.words, slotCount = options.slots;
    const Variable words = InputVariable({wordCount}, /*isSparse=*/true, DataType::Float, L"words");
    const Variable slots = InputVariable({slotCount}, /*isSparse=*/true, DataType::Float, L"slots");

    const Layer drop = Dropout(kDropoutRate);
    const Layer context = options.bidirectional
                              ? Sequential({BatchNorm(kNorm), drop, Bidirectional(LSTM(kHidden / 2), LSTM(kHidden / 2)),
                                            BatchNorm(kNorm)})
                              : Sequential({drop, Recurrence(LSTM(kHidden))});
    return {words, slots, Sequential({Embedding(kEmbedding), context, drop, Dense(slotCount)})(words)};
}

/// The files call the words S0 and the slots S2.
std::vector<StreamConfiguration> Streams(const Tagger& tagger) {
    return {{L"words", tagger.words.Shape()[0], /*isSparse=*/true, L"S0"},
            {L"slots", tagger.slots.Shape()[0], /*isSparse=*/true, L"S2"}};
}

/// Whole sentences of at most `size` words in all, for the tagger's two inputs. Empty at the end of the data.
std::unordered_map<Variable, MinibatchData> NextSentences(MinibatchSource& source, size_t size, const Tagger& tagger) {
    const auto& minibatch = source.GetNextMinibatch(size);
    if (minibatch.empty()) return {};
    return {{tagger.words, minibatch.at(source.StreamInfo(L"words"))},
            {tagger.slots, minibatch.at(source.StreamInfo(L"slots"))}};
}

void Train(const Tagger& tagger, MinibatchSource& source, const Options& options) {
    const size_t epochs = options.epochs, epochSize = options.epochSize;
    const TrainerPtr trainer = ClassifierTrainer(tagger.scores, tagger.slots, kLearningRate, epochs, epochSize);

    for (size_t epoch = 1; epoch <= epochs; ++epoch) {
        for (size_t words = 0; words < epochSize; words += trainer->PreviousMinibatchSampleCount())
            trainer->TrainMinibatch(NextSentences(source, kMinibatchWords, tagger));
        trainer->SummarizeTrainingProgress();
    }
}

void TestTagger(const Tagger& tagger, MinibatchSource& source) {
    const EvaluatorPtr evaluator = CreateEvaluator(ClassificationError(tagger.scores, tagger.slots));
    size_t words = 0, wrong = 0;
    while (true) {
        const auto sentences = NextSentences(source, 1000, tagger);
        if (sentences.empty()) break;
        const size_t count = sentences.at(tagger.slots).numberOfSamples;
        words += count;
        wrong += std::lround(evaluator->TestMinibatch(sentences) * static_cast<double>(count));
    }
    fmt::print("{} of {} words are tagged wrongly\n", wrong, words);
    fmt::print("test error: {:.2f}%\n", Percent(wrong, words));
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    CLI::App app("Trains an LSTM to tag words, and tests it. The defaults suit the ATIS corpus.");
    app.add_option("training", options.training, "A CTF file of one-hot words (S0) and slots (S2)")->required();
    app.add_option("test", options.test, "Another such file")->required();
    app.add_flag("--bidirectional", options.bidirectional, "Read in both directions, with batch normalization");
    app.option_defaults()->always_capture_default();
    app.add_option("--words", options.words, "The number of different words")->check(kPositive);
    app.add_option("--slots", options.slots, "The number of different slots")->check(kPositive);
    app.add_option("--epochs", options.epochs, "The number of epochs")->check(kPositive);
    app.add_option("--epoch-size", options.epochSize, "The number of words in an epoch")->check(kPositive);

    return Run(app, argc, argv, [&] {
        const Tagger tagger = BuildTagger(options);
        const MinibatchSourcePtr training = TextFormatMinibatchSource(Wide(options.training), Streams(tagger));
        const MinibatchSourcePtr test = TextFormatMinibatchSource(Wide(options.test), Streams(tagger),
                                                                  MinibatchSource::FullDataSweep, /*randomize=*/false);
        Train(tagger, *training, options);
        TestTagger(tagger, *test);
    });
}
