// From the rows of a CSV file to minibatches.
#include <algorithm>
#include <cmath>

#include "csv_columns.h"

namespace tool {

using namespace CNTK;

namespace {

// Sequences of rows, with each input's numbers end to end.
template <typename T>
using Sequences = std::vector<std::vector<T>>;

template <typename T>
class Batcher {
public:
    Batcher(const Model& model, const CsvColumns& columns, const EvalOptions& options)
        : m_model(model), m_columns(columns), m_options(options), m_inputs(model.inputs.size()) {}

    /// A model without sequences takes each row on its own, whatever its id.
    bool MakesSequences() const {
        return m_columns.id &&
               std::ranges::any_of(m_model.inputs, [](const Port& input) { return input.variable.HasSequenceAxis(); });
    }
    bool Continues(const std::string& id) const { return MakesSequences() && !m_ids.empty() && id == m_ids.back(); }
    bool IsFull() const { return m_ids.size() * m_longest >= m_options.batchSize; }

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
        if (column >= cells.size() || cells[column].empty()) Fail("{} is empty.", m_columns.Describe(column));
        const bool hasComma = m_options.csv.hasDecimalComma;
        const std::optional<double> number = NumberIn(cells[column], hasComma);
        if (number && std::abs(*number) <= std::numeric_limits<T>::max()) return static_cast<T>(*number);
        const char* advice = "";
        if (!hasComma && NumberIn(cells[column], true)) advice = " For a decimal comma, pass --decimal-comma.";
        if (hasComma && NumberIn(cells[column], false)) advice = " With --decimal-comma, numbers have no points.";
        Fail("{} holds '{:.40}', which is not a plain, finite number.{}", m_columns.Describe(column),
             Printable(cells[column]), advice);
    }

    const Model& m_model;
    const CsvColumns& m_columns;
    const EvalOptions& m_options;
    std::vector<Sequences<T>> m_inputs;
    std::vector<std::string> m_ids;
    size_t m_rows = 0, m_length = 0, m_longest = 0;
};

// Returns `work()`. If that throws, the message names the row.
template <typename Work>
auto AtRow(const CsvRows& rows, const Work& work) {
    try {
        return work();
    } catch (const std::runtime_error& error) {
        Fail("{}: {}", rows.Place(), error.what());
    }
}

std::string IdOf(const Cells& cells, const CsvColumns& columns, size_t rowNumber) {
    if (cells.size() > columns.count)
        Fail("the row has {} cells, but the first has only {}.", cells.size(), columns.count);
    if (!columns.id) return std::to_string(rowNumber);
    if (*columns.id >= cells.size() || cells[*columns.id].empty()) Fail("{} is empty.", columns.Describe(*columns.id));
    return cells[*columns.id];
}

template <typename T>
void ReadRows(DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    CsvRows rows(file, options.csv);
    Cells cells;
    if (!rows.Next(cells)) Fail("'{}' is empty.", file.Path());
    const CsvColumns columns = AtRow(rows, [&] { return CsvColumns(cells, rows.Width(), model, options.csv); });
    if (!columns.header.empty() && !rows.Next(cells)) Fail("'{}' has a header, but no data.", file.Path());

    Batcher<T> batcher(model, columns, options);
    for (size_t number = 1; !cells.empty(); ++number, rows.Next(cells)) {
        const std::string id = AtRow(rows, [&] { return IdOf(cells, columns, number); });
        if (batcher.IsFull() && !batcher.Continues(id)) visit(batcher.Take(file.FractionRead()));
        AtRow(rows, [&] { batcher.Add(id, cells); });
    }
    visit(batcher.Take(1));
}

}  // namespace

void ReadCsv(DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    const bool isDouble = model.inputs.front().variable.GetDataType() == DataType::Double;
    (isDouble ? ReadRows<double> : ReadRows<float>)(file, model, options, visit);
}

}  // namespace tool
