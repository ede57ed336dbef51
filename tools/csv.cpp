#include "csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tool {
namespace {

// Ten times the row of a 1000 by 1000 image. An unclosed quote thus cannot swallow a huge file.
constexpr size_t kMaxRowBytes = size_t{1} << 27;
constexpr size_t kMaxCells = size_t{1} << 22;

// What lies outside quotes.
std::string UnquotedFirstRow(std::string_view text) {
    std::string unquoted;
    bool isQuoted = false;
    for (const char c : text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()))) {
        if (c == '"') isQuoted = !isQuoted;
        if (!isQuoted && (c == '\n' || c == '\r')) break;
        if (!isQuoted) unquoted += c;
    }
    return unquoted;
}

// Tabs and semicolons go first, since a comma beside them is a decimal one.
char SeparatorOf(std::string_view row, bool hasDecimalComma) {
    for (const char separator : {'\t', ';'})
        if (row.find(separator) != std::string::npos) return separator;
    const bool isOneColumn = row.find(',') == std::string::npos || NumberIn(row, hasDecimalComma);
    return hasDecimalComma && isOneColumn ? ';' : ',';
}

}  // namespace

CsvRows::CsvRows(DataFile& file, const CsvOptions& options)
    : m_file(file), m_separator(SeparatorOf(Trimmed(UnquotedFirstRow(file.Ahead())), options.hasDecimalComma)) {
    if (const std::string_view start = file.Ahead(); start.starts_with("sep=") && start.size() > 4) {
        m_separator = start[4];
        file.Skip(5);
    }
    const std::string& separator = options.separator;
    if (separator.size() > 1) Fail("The separator must be one character, not '{}'.", separator);
    if (!separator.empty()) m_separator = separator[0];
}

bool CsvRows::EndsLine() {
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
    while (m_file.Peek() == ' ') m_file.Skip();
    if (m_file.Peek() == '"') ReadQuoted(cell);
    for (int c = m_file.Peek(); c != EOF && c != m_separator && c != '\n' && c != '\r'; c = m_file.Peek()) Take(cell);
    if (const std::string_view trimmed = Trimmed(cell); trimmed.size() != cell.size()) cell = std::string(trimmed);
}

bool CsvRows::Next(Cells& cells) {
    cells.clear();
    while (cells.empty() && m_file.Peek() != EOF) {
        m_rowLine = m_line;
        m_rowBytes = 0;
        for (ReadCell(cells.emplace_back()); !EndsLine(); ReadCell(cells.emplace_back())) {
            if (cells.size() == kMaxCells) Fail("{}: the row has more than {} cells.", Place(), kMaxCells);
            m_file.Skip();
        }
        m_width = cells.size();
        while (!cells.empty() && cells.back().empty()) cells.pop_back();
    }
    return !cells.empty();
}

std::string CsvRows::Place() const { return fmt::format("'{}', line {}", m_file.Path(), m_rowLine); }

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
    if (error != std::errc() || end != cell.data() + cell.size() || !std::isfinite(number)) return std::nullopt;
    return number;
}

std::string TextCell(const std::string& text) {
    const bool isFormula = text.find_first_of("=+-@\t\r") == 0 && !NumberIn(text, false);
    if (!isFormula && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
    std::string cell = isFormula ? "\"'" : "\"";
    for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
    return cell + '"';
}

}  // namespace tool
