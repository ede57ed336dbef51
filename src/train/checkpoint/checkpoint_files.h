// The two files of a checkpoint: the graph at PATH, and everything else at PATH.ckp.
#pragma once

#include <string>

#include "cntk/dictionary.h"

namespace CNTK::train {

/// The entries of the state.
constexpr const wchar_t* kVersion = L"Version";
constexpr const wchar_t* kLearners = L"Learners";
constexpr const wchar_t* kExternalState = L"ExternalState";
constexpr const wchar_t* kWorkers = L"DistributedState";

/// Replaces both files. If it throws or is killed, ReadCheckpointState still matches the graph that is at the path.
void WriteCheckpoint(const std::wstring& path, Dictionary graph, Dictionary state);

/// The state that goes with the graph at the path. It writes nothing.
Dictionary ReadCheckpointState(const std::wstring& path);

/// Throws if the state is cut short, or was saved with another graph than the one at the path.
void RequireWholePair(const std::wstring& path, const Dictionary& state);

/// Whether a checkpoint was saved there.
bool HasCheckpoint(const std::wstring& path);

}  // namespace CNTK::train
