// One Function takes another size on each call, forward and backward.
#include "support/testing.h"

namespace CNTK::test {
namespace {

struct Call {
    Numbers operand, output, gradient;
};

struct FreeCase {
    const char* name;
    FunctionPtr (*build)(const Variable&);
    std::vector<Call> calls;
};

FunctionPtr Strided(const Variable& x, int begin, int stride) {
    return Slice(x, std::vector{Axis(0)}, {begin}, {0}, std::vector{stride});
}

const std::vector<FreeCase> kFreeCases = {
    {"global maximum",
     [](const Variable& x) { return Pooling(x, PoolingType::Max, NDShape::Unknown()); },
     {{{1, 3}, {3}, {0, 1}}, {{1, 2, 9, 4}, {9}, {0, 0, 1, 0}}, {{5}, {5}, {1}}}},
    {"global average",
     [](const Variable& x) { return Pooling(x, PoolingType::Average, NDShape::Unknown()); },
     {{{1, 3}, {2}, {0.5, 0.5}}, {{1, 2, 9, 4}, {4}, {0.25, 0.25, 0.25, 0.25}}, {{5}, {5}, {1}}}},
    {"every second",
     [](const Variable& x) { return Strided(x, 1, 2); },
     {{{1, 2, 3}, {2}, {0, 1, 0}}, {{1, 2, 3, 4, 5, 6}, {2, 4, 6}, {0, 1, 0, 1, 0, 1}}, {{7, 8}, {8}, {0, 1}}}},
    {"every second, backward",
     [](const Variable& x) { return Strided(x, 0, -2); },
     {{{1, 2, 3}, {3, 1}, {1, 0, 1}}, {{1, 2, 3, 4}, {4, 2}, {0, 1, 0, 1}}, {{7}, {7}, {1}}}},
};

TEST(FreeDimensions, OneProgramServesEverySize) {
    for (const FreeCase& row : kFreeCases) {
        SCOPED_TRACE(row.name);
        const Variable x = InputVariable({NDShape::FreeDimension, 1}, DataType::Double, true, L"x", BatchAxis());
        const FunctionPtr y = row.build(x);
        const size_t programs = CompiledProgramCount();
        for (const Call& call : row.calls) {
            Values outputs = {{y, nullptr}}, gradients = {{x, nullptr}};
            const ValuePtr operand = std::make_shared<Value>(Array({call.operand.size(), 1}, call.operand));
            y->Gradients({{x, operand}}, gradients, outputs, TestedDevice());
            ExpectNear(NumbersOf(outputs.at(y)), call.output);
            ExpectNear(NumbersOf(gradients.at(x)), call.gradient);
        }
        EXPECT_EQ(CompiledProgramCount(), programs + 1);
    }
}

}  // namespace
}  // namespace CNTK::test
