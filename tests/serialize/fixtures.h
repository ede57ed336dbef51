// Small models, and ways to get at their files.
#pragma once

#include <string>

#include "support/testing.h"

namespace CNTK::test {

/// The argument of all these models: a sequence of pairs, named `x`.
Variable Pairs();
/// The numbers that a model gives when every argument is the sequence (1, 2), (3, 4), (5, 6).
Numbers Outcome(const FunctionPtr& model);

/// ReLU([1 3; 2 4] x + (-8, 0.5)).
FunctionPtr FeedForward();
/// h = operand + 0.5 PastValue(h), where the 0.5 is a parameter.
FunctionPtr Decay(const Variable& operand);
/// Decay(x), without its first step.
FunctionPtr Recurrent();
/// Decay(x) / x, as a block that holds two more.
FunctionPtr Blocks();

std::string BytesOf(const FunctionPtr& model);
FunctionPtr FromBytes(const std::string& bytes);
inline FunctionPtr Reloaded(const FunctionPtr& model) { return FromBytes(BytesOf(model)); }

/// The first record in a model's list `inputs` or `primitive_functions` that has this entry.
Dictionary& RecordWith(Dictionary& model, const wchar_t* list, const wchar_t* key, const DictionaryValue& value);

/// Files by name, which must be ASCII.
struct Folder : ScratchFolder {
    std::wstring Path(const std::string& name) const { return (path / name).wstring(); }
    std::string Read(const std::string& name) const;
    std::wstring Write(const std::string& name, const std::string& bytes) const;
    size_t FileCount() const;
};

}  // namespace CNTK::test
