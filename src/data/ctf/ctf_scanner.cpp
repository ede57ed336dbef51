#include "data/ctf/ctf_scanner.h"

#include <charconv>

#include "core/error.h"
#include "data/ctf/ctf_syntax.h"

namespace CNTK::data {
namespace {

/// The id at the start of the row, or `previous` if it has none.
std::uint64_t IdOf(const Row& row, std::uint64_t previous, const DataFile& file) {
    const char* next = row.text.data();
    Skip<IsBlankInRow>(next);
    std::uint64_t id = 0;
    const std::string_view digits = TakeDigits(next, id);
    if (digits.size() > kSafeDigits && std::from_chars(digits.begin(), digits.end(), id).ec != std::errc())
        detail::Fail("{}: the sequence id does not fit in 64 bits.", LocateLine(file.Path(), row.extent.line));
    return digits.empty() ? previous : id;
}

bool Counts(const char* row, const std::string& countedStream) {
    if (countedStream.empty()) return true;
    for (Skip<IsInField>(row); *row == '|'; Skip<IsInField>(row))
        if (BeginsWithWord(++row, countedStream)) return true;
    return false;
}

}  // namespace

bool LacksIds(const DataFile& file) {
    RowReader rows(file, WholeText(file));
    const std::optional<Row> first = rows.Next();
    if (!first) detail::Fail("'{}' is empty.", file.Path());
    const char start = *std::ranges::find_if_not(first->text, IsBlank);
    if (start != '|' && !IsDigit(start))
        detail::Fail("{}: a row begins with a sequence id or a bar.", LocateLine(file.Path(), first->extent.line));
    return start == '|';
}

void ScanCtf(const DataFile& file, const TextExtent& extent, const CtfGrouping& grouping,
             const SequenceVisitor& visit) {
    RowReader rows(file, extent);
    SequenceEntry entry{};
    TextExtent open{};
    const auto close = [&] {
        if (entry.length > 0) visit(entry, open, rows.Kept(open));
    };
    while (const std::optional<Row> row = rows.Next()) {
        const std::uint64_t key = grouping.ignoresIds ? row->extent.line - 1 : IdOf(*row, entry.key, file);
        if (open.end == 0 || key != entry.key) {
            close();
            entry = {key, 0};
            open = row->extent;
            rows.KeepFrom(open.begin);
        }
        open.end = row->extent.end;
        entry.length += Counts(row->text.data(), grouping.countedStream) ? 1 : 0;
    }
    close();
}

}  // namespace CNTK::data
