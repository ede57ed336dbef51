// The tables that the tests of operators on images are made of.
#pragma once

#include <numeric>

#include "support/testing.h"

namespace CNTK::test::images {

using Build = std::function<FunctionPtr(Bench&)>;
using Sizes = std::vector<size_t>;
using Flags = std::vector<bool>;

inline Numbers Counting(size_t count) {
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), 1);
    return numbers;
}

/// One sample, which counts up from 1.
inline Variable Ramp(Bench& bench, const NDShape& shape) { return bench.Batch(shape, Counting(shape.TotalSize())); }

/// Feeds an input, whose shape may be open, one sample that counts up from 1.
inline Variable FeedRamp(Bench& bench, const Variable& input, const NDShape& shape) {
    return bench.Feed(input,
                      std::make_shared<Value>(Array(shape.AppendShape({1}), Counting(shape.TotalSize()), bench.type)));
}

inline Variable OpenInput(const NDShape& shape) {
    return InputVariable(shape, DataType::Double, true, L"", BatchAxis());
}

struct Worked {
    const char* name;
    Build build;
    NDShape shape;
    Numbers expected;
};

/// Checks the values in both precisions.
inline void ExpectWorked(const std::vector<Worked>& rows) {
    for (const Worked& row : rows) {
        SCOPED_TRACE(row.name);
        for (const DataType type : {DataType::Float, DataType::Double}) {
            Bench bench(type);
            EXPECT_NO_THROW(bench.ExpectValues(row.build(bench), row.shape, row.expected, 1e-5));
        }
    }
}

inline void ExpectGradients(const std::vector<std::pair<const char*, Build>>& rows) {
    for (const auto& [name, build] : rows) {
        SCOPED_TRACE(name);
        Bench bench;
        EXPECT_NO_THROW(bench.ExpectGradientsMatchFiniteDifferences(build(bench)));
    }
}

/// Each row gives part of the message with which building or evaluating fails.
inline void ExpectRefusals(const std::vector<std::pair<std::string, Build>>& rows) {
    for (const auto& row : rows) {
        Bench bench;
        ExpectThrows([&] { bench.Evaluate(row.second(bench)); }, {row.first});
    }
}

/// Holds the CPU back end against the reference one, for values and gradients, on the graphs of that many seeds.
inline void ExpectBackEndsAgree(unsigned seeds, const Build& build) {
    for (unsigned seed = 0; seed < seeds; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        Bench bench(seed % 3 == 0 ? DataType::Double : DataType::Float, seed);
        const FunctionPtr y = build(bench), loss = Sin(y);
        const auto results = [&](bool reference) {
            const UsingOptions options({.referenceBackEnd = reference});
            Numbers all = NumbersOf(bench.Train(y));
            for (const Variable& leaf : y->Inputs())
                if (leaf.NeedsGradient()) std::ranges::copy(bench.Gradient(loss, leaf), std::back_inserter(all));
            return all;
        };
        ExpectNear(results(false), results(true), 2e-4);
    }
}

}  // namespace CNTK::test::images
