// The checkpoints of a TrainingSession: one at PATH and, if all are kept, those at PATH0, PATH1 and so on.
#pragma once

#include <optional>
#include <string>

#include "cntk/training_session.h"

namespace CNTK::train {

/// Saves the trainer and the source's position, as the checkpoint with that number or else as the plain one.
void SaveSession(Trainer& trainer, const MinibatchSource& source, const std::wstring& path,
                 std::optional<size_t> number);

/// Restores both from one checkpoint's path.
void RestoreSession(Trainer& trainer, MinibatchSource& source, const std::wstring& path);

/// The path of the last checkpoint that a session with this configuration saved, if there is any.
std::optional<std::wstring> LatestCheckpoint(const CheckpointConfig& config);

}  // namespace CNTK::train
