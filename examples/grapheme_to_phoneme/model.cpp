#include "grapheme_to_phoneme/model.h"

#include "cntk/layers.h"

using namespace CNTK;
using namespace CNTK::Layers;

namespace examples {
namespace {

constexpr size_t kEmbedding = 64, kHidden = 192;

/// A spelling and its sound differ in length, so each has a sequence axis of its own.
Variable OneHotSequence(size_t symbols, const std::wstring& name) {
    return InputVariable({symbols}, /*isSparse=*/true, DataType::Float, name, {Axis(name), Axis::DefaultBatchAxis()});
}

}  // namespace

Pronouncer BuildPronouncer(size_t letterCount, size_t phonemeCount) {
    const Variable letters = OneHotSequence(letterCount, L"letters");
    const Variable phonemes = OneHotSequence(phonemeCount, L"phonemes");
    const Variable encoded = Bidirectional(LSTM(kHidden / 2), LSTM(kHidden / 2))(Embedding(kEmbedding)(letters));

    const Layer embed = Embedding(kEmbedding), mix = Dense(kHidden), score = Dense(phonemeCount);
    const Layer decode = Recurrence(LSTM(kHidden), {.initialStates = {Sequence::First(encoded)}});
    const Layer attend = Attention(encoded, encoded, {.scaled = false});
    const auto scoresAfter = [&](const Variable& spoken) {
        const Variable state = decode(PastValue(embed(spoken)));
        return score(Tanh(mix(Splice({state, attend(state)}, Axis(0)))));
    };

    // Greedy decoding is one more loop: the decoder hears its own best guesses, for as long as `phonemes` lasts.
    const Variable guessToCome = PlaceholderVariable({phonemeCount}, phonemes.DynamicAxes());
    const FunctionPtr guesses = Hardmax(scoresAfter(ReconcileDynamicAxes(guessToCome, phonemes)));
    return {letters, phonemes, scoresAfter(phonemes), guesses->ReplacePlaceholders({{guessToCome, guesses}})};
}

}  // namespace examples
