// From the rows of a CSV file to minibatches.
#include <algorithm>
#include <cmath>

#include "csv_columns.h"
#include "data/io/row_reader.h"

namespace tool {

using namespace CNTK;

namespace {

// Sequences of rows, with each input's numbers end to end.
template <typename T>
using Sequences = std::vector<std::vector<T>>;

template <typename T>
class Batcher {
public:
    Batcher(const Model& model, const CsvColumns& columns, bool hasDecimalComma)
        : m_model(model), m_columns(columns), m_hasDecimalComma(hasDecimalComma), m_inputs(model.inputs.size()) {}

    /// A model without sequences takes each row on its own, whatever its id.
    bool MakesSequences() const { return m_columns.id && m_model.TakesSequences(); }
    bool Continues(const std::string& id) const { return MakesSequences() && !m_ids.empty() && id == m_ids.back(); }
    bool Holds(size_t rows) const { return m_ids.size() * m_longest >= rows; }

    void Add(const std::string& id, const Cells& cells) {
        const bool continues = Continues(id);
        if (!continues) m_ids.push_back(id);
        m_length = continues ? m_length + 1 : 1;
        m_longest = std::max(m_longest, m_length);
        ++m_rows;
        auto column = m_columns.features.begin();
        for (size_t input = 0; input < m_inputs.size(); ++input) {
            const Variable& variable = m_model.inputs[input].variable;
            const auto end = column + static_cast<std::ptrdiff_t>(variable.Shape()[0]);
            std::vector<T>& numbers = continues ? m_inputs[input].back() : m_inputs[input].emplace_back();
            // An input without a sequence axis takes the sequence's first row.
            if (!continues || variable.HasSequenceAxis())
                std::transform(column, end, std::back_inserter(numbers), [&](size_t at) { return Number(cells, at); });
            column = end;
        }
    }

    Minibatch Take(double fractionDone) {
        Minibatch minibatch{{}, std::exchange(m_ids, {}), MakesSequences(), std::exchange(m_rows, 0), fractionDone};
        for (size_t input = 0; input < m_inputs.size(); ++input) {
            const Variable& variable = m_model.inputs[input].variable;
            minibatch.values[variable] = Value::Create(variable.Shape(), m_inputs[input], m_model.device);
            m_inputs[input].clear();
        }
        m_longest = 0;
        return minibatch;
    }

private:
    T Number(const Cells& cells, size_t column) const {
        const auto advice = [&] {
            const bool hasNumber = std::ranges::any_of(
                cells, [](const std::string& cell) { return NumberIn(cell, false) || NumberIn(cell, true); });
            return hasNumber ? "" : " If the row is a second header, units or a note, remove it.";
        };
        if (column >= cells.size() || cells[column].empty())
            Fail("{} is empty.{}", m_columns.Describe(column), advice());
        const std::optional<double> number = NumberIn(cells[column], m_hasDecimalComma);
        if (number && std::abs(*number) <= std::numeric_limits<T>::max()) return static_cast<T>(*number);
        const char* otherMark = m_hasDecimalComma ? " With decimal commas, numbers have no points."
                                                  : " For a decimal comma, pass --decimal-comma.";
        Fail("{} holds '{:.40}', which is not a plain, finite number.{}", m_columns.Describe(column),
             Printable(cells[column]), !number && NumberIn(cells[column], !m_hasDecimalComma) ? otherMark : advice());
    }

    const Model& m_model;
    const CsvColumns& m_columns;
    bool m_hasDecimalComma;
    std::vector<Sequences<T>> m_inputs;
    std::vector<std::string> m_ids;
    size_t m_rows = 0, m_length = 0, m_longest = 0;
};

std::string IdOf(const Cells& cells, const CsvColumns& columns, size_t rowNumber) {
    if (cells.size() > columns.count)
        Fail("the row has {} cells, but the first has only {}.", cells.size(), columns.count);
    if (!columns.id) return std::to_string(rowNumber);
    if (*columns.id >= cells.size() || cells[*columns.id].empty()) Fail("{} is empty.", columns.Describe(*columns.id));
    return cells[*columns.id];
}

template <typename T>
void ReadRows(DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    const auto at = [&](const CsvRow& row, const auto& work) {
        return detail::WithContext(work, [&] { return data::LocateLine(file.Path(), row.line); });
    };
    CsvTable table(file, options.csv, model.InputSize());
    const CsvColumns columns = at(table.top, [&] { return CsvColumns(table, model, options.csv); });
    Batcher<T> batcher(model, columns, table.HasDecimalComma());
    size_t count = 0;
    bool beginsWithIndex = columns.takesAll && columns.features.size() > 1;
    std::string label;
    for (CsvRow row; table.Next(row); ++count) {
        const std::string id = at(row, [&] { return IdOf(row.cells, columns, count + 1); });
        if (batcher.Holds(options.batchSize) && !batcher.Continues(id)) visit(batcher.Take(file.FractionRead()));
        at(row, [&] { batcher.Add(id, row.cells); });
        label = row.cells.front();
        beginsWithIndex = beginsWithIndex && columns.features.front() == 0 && label == std::to_string(count);
    }
    if (count == 0) Fail("'{}' has a header, but no data.", file.Path());
    visit(batcher.Take(1));

    if (beginsWithIndex && count > 2) Warn("column 1 is read as data, but it counts the rows as an index does.");
    if (Lowercase(label).ends_with("total")) Warn("the last row is read as data, but it begins with '" + label + "'.");
}

}  // namespace

void ReadCsv(DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    const auto isFloat = [](const Port& input) { return input.variable.GetDataType() == DataType::Float; };
    (std::ranges::any_of(model.inputs, isFloat) ? ReadRows<float> : ReadRows<double>)(file, model, options, visit);
}

}  // namespace tool
