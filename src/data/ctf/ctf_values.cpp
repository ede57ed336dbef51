#include "data/ctf/ctf_values.h"

#include <array>
#include <charconv>

#include "core/text.h"

namespace CNTK::data {
namespace {

/// These, and whole numbers of as many digits, are exact as doubles. So their quotient is rounded correctly.
constexpr std::array kPowersOfTen = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/// For a number without a sign. Returns where it ends, or null if it is not one.
const char* ParseAnyNumber(const char* next, double& number) {
    const std::string_view word = Skip<IsInWord>(next);
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    return error == std::errc() && end == word.end() ? end : nullptr;
}

/// Returns where the number ends, or null if the word at `next` is not one. The format has no "inf", ".5" or "5.e3".
/// Short decimals are the bulk of most files, and the library would take twice as long over them.
[[gnu::always_inline]] inline const char* ParseNumber(const char* next, float& number) {
    const bool isNegative = *next == '-';
    next += isNegative | (*next == '+');
    std::uint64_t digits = 0;
    const std::string_view whole = TakeDigits(next, digits);
    const bool hasPoint = *next == '.';
    const size_t decimals = hasPoint ? TakeDigits(++next, digits).size() : 0;
    if (whole.empty() || (hasPoint && decimals == 0 && IsInWord(*next))) return nullptr;

    // Through double, so that a number beyond a float's range becomes zero or infinity, as in CNTK.
    auto magnitude = static_cast<double>(static_cast<std::int64_t>(digits));
    if (IsInWord(*next) || whole.size() + decimals >= kPowersOfTen.size())
        next = ParseAnyNumber(whole.data(), magnitude);
    else if (hasPoint)
        magnitude /= kPowersOfTen[decimals];
    // Signs are too random for a branch.
    number = static_cast<float>(magnitude) * static_cast<float>(1 - 2 * int{isNegative});
    return next;
}

std::string DescribeBadIndex(const char* next, size_t dimension) {
    const std::string entry = QuoteWord(next);
    const std::string_view index = Skip<IsDigit>(next);
    if (index.empty() || index.size() > kSafeDigits || *next != ':') return entry + " is not of the form index:value";
    return fmt::format("the index {} is not below its dimension, {}", index, dimension);
}

template <bool IsSparse>
std::optional<std::string> ParseEntries(const char*& next, const char* end, size_t dimension, Column& column) {
    const size_t mostWords = (end - next) / 2 + 1, room = IsSparse ? mostWords : std::min(mostWords, dimension);
    float* const values = column.RoomForValues<float>(room);
    SparseIndexType* const rows = IsSparse ? column.RoomForRows(room) : nullptr;
    const char* word = next;
    size_t count = 0;
    for (Skip<IsSeparator>(word); IsInWord(*word); Skip<IsSeparator>(word)) {
        if (IsSparse) {
            std::uint64_t index = 0;
            const std::string_view digits = TakeDigits(word, index);
            if (digits.empty() || digits.size() > kSafeDigits || *word++ != ':' || index >= dimension)
                return DescribeBadIndex(digits.data(), dimension);
            rows[count] = static_cast<SparseIndexType>(index);
        } else if (count == room) {
            return fmt::format("there are more values than its dimension, {}", dimension);
        }
        const char* const after = ParseNumber(word, values[count++]);
        if (!after) return QuoteWord(word) + " is not a number that the format allows";
        word = after;
    }
    column.KeepSample(count, IsSparse);
    next = word;
    return std::nullopt;
}

}  // namespace

std::optional<std::string> ParseSample(const char*& next, const char* end, const CtfStream& stream, Column& column) {
    return stream.isSparse ? ParseEntries<true>(next, end, stream.dimension, column)
                           : ParseEntries<false>(next, end, stream.dimension, column);
}

}  // namespace CNTK::data
