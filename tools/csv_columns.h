// Which of a CSV file's columns go where.
#pragma once

#include "csv_table.h"

namespace tool {

struct CsvColumns {
    CsvColumns(const CsvTable& table, const Model& model, const CsvOptions& options);

    /// For messages, as in `column 3 ('height')`.
    std::string Describe(size_t column) const;

    Cells header;  ///< Empty if the first row is data.
    size_t count;  ///< The most cells that a row may have.
    std::optional<size_t> id;
    std::vector<size_t> features;  ///< One for each element of each input, in the model's order.
    bool takesAll;                 ///< Neither options nor names chose the features.
};

/// The name of the column for one of a port's `count` numbers, both in results and in data.
std::string ColumnName(const Port& port, size_t element, size_t count);

}  // namespace tool
