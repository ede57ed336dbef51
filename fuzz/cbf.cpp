// The CNTK binary format.
#include "support/exercise.h"
#include "support/harness.h"

void CNTK::fuzz::TestOne(const std::string& bytes) { ExerciseData(CBFDeserializer(ScratchFile("data.cbf", bytes))); }
