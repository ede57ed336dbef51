// The syntax of CSV, as spreadsheets write it.
#pragma once

#include "data_file.h"

namespace tool {

using Cells = std::vector<std::string>;

/// Rows end in LF, CRLF or CR. Blanks around a cell, empty cells at the end of a row, and empty rows are dropped.
class CsvRows {
public:
    /// Without a separator it takes that of a line `sep=X`, or else the first row's.
    CsvRows(DataFile& file, const CsvOptions& options);

    /// False at the end of the file.
    bool Next(Cells& cells);
    /// How many cells the last row had, with the empty ones at its end.
    size_t Width() const { return m_width; }
    /// The file, and the line on which the last row began.
    std::string Place() const;

private:
    bool EndsLine();
    void ReadQuoted(std::string& cell);
    void ReadCell(std::string& cell);
    void Take(std::string& cell);

    DataFile& m_file;
    char m_separator;
    size_t m_line = 1, m_rowLine = 1, m_rowBytes = 0, m_width = 0;
};

/// Empty unless the whole cell is a finite number.
std::optional<double> NumberIn(std::string_view cell, bool hasDecimalComma);

/// Text as a cell, which a spreadsheet will not take for a formula.
std::string TextCell(const std::string& text);

}  // namespace tool
