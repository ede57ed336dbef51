// Tells the table in a CSV file from the titles and comments around it.
#pragma once

#include <deque>
#include <span>

#include "csv.h"

namespace tool {

class CsvTable {
public:
    /// A sound row of data has at least `numbers` numbers.
    CsvTable(DataFile& file, const CsvOptions& options, size_t numbers);

    /// The next row of data, or false at the end.
    bool Next(CsvRow& row);
    bool HasDecimalComma() const { return m_rows.hasDecimalComma; }

    CsvRow top;  ///< The header, or else the first row of data.
    bool hasHeader;

private:
    bool IsComment(const CsvRow& row) const;
    CsvRow AsHeader(CsvRow row) const;
    std::optional<size_t> FindHeader(size_t numbers) const;

    CsvRows m_rows;
    std::deque<CsvRow> m_ahead;
};

/// A number, a malformed one, or what spreadsheets, R and pandas write where there is none.
bool StandsForNumber(const std::string& cell);

/// Whether they are 0, 1 and so on, as pandas names columns that have no names.
bool CountsFromZero(std::span<const std::string> cells);

}  // namespace tool
