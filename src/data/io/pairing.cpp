#include "data/io/pairing.h"

#include <algorithm>

#include "core/error.h"
#include "data/io/row_reader.h"

namespace CNTK::data {
namespace {

std::vector<std::uint64_t> SortedKeys(const Corpus& corpus) {
    std::vector<std::uint64_t> keys;
    for (size_t chunk = 0; chunk < corpus.Sizes().size(); ++chunk)
        for (const SequenceEntry& entry : corpus.Entries(chunk)) keys.push_back(entry.key);
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    return keys;
}

void CheckPair(const Corpus& corpus, const RowPositions& rows, const Corpus& other) {
    const auto* otherRows = dynamic_cast<const RowPositions*>(&other);
    // With the same gaps, it does not matter what they stand for.
    if (otherRows != nullptr && otherRows->gapsHash == rows.gapsHash) return;
    const auto fail = [&](std::string_view doubt) {
        detail::Fail(
            "{}: this row holds no data, and {}. So it is unclear which rows belong together. Remove such "
            "rows from both files, or give every row an id.",
            LocateLine(rows.path, rows.firstSkippedLine), doubt);
    };
    const std::vector<std::uint64_t> keys = SortedKeys(corpus), otherKeys = SortedKeys(other);
    if (keys != otherKeys)
        fail(fmt::format("the file's {} sequences do not match the {} that begin at {}", keys.size(), otherKeys.size(),
                         other.Locate({0, 0})));
    if (otherRows != nullptr && otherRows->lastLine == rows.lastLine)
        fail(fmt::format("'{}' is as long but has such rows elsewhere", otherRows->path));
}

}  // namespace

void RowPositions::NoteRow(std::uint64_t position, size_t line) {
    constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
    if (const size_t skipped = line - 1 - position; skipped != skippedRows) {
        if (skippedRows == 0) firstSkippedLine = lastLine + 1;
        skippedRows = skipped;
        gapsHash = (gapsHash * kMultiplier + position) * kMultiplier + skipped;
    }
    lastLine = line;
}

void CheckPairing(std::span<const std::unique_ptr<Corpus>> parts) {
    for (const auto& part : parts) {
        const auto* rows = dynamic_cast<const RowPositions*>(part.get());
        if (rows == nullptr || rows->skippedRows == 0) continue;
        for (const auto& other : parts) CheckPair(*part, *rows, *other);
    }
}

}  // namespace CNTK::data
