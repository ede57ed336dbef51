// Pieces of work that reach most of the library. They keep no statics, and give the same numbers at every call.
#pragma once

#include <array>
#include <string>
#include <vector>

namespace CNTK::test {

/// Each builds its own graph. The products are large enough for the pool to share them out.
std::vector<float> EvaluateNetwork();
std::vector<float> TrainNetwork();
std::vector<float> SaveAndLoadNetwork();
/// Reads a text file of many chunks, ahead on several threads.
std::vector<float> ReadTextFile();

struct Work {
    const char* name;
    std::vector<float> (*run)();
};

constexpr std::array<Work, 4> kWork = {{{"evaluating", EvaluateNetwork},
                                        {"training", TrainNetwork},
                                        {"saving", SaveAndLoadNetwork},
                                        {"reading", ReadTextFile}}};

}  // namespace CNTK::test
