// The syntax of CSV, as spreadsheets, pandas, R and NumPy write it.
#pragma once

#include "data_file.h"

namespace tool {

using Cells = std::vector<std::string>;

struct CsvRow {
    Cells cells;   ///< Without the empty ones at the end.
    size_t width;  ///< With them.
    size_t line;
};

/// Rows end in LF, CRLF or CR. Blanks around a cell, and empty rows, are dropped.
class CsvRows {
public:
    /// What the options leave open is taken from a line `sep=X`, or else from the first rows.
    CsvRows(DataFile& file, const CsvOptions& options);

    /// False at the end of the file.
    bool Next(CsvRow& row);

    char separator;  ///< A space stands for any run of blanks.
    bool hasDecimalComma;

private:
    void SkipBlanks();
    bool EndsLine();
    void ReadQuoted(std::string& cell);
    void ReadCell(std::string& cell);
    void Take(std::string& cell);
    std::string Place() const;

    DataFile& m_file;
    size_t m_line = 1, m_rowLine = 1, m_rowBytes = 0;
};

/// Empty unless the whole cell is a finite number, `True` or `False`.
std::optional<double> NumberIn(std::string_view cell, bool hasDecimalComma);

/// Text as a cell, which a spreadsheet will not take for a formula.
std::string TextCell(const std::string& text);

}  // namespace tool
