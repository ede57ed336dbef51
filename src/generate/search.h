// The ways to choose tokens.
#pragma once

#include <span>

#include "generate/streams.h"

namespace CNTK::generate {

/// The scores of the next tokens of some streams.
class Scores {
public:
    /// Throws if a stream has a NaN, or no finite best score.
    explicit Scores(const NDArrayView& scores);

    std::span<double> Of(size_t stream) { return std::span(m_numbers).subspan(stream * m_tokens, m_tokens); }

private:
    std::vector<double> m_numbers;
    size_t m_tokens;
};

/// The places of the `count` largest, largest first. Of equals, the first leads.
std::vector<size_t> Largest(std::span<const double> numbers, size_t count);

/// Both go on from the scores after the prompts, which the streams hold.
std::vector<Generator::Tokens> Sample(Generator::Streams& streams, const NDArrayView& first,
                                      const GenerationOptions& options);
std::vector<Generator::Tokens> SearchBeams(Generator::Streams& streams, const NDArrayView& first,
                                           const GenerationOptions& options);

}  // namespace CNTK::generate
