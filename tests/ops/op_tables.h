// Tables of operator cases, in which a new case is a new row.
#pragma once

#include "support/testing.h"

namespace CNTK::test {

using BuildOp = std::function<Variable(Bench&)>;

struct ValueRow {
    const char* name;
    BuildOp build;
    NDShape shape;
    Numbers expected;
};

struct GradientRow {
    const char* name;
    BuildOp build;
};

struct RefusalRow {
    BuildOp build;
    std::vector<std::string> messageParts;
};

/// In float and in double.
void ExpectValueRows(const std::vector<ValueRow>& rows);
/// Against finite differences.
void ExpectGradientRows(const std::vector<GradientRow>& rows);
/// Each must throw when it is built or evaluated.
void ExpectRefusalRows(const std::vector<RefusalRow>& rows);

/// Saves a model, lets `edit` change its root's record, and loads it on the original's arguments.
FunctionPtr WithEditedRoot(const FunctionPtr& model, const std::function<void(Dictionary& record)>& edit);
FunctionPtr WithRootAttribute(const FunctionPtr& model, const std::wstring& key, const DictionaryValue& value);
inline FunctionPtr Reloaded(const FunctionPtr& model) {
    return WithEditedRoot(model, [](Dictionary&) {});
}

/// h[t] = step(h[t - 1]), from zeros.
FunctionPtr RecurrenceOf(const Variable& like, const std::function<FunctionPtr(const Variable& previous)>& step);

/// An input with the batch axis whose sample shape has open dimensions.
Variable OpenBatch(Bench& bench, const NDShape& declared, const NDShape& actual, const Numbers& numbers);

/// 1, 2, 3 and so on.
Numbers Counting(size_t count);

}  // namespace CNTK::test
