#include "network/random_checks.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace CNTK::test {

void ForEachSeed(unsigned count, const std::function<void(unsigned)>& check) {
    if (const char* sweep = std::getenv("CNTK_TEST_SWEEP")) count *= std::stoi(sweep);
    for (unsigned seed = 0; seed < count; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        EXPECT_NO_THROW(check(seed));
    }
}

Sequences AllResults(const FunctionPtr& function, const Values& arguments) {
    Values outputs = {{function, nullptr}};
    function->Evaluate(arguments, outputs, TestedDevice());
    Sequences results = {NumbersOf(outputs.at(function))};
    for (const ValuePtr& value : OutputAndGradients(function, arguments)) results.push_back(NumbersOf(value));
    return results;
}

void ExpectSameResults(const Sequences& actual, const Sequences& expected, DataType type) {
    const double share = type == DataType::Double ? 1e-9 : 1e-3;
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
        SCOPED_TRACE(testing::Message() << "result " << i);
        ExpectWithin(actual[i], expected[i], share * std::max(1.0, LargestMagnitude(expected[i])));
    }
}

void ExpectNoOptionChangesTheResults(const Bench& bench, const Variable& output) {
    const auto runWith = [&](const CompilerOptions& options) {
        const UsingOptions scope(options);
        return AllResults(Combine({output}), bench.arguments);
    };
    const Sequences plain = runWith(kPlainest);
    for (size_t i = 0; i < kEachPassOff.size(); ++i) {
        SCOPED_TRACE(testing::Message() << "options " << i);
        ExpectSameResults(runWith(kEachPassOff[i]), plain, bench.type);
    }
}

}  // namespace CNTK::test
