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
                 ? fmt::format("The table has {} columns, and no header.", m_columns.count)
                 : fmt::format("The header names {}. If that is a title, remove it.", Listed(m_columns.header)));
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

    /// The columns that are named after the inputs: all or none.
    std::vector<size_t> NamedAfter(const std::vector<Port>& inputs) const {
        std::vector<size_t> columns;
        Cells missing;
        for (const Port& input : inputs) {
            const size_t size = input.variable.Shape().TotalSize();
            for (size_t element = 0; element < size; ++element) {
                const std::string name = ColumnName(input, element, size);
                HasName(name) ? columns.push_back(One(name)) : missing.push_back(name);
            }
        }
        if (!columns.empty() && !missing.empty())
            Fail(
                "{} is named after an input, but the header lacks {}. Rename the columns, or choose them with "
                "--columns.",
                m_columns.Describe(columns.front()), Listed(missing));
        return columns;
    }

private:
    const CsvColumns& m_columns;
    std::multimap<std::string, size_t> m_byName;
};

// How many columns at the left only label the rows. pandas and R leave them unnamed.
size_t IndexColumns(const Cells& header) {
    constexpr std::array kNames = {"", "#", "id", "index", "level_0"};
    const auto isIndex = [&](const std::string& name) {
        return name.starts_with("Unnamed: ") || std::ranges::count(kNames, Lowercase(name)) > 0;
    };
    return std::ranges::find_if_not(header, isIndex) - header.begin();
}

// As in `x1,x10,x2`.
bool AreNumberedOutOfOrder(const Cells& names) {
    constexpr const char* kDigits = "0123456789";
    std::vector<size_t> numbers;
    for (const std::string& name : names) {
        const size_t stem = name.find_first_of(kDigits);
        if (stem == name.npos || !names.front().starts_with(name.substr(0, stem))) return false;
        numbers.push_back(CountIn(name.substr(stem, name.find_first_not_of(kDigits, stem) - stem)));
    }
    return !std::ranges::is_sorted(numbers);
}

void RequireFeatureCount(const Model& model, const CsvColumns& columns) {
    if (columns.features.size() == model.InputSize()) return;
    std::string parts;
    for (const auto& [label, variable] : model.inputs)
        parts += fmt::format("{}{} for '{}'", parts.empty() ? "" : ", then ", variable.Shape().TotalSize(), label);
    const bool skipsIndex = columns.takesAll && IndexColumns(columns.header) > 0;
    Fail(
        "the columns to read number {}{}, but the model needs {}. Choose them with --columns, or an output with "
        "--node. "
        "If the row is a title, remove it.",
        columns.features.size(), skipsIndex ? " without the index in " + columns.Describe(0) : "", parts);
}

}  // namespace

CsvColumns::CsvColumns(const CsvTable& table, const Model& model, const CsvOptions& options)
    : header(table.hasHeader ? table.top.cells : Cells()), count(table.top.width) {
    const ColumnFinder finder(*this);
    if (!options.idColumn.empty()) id = finder.One(options.idColumn);
    features = options.columns.empty() ? finder.NamedAfter(model.inputs) : finder.Several(options.columns);
    takesAll = features.empty();
    // A stray cell beyond the first row's would otherwise be dropped without a word.
    if (takesAll) count = table.top.cells.size();
    for (size_t column = IndexColumns(header); takesAll && column < count; ++column)
        if (column != id) features.push_back(column);
    RequireFeatureCount(model, *this);

    Cells first(features.size());
    for (size_t i = 0; i < first.size(); ++i)
        if (features[i] < table.top.cells.size()) first[i] = table.top.cells[features[i]];
    if (!options.hasHeader && !table.hasHeader && first.size() > 1 && CountsFromZero(first))
        Warn("the first row is read as data, but pandas names columns 0, 1 and so on. Pass --header or --no-header.");
    if (takesAll && table.hasHeader && (model.inputs.size() > 1 || AreNumberedOutOfOrder(first)))
        Warn(fmt::format("the columns {} fill {} in that order. --columns gives another.", Listed(first),
                         Listed(LabelsOf(model.inputs))));
}

std::string CsvColumns::Describe(size_t column) const {
    return fmt::format("column {}{}", column + 1, column >= header.size() ? "" : " ('" + header[column] + "')");
}

std::string ColumnName(const Port& port, size_t element, size_t count) {
    return count == 1 ? port.label : fmt::format("{}[{}]", port.label, element);
}

}  // namespace tool
