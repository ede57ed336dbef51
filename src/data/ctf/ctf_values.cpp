#include "data/ctf/ctf_values.h"

#include "core/text.h"
#include "data/io/numbers.h"

namespace CNTK::data {
namespace {

bool IsInIndex(char c) { return IsInWord(c) && c != ':'; }

/// Passes a spreadsheet's separator too, but not two between values, since a value may be missing there.
void SkipToValue(const char*& next) {
    Skip<IsSeparator>(next);
    if (!IsCellSeparator(*next)) [[likely]]
        return;
    const char* after = next;
    Skip<IsPadding>(after);
    if (!IsInWord(*after))
        next = after;
    else if (IsBetweenCells(next))
        Skip<IsSeparator>(++next);
}

std::string DescribeBadValue(const char* next) {
    const std::string_view word = Skip<IsInWord>(next);
    return fmt::format("{} is not a finite number{}", Quote(word),
                       word.find_first_of(",;") == std::string_view::npos
                           ? ""
                           : ". Write decimals with a point, and put blanks between values");
}

std::string DescribeBadIndex(const char* next, size_t dimension) {
    const std::string entry = QuoteWord(next);
    const std::optional<std::uint64_t> index = ParseWholeNumber(Skip<IsInIndex>(next));
    if (!index || *next != ':') return entry + " is not of the form index:value, with a whole index";
    return fmt::format("the index {} is not below its dimension, {}", *index, dimension);
}

/// Flattened, since a call for each number would take a good part of the time.
template <bool IsSparse>
[[gnu::flatten]] std::optional<std::string> ParseEntries(const char*& next, const char* end, size_t dimension,
                                                         Column& column) {
    const size_t mostWords = (end - next) / 2 + 1, room = IsSparse ? mostWords : std::min(mostWords, dimension);
    float* const values = column.RoomForValues<float>(room);
    SparseIndexType* const rows = IsSparse ? column.RoomForRows(room) : nullptr;
    const char* word = next;
    size_t count = 0;
    for (SkipToValue(word); IsInWord(*word); SkipToValue(word)) {
        if (IsSparse) {
            const std::string_view digits = Skip<IsInIndex>(word);
            const std::optional<std::uint64_t> index = ParseWholeNumber(digits);
            if (!index || *word++ != ':' || *index >= dimension) return DescribeBadIndex(digits.data(), dimension);
            rows[count] = static_cast<SparseIndexType>(*index);
        } else if (count == room) {
            return fmt::format("there are more values than its dimension, {}", dimension);
        }
        // Through double, so that a number beyond a float's range becomes zero or infinity, as in CNTK.
        double number = 0;
        const char* const after = IsInWord(*word) ? ParseFinite(word, end, number) : nullptr;
        if (after == nullptr || (IsInWord(*after) && !IsBetweenCells(after))) return DescribeBadValue(word);
        values[count++] = static_cast<float>(number);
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
