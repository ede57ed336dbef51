#include "grapheme_to_phoneme/model.h"

#include "support/layers.h"

using namespace CNTK;

namespace examples {
namespace {

constexpr size_t kEmbedding = 64, kHidden = 192;

/// A spelling and its sound differ in length, so each has a sequence axis of its own.
Variable OneHotSequence(size_t symbols, const std::wstring& name) {
    return InputVariable({symbols}, /*isSparse=*/true, DataType::Float, name, {Axis(name), Axis::DefaultBatchAxis()});
}

/// Gives each step of `steps` a mean of all of `memory`'s steps, weighted by how well they match that step's query.
Layer Attention(const Variable& memory, const Variable& steps) {
    // Unpacking turns the sequence axis into a static one, padded to the longest sequence; a mask tells the padding.
    const std::vector<Variable> unpacked = Sequence::Unpack(memory, 0, /*suppressMask=*/false)->Outputs();
    const Variable keys = Sequence::BroadcastAs(unpacked[0], steps);
    const Variable isReal = Reshape(Sequence::BroadcastAs(unpacked[1], steps), {1}, Axis(0), Axis(0));
    return [=](const Variable& query) {
        const Variable matches = ReduceSum(ElementTimes(keys, query), Axis(0));
        const Variable weights = Softmax(ElementSelect(isReal, matches, Constant::Scalar(-1e30F)), Axis(1));
        return Reshape(ReduceSum(ElementTimes(keys, weights), Axis(1)), query.Shape());
    };
}

}  // namespace

Pronouncer BuildPronouncer(size_t letterCount, size_t phonemeCount) {
    const Variable letters = OneHotSequence(letterCount, L"letters");
    const Variable phonemes = OneHotSequence(phonemeCount, L"phonemes");
    const Variable encoded = BidirectionalLstm(kEmbedding, kHidden)(Embedding(letterCount, kEmbedding)(letters));
    const Variable summary = Sequence::First(encoded);

    const Lstm decoder(kEmbedding, kHidden);
    const Layer embed = Embedding(phonemeCount, kEmbedding), attend = Attention(encoded, phonemes);
    const Layer mix = Dense({2 * kHidden}, kHidden), score = Dense({kHidden}, phonemeCount);
    const auto scoresAfter = [&](const Variable& spoken) {
        const Variable state = decoder(PastValue(embed(spoken)), summary);
        return score(Tanh(mix(Splice({state, attend(state)}, Axis(0)))));
    };

    // Greedy decoding is one more loop: the decoder hears its own best guesses.
    const Variable guessToCome = PlaceholderVariable({phonemeCount}, phonemes.DynamicAxes());
    const FunctionPtr guesses = Hardmax(scoresAfter(guessToCome));
    return {letters, phonemes, scoresAfter(phonemes), guesses->ReplacePlaceholders({{guessToCome, guesses}})};
}

}  // namespace examples
