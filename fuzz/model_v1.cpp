// Models from before CNTK 2.0, which load from a stream but not from a buffer.
#include <sstream>

#include "support/exercise.h"
#include "support/harness.h"

void CNTK::fuzz::TestOne(const std::string& bytes) {
    std::istringstream stream(bytes);
    ExerciseModel(Function::Load(stream));
}
