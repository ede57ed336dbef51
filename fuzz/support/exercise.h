// Uses what was loaded, since a parser may let through what only fails later.
#pragma once

#include "CNTKLibrary.h"

namespace CNTK::fuzz {

/// Describes the model, saves it and, if all its values are small, evaluates it.
void ExerciseModel(const FunctionPtr& model);

/// Reads the files together: in order, shuffled and truncated, with a checkpoint on the way.
void ExerciseData(const std::vector<Deserializer>& files);
inline void ExerciseData(const Deserializer& file) { ExerciseData(std::vector{file}); }

/// The same, shuffled in frame mode.
void ExerciseFrames(const std::vector<Deserializer>& files);

}  // namespace CNTK::fuzz
