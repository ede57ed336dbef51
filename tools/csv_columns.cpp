#include "csv_columns.h"

#include <algorithm>
#include <array>

namespace tool {
namespace {

// Finds columns by name, ignoring case, or by number, from 1.
class ColumnFinder {
public:
    explicit ColumnFinder(const CsvColumns& columns) : m_columns(columns) {
        for (size_t column = 0; column < columns.header.size(); ++column)
            m_byName.emplace(Lowercase(columns.header[column]), column);
    }

    bool HasName(const std::string& name) const { return m_byName.contains(Lowercase(Trimmed(name))); }

    size_t One(const std::string& name) const {
        const auto [first, end] = m_byName.equal_range(Lowercase(Trimmed(name)));
        if (std::distance(first, end) > 1) Fail("several columns are named '{}'. Give the number of one.", name);
        if (first != end) return first->second;
        if (const size_t number = CountIn(name); number >= 1 && number <= m_columns.count) return number - 1;
        Fail("there is no column '{}'. {}", name,
             m_columns.header.empty()
                 ? fmt::format("The first row has {} cells, and is not a header.", m_columns.count)
                 : fmt::format("The first row names {}. If that is a title, remove it.", Listed(m_columns.header)));
    }

    /// Each item is a column, or a range as in `2-5`.
    std::vector<size_t> Several(const std::vector<std::string>& items) const {
        std::vector<size_t> columns;
        for (const std::string& item : items) {
            const size_t dash = HasName(item) ? std::string::npos : item.find('-');
            const size_t first = One(item.substr(0, dash));
            const size_t last = dash == std::string::npos ? first : One(item.substr(dash + 1));
            if (last < first) Fail("the range '{}' runs backwards.", item);
            for (size_t column = first; column <= last; ++column) columns.push_back(column);
        }
        return columns;
    }

    /// The columns that are named after the inputs, if all are there.
    std::vector<size_t> NamedAfter(const std::vector<Port>& inputs) const {
        std::vector<size_t> columns;
        for (const Port& input : inputs) {
            const size_t size = input.variable.Shape().TotalSize();
            for (size_t element = 0; element < size; ++element) {
                if (!HasName(ColumnName(input, element, size))) return {};
                columns.push_back(One(ColumnName(input, element, size)));
            }
        }
        return columns;
    }

private:
    const CsvColumns& m_columns;
    std::multimap<std::string, size_t> m_byName;
};

// A number, a malformed one, or what spreadsheets, R and pandas write where there is none.
bool StandsForNumber(const std::string& cell) {
    constexpr std::array kNoNumbers = {"nan", "-nan", "inf", "-inf", "infinity", "-infinity", "n/a", "#n/a", "null"};
    // "Na" is sodium.
    if (cell == "NA" || std::ranges::count(kNoNumbers, Lowercase(cell)) > 0) return true;
    return cell.find_first_not_of("0123456789.,+- eE") == cell.npos && cell.find_first_of("0123456789") != cell.npos;
}

// A row of faulty numbers must not pass for a header, or it would be lost without a word.
bool LooksLikeHeader(const Cells& row) { return std::ranges::none_of(row, StandsForNumber); }

void RequireFeatureCount(const Model& model, size_t count) {
    size_t needed = 0;
    std::string parts;
    for (const auto& [label, variable] : model.inputs) {
        needed += variable.Shape().TotalSize();
        parts += fmt::format("{}{} for '{}'", parts.empty() ? "" : ", then ", variable.Shape().TotalSize(), label);
    }
    if (count != needed)
        Fail(
            "the columns to read number {}, but the model needs {}. Choose them with --columns, choose an output with "
            "--node, or remove any title above the table.",
            count, parts);
}

}  // namespace

CsvColumns::CsvColumns(const Cells& firstRow, size_t width, const Model& model, const CsvOptions& options)
    : header(options.hasHeader.value_or(LooksLikeHeader(firstRow)) ? firstRow : Cells()), count(width) {
    const ColumnFinder finder(*this);
    if (!options.idColumn.empty()) id = finder.One(options.idColumn);
    features = options.columns.empty() ? finder.NamedAfter(model.inputs) : finder.Several(options.columns);
    const bool takesAll = features.empty();
    // A stray cell beyond the first row's would otherwise be dropped without a word.
    if (takesAll) count = firstRow.size();
    for (size_t column = 0; takesAll && column < count; ++column)
        if (column != id) features.push_back(column);
    RequireFeatureCount(model, features.size());
    if (takesAll && !header.empty() && features.size() > 1)
        fmt::print(stderr,
                   "cntk: the model does not know these columns' names, so it takes them in the file's order. "
                   "--columns gives another.\n");
}

std::string CsvColumns::Describe(size_t column) const {
    return fmt::format("column {}{}", column + 1, column >= header.size() ? "" : " ('" + header[column] + "')");
}

std::string ColumnName(const Port& port, size_t element, size_t count) {
    return count == 1 ? port.label : fmt::format("{}[{}]", port.label, element);
}

}  // namespace tool
