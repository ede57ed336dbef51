// The two files of a checkpoint: the graph at PATH, and everything else at PATH.ckp.
#pragma once

#include <string>

#include "cntk/dictionary.h"

namespace CNTK::train {

/// Replaces both files. If it throws or is killed, ReadCheckpointState still matches the graph that is at the path.
void WriteCheckpoint(const std::wstring& path, Dictionary graph, Dictionary state);

/// The state that was saved with the graph at the path. It writes nothing.
Dictionary ReadCheckpointState(const std::wstring& path);

/// Whether a checkpoint was saved there.
bool HasCheckpoint(const std::wstring& path);

}  // namespace CNTK::train
