// Runs a model over a file, a minibatch at a time.

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "cntk/ops/shape.h"
#include "cntk/ops/storage.h"
#include "core/data_type.h"
#include "core/platform/terminal.h"
#include "csv_columns.h"
#include "output.h"

namespace tool {

using namespace CNTK;

namespace {

// ---- Fitting the model to tables of numbers ----

bool IsPerRow(const Port& port) {
    return port.variable.HasBatchAxis() || port.variable.DynamicAxes() == Axis::UnknownDynamicAxes();
}

// An output without a batch axis would depend on how the rows fall into minibatches.
void KeepRowOutputs(Model& model, bool wereChosen) {
    std::vector<Port> outputs = model.outputs;
    if (!wereChosen && std::ranges::any_of(outputs, IsPerRow)) std::erase_if(outputs, std::not_fn(IsPerRow));
    model.Keep(outputs);
    for (const Port& output : model.outputs)
        if (!IsPerRow(output)) Fail("'{}' has no value for each row. Choose another output with --node.", output.label);
    for (const Port& input : model.inputs)
        if (!IsPerRow(input)) Fail("The input '{}' has no batch axis, so rows cannot feed it.", input.label);
}

void TakeVectors(Model& model, DataType type) {
    model.ReplaceInputs([&](const Port& input) {
        const NDShape& shape = input.variable.Shape();
        if (shape.IsUnknown() || shape.HasUnboundDimension())
            Fail("The shape of '{0}' is {1}. Give it with --shape, as in --shape '{0}=8x8'.", input.label,
                 ShapeText(shape));
        // An exact input checks the real numbers that it is fed, where a Cast would drop their fractions.
        const DataType wanted = input.variable.GetDataType(), taken = detail::IsExact(wanted) ? wanted : type;
        Variable fed = InputLike(input, {shape.TotalSize()}, taken, false);
        if (fed.Shape() != shape) fed = Reshape(fed, shape);
        return wanted == taken || wanted == DataType::Unknown ? fed : Variable(Cast(fed, wanted));
    });
}

void GiveOneType(Model& model, DataType type) {
    std::vector<Port> outputs = model.outputs;
    for (Port& output : outputs)
        if (output.variable.GetDataType() != type) output.variable = Cast(output.variable, type);
    model.Keep(outputs);
}

bool NeedDoubles(const std::vector<Port>& ports) {
    return std::ranges::any_of(ports, [](const Port& port) {
        const DataType type = port.variable.GetDataType();
        return type == DataType::Double || detail::IsExact(type);
    });
}

// ---- Writing results ----

// One output for one minibatch.
template <typename T>
struct Result {
    Result(const Variable& output, const Value& value)
        : width(value.Shape().SubShape(0, output.Shape().Rank()).TotalSize()) {
        value.CopyVariableValueTo(output, sequences);
    }

    size_t Steps(size_t sequence) const { return width == 0 ? 0 : sequences[sequence].size() / width; }

    size_t width;
    std::vector<std::vector<T>> sequences;
};

template <typename T>
class ResultTable {
public:
    ResultTable(const Model& model, const EvalOptions& options) : m_model(model), m_options(options) {}

    /// The next rows, after the header if they are the first.
    std::string Rows(const Minibatch& minibatch) {
        const std::vector<Result<T>> results = Evaluate(minibatch);
        if (m_widths.empty()) AddHeader(results, minibatch.hasSequences);
        if (!std::ranges::equal(results, m_widths, {}, &Result<T>::width))
            Fail("The size of an output changes from id {} on, so it does not fit a table.", minibatch.ids.front());
        for (size_t sequence = 0; sequence < minibatch.ids.size(); ++sequence) {
            size_t steps = 1;
            for (const Result<T>& result : results) steps = std::max(steps, result.Steps(sequence));
            for (size_t step = 0; step < steps; ++step) {
                m_text += TextCell(minibatch.ids[sequence]);
                if (m_hasSteps) AddCell(step + 1);
                for (const Result<T>& result : results) AddCells(result, sequence, step);
                m_text += '\n';
            }
        }
        return std::exchange(m_text, {});
    }

private:
    std::vector<Result<T>> Evaluate(const Minibatch& minibatch) const {
        std::unordered_map<Variable, ValuePtr> values;
        for (const Port& output : m_model.outputs) values[output.variable] = nullptr;
        m_model.function->Evaluate(minibatch.values, values, m_model.device);
        std::vector<Result<T>> results;
        for (const auto& [label, variable] : m_model.outputs)
            if (results.emplace_back(variable, *values.at(variable)).sequences.size() != minibatch.ids.size())
                Fail("'{}' has no value for each row. Choose another output with --node.", label);
        return results;
    }

    size_t CellCount(const Result<T>& result) const { return m_options.argmax ? 1 : result.width; }

    void AddHeader(const std::vector<Result<T>>& results, bool hasSequences) {
        m_hasSteps = hasSequences && std::ranges::any_of(m_model.outputs, &Variable::HasSequenceAxis, &Port::variable);
        m_text = m_hasSteps ? "id,step" : "id";
        for (size_t output = 0; output < results.size(); ++output) {
            m_widths.push_back(results[output].width);
            const size_t count = CellCount(results[output]);
            for (size_t cell = 0; cell < count; ++cell)
                m_text += ',' + TextCell(ColumnName(m_model.outputs[output], cell, count));
        }
        m_text += '\n';
    }

    template <typename Number>
    void AddCell(Number number) {
        std::array<char, 32> digits{','};
        m_text.append(digits.data(), std::to_chars(&digits[1], &digits.back(), number).ptr);
    }

    void AddCells(const Result<T>& result, size_t sequence, size_t step) {
        if (step >= result.Steps(sequence)) {
            m_text.append(CellCount(result), ',');
            return;
        }
        const std::span numbers(&result.sequences[sequence][step * result.width], result.width);
        if (m_options.argmax) return AddCell(std::ranges::max_element(numbers) - numbers.begin());
        for (const T number : numbers) AddCell(number);
    }

    const Model& m_model;
    const EvalOptions& m_options;
    std::vector<size_t> m_widths;
    bool m_hasSteps = false;
    std::string m_text;
};

template <typename T>
void Run(Model& model, DataFile& file, const EvalOptions& options) {
    GiveOneType(model, AsDataType<T>());
    ResultTable<T> table(model, options);
    Progress progress;
    // A bar would garble results that go to the same terminal.
    const bool showsProgress = !options.resultPath.empty() || !platform::IsTerminal(stdout);
    size_t rows = 0;
    WriteResult(options.resultPath, [&](std::ostream& stream) {
        const auto add = [&](const Minibatch& minibatch) {
            Write(stream, table.Rows(minibatch));
            if (showsProgress) progress.Show(rows += minibatch.rows, "rows", minibatch.fractionDone);
        };
        IsCtf(file) ? ReadCtf(file.Path(), model, options, add) : ReadCsv(file, model, options, add);
    });
}

}  // namespace

void Eval(const ModelOptions& modelOptions, const EvalOptions& options) {
    for (const std::string& source : {modelOptions.path, options.dataPath}) RequireDistinct(options.resultPath, source);
    Model model = LoadModel(modelOptions, /*isForRows=*/true);
    DataFile file(options.dataPath);
    KeepRowOutputs(model, !modelOptions.outputs.empty());
    if (model.inputs.empty()) Fail("The model has no input.");
    TakeVectors(model, NeedDoubles(model.inputs) && !IsCtf(file) ? DataType::Double : DataType::Float);
    (NeedDoubles(model.outputs) ? Run<double> : Run<float>)(model, file, options);
}

}  // namespace tool
