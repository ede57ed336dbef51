// What is checked of every kind of random graph.
#pragma once

#include <array>
#include <functional>

#include "support/testing.h"

namespace CNTK::test {

/// The reference back end, with no optional pass.
inline constexpr CompilerOptions kPlainest = {true, false, false, false, false, false};

/// The defaults, then each optional pass off.
inline constexpr std::array<CompilerOptions, 6> kEachPassOff = {{
    {},
    {.mergeDuplicates = false},
    {.fuseAddends = false},
    {.fuseMaps = false},
    {.keepChannelsLast = false},
    {.shareBuffers = false},
}};

/// Calls `check` with each seed below `count`, and names the seed of a failure. CNTK_TEST_SWEEP=n in the environment
/// takes n times as many.
void ForEachSeed(unsigned count, const std::function<void(unsigned seed)>& check);

/// The output in inference mode, followed by the OutputAndGradients.
Sequences AllResults(const FunctionPtr& function, const Values& arguments);

/// Compares each result to within a share of its largest element, since a sum's error follows its terms. That share
/// depends on the type that they were computed in.
void ExpectSameResults(const Sequences& actual, const Sequences& expected, DataType type);

/// Holds the device's back end, under each of kEachPassOff, against kPlainest.
void ExpectNoOptionChangesTheResults(const Bench& bench, const Variable& output);

}  // namespace CNTK::test
