// A row of faulty data must not pass for a title, or it would be lost without a word. So nothing below a header is
// dropped, and without a header only what cannot be data.
#include "csv_table.h"

#include <algorithm>
#include <array>

namespace tool {
namespace {

constexpr size_t kMaxRowsAbove = 100;

size_t NumberCount(const CsvRow& row) { return std::ranges::count_if(row.cells, StandsForNumber); }

bool HasOnlyNames(const CsvRow& row) {
    return NumberCount(row) == 0 || (row.cells.front().empty() && CountsFromZero(std::span(row.cells).subspan(1)));
}

}  // namespace

CsvTable::CsvTable(DataFile& file, const CsvOptions& options, size_t numbers) : m_rows(file, options) {
    for (CsvRow row; m_ahead.size() < kMaxRowsAbove && m_rows.Next(row);) {
        m_ahead.push_back(row);
        if (NumberCount(row) >= numbers && !HasOnlyNames(row) && !IsComment(row)) break;
    }
    if (m_ahead.empty()) Fail("'{}' is empty.", file.Path());

    const std::optional<size_t> header = options.hasHeader.value_or(true) ? FindHeader(numbers) : std::nullopt;
    const Cells& data = m_ahead.back().cells;
    // Where data begins with a label, a lone word may be a row whose numbers are missing.
    const auto isTitle = [&](const CsvRow& row) {
        return IsComment(row) ||
               (row.cells.size() == 1 && NumberCount(row) == 0 && data.size() > 1 && StandsForNumber(data[0]));
    };
    const size_t above =
        header ? *header : std::find_if_not(m_ahead.begin(), m_ahead.end() - 1, isTitle) - m_ahead.begin();
    top = m_ahead[above];
    hasHeader = options.hasHeader.value_or(header ||
                                           (HasOnlyNames(top) && top.cells.size() >= std::min<size_t>(data.size(), 2)));
    if (hasHeader) top = AsHeader(top);
    // Between spaces, R and pandas leave no cell at all above the index.
    if (hasHeader && m_rows.separator == ' ' && top.width + 1 == data.size() &&
        (data[0] == "0" || data[0] == "1" || !StandsForNumber(data[0]))) {
        top.cells.emplace(top.cells.begin());
        ++top.width;
    }
    m_ahead.erase(m_ahead.begin(), m_ahead.begin() + static_cast<std::ptrdiff_t>(hasHeader ? above + 1 : above));
}

// In `# 5,1,2` the mark may belong to a label.
bool CsvTable::IsComment(const CsvRow& row) const {
    const Cells& cells = row.cells;
    if (m_rows.separator == ' ' || cells.size() == 1) return cells[0] == "#" || cells[0].starts_with("# ");
    return cells[0].starts_with("# ") && NumberCount(row) == 0;
}

// NumPy writes its header as a comment.
CsvRow CsvTable::AsHeader(CsvRow row) const {
    if (!IsComment(row)) return row;
    if (row.cells[0] != "#") {
        row.cells[0] = std::string(Trimmed(row.cells[0], "# "));
    } else if (row.cells.size() > 1) {
        row.cells.erase(row.cells.begin());
        --row.width;
    }
    return row;
}

// The first row that names all of the data's numbers, unless it is set apart from a later one.
std::optional<size_t> CsvTable::FindHeader(size_t numbers) const {
    const Cells& data = m_ahead.back().cells;
    const size_t reach = data.rend() - std::find_if(data.rbegin(), data.rend(), StandsForNumber);
    std::optional<size_t> header;
    for (size_t i = 0; i + 1 < m_ahead.size(); ++i) {
        const CsvRow row = AsHeader(m_ahead[i]);
        const size_t size = row.cells.size(), names = size - std::ranges::count(row.cells, "");
        const bool isComment = IsComment(m_ahead[i]), mayBeProse = isComment || m_rows.separator == ' ';
        if (!HasOnlyNames(row) || names < numbers || size < reach || (mayBeProse && size != data.size())) continue;
        header = i;
        if (!isComment && (data.size() > 1 || m_ahead[i + 1].line == row.line + 1)) break;
    }
    return header;
}

bool CsvTable::Next(CsvRow& row) {
    // Joined files repeat their header.
    const auto isHeader = [&] { return hasHeader && row.cells == top.cells && HasOnlyNames(row); };
    do {
        if (m_ahead.empty()) {
            if (!m_rows.Next(row)) return false;
        } else {
            row = std::move(m_ahead.front());
            m_ahead.pop_front();
        }
    } while (IsComment(row) || isHeader());
    return true;
}

bool StandsForNumber(const std::string& cell) {
    constexpr std::array kWords = {"nan",  "-nan", "inf", "-inf",    "infinity", "-infinity", "n/a",  "#n/a",
                                   "null", "?",    "-",   "#div/0!", "#value!",  "#ref!",     "true", "false"};
    // "Na" is sodium.
    if (cell == "NA" || std::ranges::count(kWords, Lowercase(cell)) > 0) return true;
    return cell.find_first_not_of("0123456789.,+- eE") == cell.npos &&
           cell.find_first_of("0123456789") < cell.find_first_of("eE");
}

bool CountsFromZero(std::span<const std::string> cells) {
    size_t next = 0;
    return std::ranges::all_of(cells, [&](const std::string& cell) { return cell == std::to_string(next++); });
}

}  // namespace tool
