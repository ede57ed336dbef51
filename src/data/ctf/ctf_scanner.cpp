#include "data/ctf/ctf_scanner.h"

#include "core/error.h"
#include "data/ctf/ctf_syntax.h"
#include "data/io/numbers.h"

namespace CNTK::data {
namespace {

std::uint64_t ParseId(std::string_view id, const Row& row, const DataFile& file) {
    const std::optional<std::uint64_t> number = ParseWholeNumber(id);
    if (!number)
        detail::Fail("{}: the sequence id {} is not a whole number that fits in 64 bits.",
                     LocateLine(file.Path(), row.extent.line), Quote(id));
    return *number;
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
    while (const std::optional<Row> row = rows.Next()) {
        const char* next = row->text.data();
        if (!TakeId(next).empty()) return false;
        if (HasOnlyComments(next)) continue;
        if (*next == '|') return true;
        detail::Fail("{}: a row begins with a sequence id or a bar, not {}. If it is a title, put '|#' before it.",
                     LocateLine(file.Path(), row->extent.line), QuoteWord(next));
    }
    detail::Fail("'{}' is empty.", file.Path());
}

void ScanCtf(const DataFile& file, const TextExtent& extent, const CtfGrouping& grouping,
             const SequenceVisitor& visit) {
    RowReader rows(file, extent);
    SequenceEntry entry{};
    TextExtent open{};
    const auto close = [&] {
        if (entry.length > 0) visit(entry, open, rows.Kept(open));
    };
    for (std::uint64_t position = 0; const std::optional<Row> row = rows.Next();) {
        const char* next = row->text.data();
        const std::string_view id = TakeId(next);
        const bool hasData = !HasOnlyComments(next);
        if (!hasData && (grouping.ignoresIds || id.empty())) continue;
        std::uint64_t key = entry.key;
        if (grouping.ignoresIds)
            key = position++;
        else if (!id.empty())
            key = ParseId(id, *row, file);
        if (open.end == 0 || key != entry.key) {
            close();
            entry = {key, 0};
            open = row->extent;
            rows.KeepFrom(open.begin);
        }
        open.end = row->extent.end;
        entry.length += hasData && Counts(next, grouping.countedStream) ? 1 : 0;
    }
    close();
}

}  // namespace CNTK::data
