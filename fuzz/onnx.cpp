// ONNX files. Their first bytes tell Load what they are.
#include "support/exercise.h"
#include "support/harness.h"

void CNTK::fuzz::TestOne(const std::string& bytes) { ExerciseModel(Function::Load(bytes.data(), bytes.size())); }
