// Every operator in Float16, forward and backward, against the same graph in double on the same numbers.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>
#include <regex>
#include <set>

#include "PrimitiveOpType.h"
#include "ops/every_operator.h"

namespace CNTK::test {
namespace {

using Code = PrimitiveOpType;

// The codes of a graph's nodes, with those inside its blocks.
std::multiset<Code> CodesOf(const FunctionPtr& function) {
    const Dictionary saved = function->Serialize();
    std::multiset<Code> codes;
    for (const DictionaryValue& node : saved[L"primitive_functions"].Value<std::vector<DictionaryValue>>())
        codes.insert(static_cast<Code>(node.Value<Dictionary>()[L"op"].Value<size_t>()));
    return codes;
}

// Each result and gradient is rounded to 11 bits as it leaves the graph, and so are a primitive's constants. One
// rounding moves a result by at most 2^-11 of its largest element. Between several primitives, rounded terms may
// cancel; those are about as large as the operands and the output's gradient, which are near 1.
void ExpectHalfMatchesDouble(const OperatorRow& row) {
    RowOperands halves(DataType::Float16), doubles(DataType::Double);
    const Variable y = row.build(halves);
    const FunctionPtr function = Combine({y}), exact = Combine({row.build(doubles)});
    const std::multiset<Code> codes = CodesOf(function);
    const size_t roundings = codes.size() - codes.count(Code::Combine) - codes.count(Code::Block);
    const auto expectClose = [&](const Variable& variable, const ValuePtr& actual, const ValuePtr& expected) {
        SCOPED_TRACE(variable.AsString());
        EXPECT_EQ(actual->GetDataType(), variable.GetDataType());
        const Numbers numbers = NumbersOf(expected);
        // The kernels' own rounding, in float, comes on top.
        const double share = static_cast<double>(roundings) * 0x1p-11 + 0x1p-18;
        ExpectWithin(NumbersOf(actual), numbers,
                     share * std::max(LargestMagnitude(numbers), roundings > 1 ? 1.0 : 0.0));
    };

    EXPECT_EQ(y.GetDataType(), DataType::Float16);
    expectClose(y, halves.Evaluate(y), doubles.Evaluate(exact));
    const std::vector<ValuePtr> actual = OutputAndGradients(function, halves.arguments),
                                expected = OutputAndGradients(exact, doubles.arguments);
    std::vector<Variable> variables = LearnableLeaves(function);
    variables.insert(variables.begin(), y);
    ASSERT_EQ(expected.size(), variables.size());
    for (size_t i = 0; i < variables.size(); ++i) expectClose(variables[i], actual[i], expected[i]);
}

TEST(HalfOperators, MatchDouble) {
    for (const OperatorRow& row : EveryOperator()) {
        SCOPED_TRACE(row.text);
        EXPECT_NO_THROW(ExpectHalfMatchesDouble(row));
    }
}

TEST(HalfOperators, RoundOnlyWhatIsStoredOrCast) {
    Bench b(DataType::Float16);
    b.ExpectValues(Round(b.Batch({2}, {1023, 1025})), {2}, {1023, 1025}, 0);
    b.ExpectValues(ElementDivide(b.Batch({1}, {0x1p-10}), b.Batch({1}, {0x1p-20})), {1}, {1024}, 0);
    b.ExpectValues(ReduceL2(b.Batch({2}, {3000, 4000}), {Axis(0)}), {1}, {5000}, 0);
    const Variable sum = b.Batch({1}, {2048}) + b.Scalar(1);
    b.ExpectValues(sum - b.Scalar(2048), {1}, {1}, 0);
    b.ExpectValues(Cast(sum, DataType::Float16) - b.Scalar(2048), {1}, {0}, 0);
}

TEST(HalfOperators, UseEveryPrimitiveThatRuns) {
    std::multiset<Code> used = {Code::CustomProxyOp, Code::LatticeSequenceWithSoftmax};
    for (const OperatorRow& row : EveryOperator()) {
        RowOperands halves(DataType::Float16);
        used.merge(CodesOf(Combine({row.build(halves)})));
    }
    for (unsigned code = 0; code < static_cast<unsigned>(Code::UnknownOP); ++code)
        EXPECT_TRUE(used.contains(static_cast<Code>(code))) << "No row uses the PrimitiveOpType " << code;
}

// The functions that a header declares to return a FunctionPtr, outside namespace Internal.
std::vector<std::string> OperatorsDeclaredIn(const std::filesystem::path& header) {
    const std::regex opens(R"(^namespace (Sequence|Internal) \{)"), declares(R"(^\w+ FunctionPtr (\w+\())");
    std::vector<std::string> names;
    std::ifstream file(header);
    std::string scope;
    for (std::string line; std::getline(file, line);) {
        std::smatch match;
        if (std::regex_search(line, match, opens)) scope = match.str(1) + "::";
        if (line.starts_with("}  // namespace")) scope.clear();
        if (scope != "Internal::" && std::regex_search(line, match, declares)) names.push_back(scope + match.str(1));
    }
    return names;
}

TEST(HalfOperators, IncludeEveryPublicOperatorThatRuns) {
    std::set<std::string> called = {"CustomProxyOp(", "LatticeSequenceWithSoftmax("};
    const std::regex call(R"([\w:]+\()");
    for (const OperatorRow& row : EveryOperator())
        for (std::cregex_iterator match(row.text, row.text + std::strlen(row.text), call), end; match != end; ++match)
            called.insert(match->str());

    size_t declared = 0;
    for (const auto& header : std::filesystem::directory_iterator(CNTK_TESTS_FOLDER "/../include/cntk/ops")) {
        for (const std::string& name : OperatorsDeclaredIn(header)) {
            EXPECT_TRUE(called.contains(name)) << "No row calls " << name << ")";
            ++declared;
        }
    }
    EXPECT_GT(declared, 150) << "The headers were misread.";
}

}  // namespace
}  // namespace CNTK::test
