// Learns to pronounce English words from a dictionary, and is tested on words that it has not seen.
#include <random>

#include "grapheme_to_phoneme/lexicon.h"
#include "grapheme_to_phoneme/model.h"
#include "support/command.h"
#include "support/training.h"

using namespace CNTK;
using namespace examples;

namespace {

constexpr size_t kHeldOutOneIn = 20, kMinibatchWords = 64;

Symbols Letters(const Word& word) { return word.letters; }

Symbols PhonemesAndEnd(const Word& word) {
    Symbols phonemes = word.phonemes;
    phonemes.push_back(Lexicon::kEnd);
    return phonemes;
}

/// As many empty steps as decoding may take. Abbreviations have more phonemes than letters.
Symbols RoomToSpeak(const Word& word) {
    Symbols steps(word.letters.size() + 10, Value::OneHotSkip);
    return steps;
}

/// Pairs an input with one sequence for each word.
std::pair<Variable, ValuePtr> Feed(const Variable& input, std::span<const Word> words, Symbols (*of)(const Word&)) {
    std::vector<Symbols> sequences;
    std::ranges::transform(words, std::back_inserter(sequences), of);
    return {input, Value::Create<float>(input.Shape(), sequences, DeviceDescriptor::UseDefaultDevice())};
}

void Train(const Pronouncer& model, std::vector<Word> words, size_t epochs) {
    size_t samples = 0;
    for (const Word& word : words) samples += PhonemesAndEnd(word).size();
    const TrainerPtr trainer = ClassifierTrainer(model.scores, model.phonemes, 0.005, epochs, samples);

    for (size_t epoch = 1; epoch <= epochs; ++epoch) {
        std::ranges::shuffle(words, std::mt19937(epoch));
        ForEachMinibatch(words, kMinibatchWords, [&](std::span<const Word> minibatch) {
            trainer->TrainMinibatch(
                {Feed(model.letters, minibatch, Letters), Feed(model.phonemes, minibatch, PhonemesAndEnd)},
                /*sweepEnd=*/false);
        });
        trainer->SummarizeTrainingProgress();
    }
}

std::vector<Symbols> Pronounce(const Pronouncer& model, const std::vector<Word>& words) {
    std::vector<Symbols> guesses;
    ForEachMinibatch(words, kMinibatchWords, [&](std::span<const Word> minibatch) {
        for (const Symbols& steps : Predict<size_t>(model.guesses, {Feed(model.letters, minibatch, Letters),
                                                                    Feed(model.phonemes, minibatch, RoomToSpeak)}))
            guesses.emplace_back(steps.begin(), std::ranges::find(steps, Lexicon::kEnd));
    });
    return guesses;
}

void ShowSome(const std::vector<Word>& words, const std::vector<Symbols>& guesses, const Lexicon& lexicon) {
    const auto names = [&](const Symbols& phonemes) {
        std::string text;
        for (const size_t phoneme : phonemes) text += " " + lexicon.phonemes[phoneme];
        return text;
    };
    for (size_t i = 0; i < std::min<size_t>(words.size(), 8); ++i) {
        const std::string truth = guesses[i] == words[i].phonemes ? "" : ", should be" + names(words[i].phonemes);
        fmt::print("  {}:{}{}\n", words[i].spelling, names(guesses[i]), truth);
    }
}

void ReportErrors(const std::vector<Word>& words, const std::vector<Symbols>& guesses) {
    size_t wrongWords = 0, edits = 0, phonemes = 0;
    for (size_t i = 0; i < words.size(); ++i) {
        wrongWords += guesses[i] == words[i].phonemes ? 0 : 1;
        edits += EditDistance(guesses[i], words[i].phonemes);
        phonemes += words[i].phonemes.size();
    }
    fmt::print("on {} held-out words, word error: {:.2f}%, phoneme error: {:.2f}%\n", words.size(),
               Percent(wrongWords, words.size()), Percent(edits, phonemes));
}

}  // namespace

int main(int argc, char** argv) {
    std::filesystem::path dictionary = "/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict";
    int epochs = 3, limit = 1000000;
    CLI::App app("Trains an attention model to pronounce words, and tests it on held-out ones.");
    app.option_defaults()->always_capture_default();
    app.add_option("--epochs", epochs, "Passes over the training words")->check(kPositive);
    app.add_option("--words", limit, "Use at most this many of the dictionary's words")->check(kPositive);
    app.add_option("--dictionary", dictionary, "A file with a word and its phonemes on each line");

    return Run(app, argc, argv, [&] {
        Lexicon lexicon = ReadLexicon(dictionary);
        std::vector<Word>& words = lexicon.words;
        std::ranges::shuffle(words, std::mt19937(0));
        words.resize(std::min<size_t>(words.size(), limit));
        if (words.size() < kHeldOutOneIn)
            throw std::runtime_error(fmt::format("{} words are needed, to hold one out.", kHeldOutOneIn));
        const auto split = words.begin() + std::ssize(words) / int{kHeldOutOneIn};
        const std::vector<Word> heldOut(words.begin(), split);

        const Pronouncer model = BuildPronouncer(lexicon.letters.size(), lexicon.phonemes.size());
        Train(model, {split, words.end()}, epochs);
        const std::vector<Symbols> guesses = Pronounce(model, heldOut);
        ShowSome(heldOut, guesses, lexicon);
        ReportErrors(heldOut, guesses);
    });
}
