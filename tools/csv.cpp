#include "csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "data/io/row_reader.h"

namespace tool {
namespace {

// Ten times the row of a 1000 by 1000 image. An unclosed quote thus cannot swallow a huge file.
constexpr size_t kMaxRowBytes = size_t{1} << 27;
constexpr size_t kMaxCells = size_t{1} << 22;

// How the first lines would read with some separator. This is only a vote, so quotes need not be understood.
struct Trial {
    Trial(std::string_view text, char separator, bool hasDecimalComma) {
        constexpr size_t kLines = 200;
        const char lineEnd = text.find('\n') < text.size() ? '\n' : '\r';
        for (size_t i = 0; i < kLines; ++i) {
            std::string_view line = CNTK::data::TakeThrough(text, lineEnd);
            const bool allowsComma = hasDecimalComma || line.find(separator) < line.size();
            size_t numbers = 0;
            while (!line.empty())
                numbers += Note(Trimmed(CNTK::data::TakeThrough(line, separator), " \t\r\""), allowsComma);
            // Prose has spaces too, and often a number.
            numericLines += numbers > (separator == ' ' ? 1 : 0) ? 1 : 0;
        }
    }

    /// Returns 1 for a number.
    size_t Note(std::string_view cell, bool allowsComma) {
        const size_t comma = cell.find(',');
        if (!NumberIn(cell, comma < cell.size() && allowsComma)) return 0;
        hasPoint |= cell.find('.') < cell.size();
        // In 1,234 it may separate thousands.
        hasComma |= comma < cell.size() - 1 && (comma + 4 != cell.size() || cell.starts_with('0'));
        return 1;
    }

    size_t numericLines = 0;
    bool hasPoint = false, hasComma = false;
};

// The one that finds numbers in the most lines. A tie goes to the earlier, since a comma beside those is a decimal one.
char SeparatorOf(std::string_view text, bool hasDecimalComma) {
    const auto votes = [&](char separator) { return Trial(text, separator, hasDecimalComma).numericLines; };
    const char best = std::ranges::max(std::string_view("\t;,| "), {}, votes);
    // A long header may be all that is in sight.
    const size_t first = text.find_first_of("\t;,");
    return votes(best) == 0 && first < text.size() ? text[first] : best;
}

}  // namespace

CsvRows::CsvRows(DataFile& file, const CsvOptions& options)
    : separator(SeparatorOf(file.Ahead(), options.hasDecimalComma)), m_file(file) {
    if (const std::string_view start = file.Ahead(); start.starts_with("sep=") && start.size() > 4) {
        separator = start[4];
        file.Skip(5);
    }
    if (options.separator.size() > 1) Fail("The separator must be one character, not '{}'.", options.separator);
    if (!options.separator.empty()) separator = options.separator[0];
    const Trial trial(file.Ahead(), separator, false);
    hasDecimalComma = options.hasDecimalComma || (trial.hasComma && !trial.hasPoint);
}

void CsvRows::SkipBlanks() {
    while (m_file.Peek() == ' ' || (m_file.Peek() == '\t' && separator != '\t')) m_file.Skip();
}

bool CsvRows::EndsLine() {
    SkipBlanks();
    const int c = m_file.Peek();
    if (c != '\r' && c != '\n') return c == EOF;
    m_file.Skip();
    if (c == '\r' && m_file.Peek() == '\n') m_file.Skip();
    ++m_line;
    return true;
}

void CsvRows::Take(std::string& cell) {
    if (++m_rowBytes > kMaxRowBytes) Fail("{}: the row is longer than {} MB.", Place(), kMaxRowBytes >> 20);
    cell += static_cast<char>(m_file.Peek());
    m_file.Skip();
}

void CsvRows::ReadQuoted(std::string& cell) {
    for (m_file.Skip();; Take(cell)) {
        const int c = m_file.Peek();
        if (c == EOF) Fail("{}: a quote is never closed.", Place());
        if (c == '\n') ++m_line;
        if (c != '"') continue;
        m_file.Skip();
        if (m_file.Peek() != '"') return;
    }
}

void CsvRows::ReadCell(std::string& cell) {
    SkipBlanks();
    if (m_file.Peek() == '"') ReadQuoted(cell);
    const auto ends = [&](int c) {
        return c == EOF || c == '\n' || c == '\r' || c == separator || (c == '\t' && separator == ' ');
    };
    while (!ends(m_file.Peek())) Take(cell);
    if (const std::string_view trimmed = Trimmed(cell); trimmed.size() != cell.size()) cell = std::string(trimmed);
}

bool CsvRows::Next(CsvRow& row) {
    Cells& cells = row.cells;
    cells.clear();
    while (cells.empty() && m_file.Peek() != EOF) {
        // Joined files have one each.
        m_file.SkipByteOrderMark();
        row.line = m_rowLine = m_line;
        m_rowBytes = 0;
        for (ReadCell(cells.emplace_back()); !EndsLine(); ReadCell(cells.emplace_back())) {
            if (cells.size() == kMaxCells) Fail("{}: the row has more than {} cells.", Place(), kMaxCells);
            if (separator != ' ') m_file.Skip();
        }
        row.width = cells.size();
        while (!cells.empty() && cells.back().empty()) cells.pop_back();
    }
    return !cells.empty();
}

std::string CsvRows::Place() const { return CNTK::data::LocateLine(m_file.Path(), m_rowLine); }

std::optional<double> NumberIn(std::string_view cell, bool hasDecimalComma) {
    if (hasDecimalComma) {
        // A point would separate thousands, or else show that the option is wrong.
        if (cell.find('.') != std::string::npos) return std::nullopt;
        std::string withPoint(cell);
        std::ranges::replace(withPoint, ',', '.');
        return NumberIn(withPoint, false);
    }
    if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
    double number = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    if (error == std::errc() && end == cell.data() + cell.size() && std::isfinite(number)) return number;
    const std::string word = Lowercase(cell);
    return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

std::string TextCell(const std::string& text) {
    const bool isFormula = text.find_first_of("=+-@\t\r") == 0 && !NumberIn(text, false);
    if (!isFormula && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
    std::string cell = isFormula ? "\"'" : "\"";
    for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
    return cell + '"';
}

}  // namespace tool
