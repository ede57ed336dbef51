#include "ops/op_tables.h"

#include <numeric>

namespace CNTK::test {

void ExpectValueRows(const std::vector<ValueRow>& rows) {
    for (const ValueRow& row : rows) {
        for (const DataType type : {DataType::Float, DataType::Double}) {
            SCOPED_TRACE(testing::Message() << row.name << " in " << DataTypeName(type));
            Bench bench(type);
            EXPECT_NO_THROW(bench.ExpectValues(row.build(bench), row.shape, row.expected));
        }
    }
}

void ExpectGradientRows(const std::vector<GradientRow>& rows) {
    for (const GradientRow& row : rows) {
        SCOPED_TRACE(row.name);
        Bench bench;
        EXPECT_NO_THROW(bench.ExpectGradientsMatchFiniteDifferences(row.build(bench)));
    }
}

void ExpectRefusalRows(const std::vector<RefusalRow>& rows) {
    for (const RefusalRow& row : rows) {
        Bench bench;
        ExpectThrows([&] { bench.Evaluate(row.build(bench)); }, row.messageParts);
    }
}

FunctionPtr WithEditedRoot(const FunctionPtr& model, const std::function<void(Dictionary&)>& edit) {
    Dictionary saved = model->Serialize();
    edit(saved[L"primitive_functions"].Value<std::vector<DictionaryValue>>().back().Value<Dictionary>());
    const FunctionPtr loaded = Function::Deserialize(saved, TestedDevice());
    std::unordered_map<Variable, Variable> originals;
    for (size_t i = 0; i < model->Arguments().size(); ++i) originals[loaded->Arguments()[i]] = model->Arguments()[i];
    return loaded->Clone(ParameterCloningMethod::Share, originals);
}

FunctionPtr WithRootAttribute(const FunctionPtr& model, const std::wstring& key, const DictionaryValue& value) {
    return WithEditedRoot(model, [&](Dictionary& record) { record[L"attributes"].Value<Dictionary>()[key] = value; });
}

FunctionPtr RecurrenceOf(const Variable& like, const std::function<FunctionPtr(const Variable&)>& step) {
    const Variable previous = PlaceholderVariable(like.Shape(), like.GetDataType(), L"", like.DynamicAxes());
    const FunctionPtr state = step(previous);
    return state->ReplacePlaceholders({{previous, PastValue(state)}});
}

Variable OpenBatch(Bench& bench, const NDShape& declared, const NDShape& actual, const Numbers& numbers) {
    const NDShape shape = actual.AppendShape({numbers.size() / actual.TotalSize()});
    return bench.Feed(InputVariable(declared, bench.type, true, L"", BatchAxis()),
                      std::make_shared<Value>(Array(shape, numbers, bench.type)));
}

Numbers Counting(size_t count) {
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1);
    return numbers;
}

}  // namespace CNTK::test
