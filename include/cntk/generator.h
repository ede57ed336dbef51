// Generation, a token at a time, from the graph that was trained.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cntk/function.h"

namespace CNTK {

struct GenerationOptions {
    size_t maxTokens = 20;               ///< How many a stream may gain.
    std::vector<size_t> endTokens = {};  ///< A stream ends with the first of these that it gains.

    double temperature = 0;  ///< Unless it is zero, tokens are drawn from the softmax of the scores over this.
    size_t topK = 0;         ///< Unless it is zero, only from so many of the likeliest.
    double topP = 1;         ///< And of those, only from the fewest likeliest that have this share of the probability.
    unsigned long seed = SentinelValueForAutoSelectRandomSeed;

    size_t beams = 1;  ///< With more, it searches for the likeliest continuation, and draws nothing.
    double lengthPenalty =
        1;  ///< Beams that have ended compete by their log probability over their length to this power.

    /// Is told of each token as it is chosen, unless there are beams. False ends that stream.
    std::function<bool(size_t stream, size_t token)> onToken = nullptr;
};

/// Runs a model that scores the next token at each step of a sequence of tokens, which are ids or one-hot. Each call
/// computes only the new steps: causal attention keeps its keys and values, and a recurrence its state.
///
/// It shares the model's parameters, and keeps its compiled programs, so make it once. It serves one call at a time;
/// give each thread its own. A model that looks at later steps throws.
class CNTK_API Generator {
public:
    using Tokens = std::vector<size_t>;
    /// The model's other arguments, such as an encoder's output, with a sequence or a sample for each stream.
    using Context = std::unordered_map<Variable, ValuePtr>;

    explicit Generator(const FunctionPtr& model, const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    Generator(const Generator&) = delete;
    Generator& operator=(const Generator&) = delete;
    ~Generator();

    /// The tokens that follow each prompt.
    std::vector<Tokens> Generate(const std::vector<Tokens>& prompts, const GenerationOptions& options = {},
                                 const Context& context = {});

    // For a search of your own. If the model throws, the streams are gone.

    /// Begins a stream for each prompt, and returns the scores for their next tokens, as [tokens x streams].
    NDArrayViewPtr Start(const std::vector<Tokens>& prompts, const Context& context = {});
    /// Appends one or more tokens to each stream, and returns the same.
    NDArrayViewPtr Append(const std::vector<Tokens>& tokens);
    /// Goes on with only these streams, in this order. One that is listed twice is copied.
    void Select(const std::vector<size_t>& streams);

    /// For the library's own use.
    class Streams;

private:
    std::unique_ptr<Streams> m_streams;
};

}  // namespace CNTK
