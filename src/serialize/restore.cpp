// Function::Restore. Uids differ from run to run, so the saved model is matched by position.
#include <algorithm>

#include "cntk/comparison.h"
#include "graph/walk.h"
#include "serialize/records.h"

namespace CNTK {

using namespace detail;

namespace {

std::string Summary(const Variable& variable) {
    return fmt::format("{} of {}{}, with the dynamic axes {}{}", Describe(variable), variable.GetDataType(),
                       variable.IsSparse() ? ", sparse" : "", variable.DynamicAxes(),
                       variable.NeedsGradient() ? " and a gradient" : "");
}

void RequireMatch(const char* what, const std::vector<Variable>& mine, const std::vector<Variable>& saved) {
    if (mine.size() != saved.size())
        Reject("the graph has {} {}, but the file has {}.", mine.size(), what, saved.size());
    for (size_t i = 0; i < mine.size(); ++i) {
        // Making a constant's value may settle its data type, as it did when the file was saved.
        if (mine[i].IsConstant()) mine[i].GetValue();
        if (!Internal::AreEquivalent(mine[i], saved[i]))
            Reject("the graph has {}, where the file has {}.", Summary(mine[i]), Summary(saved[i]));
    }
}

// The positions of the leaves that are to be overwritten. One that is read-only must be right already.
std::vector<size_t> LeavesToCopy(const std::vector<Variable>& mine, const std::vector<Variable>& saved) {
    std::vector<size_t> positions;
    for (size_t i = 0; i < mine.size(); ++i) {
        if (!IsStored(mine[i])) continue;
        if (!mine[i].GetValue()->IsReadOnly())
            positions.push_back(i);
        else if (!Internal::AreEqual(*mine[i].GetValue(), *saved[i].GetValue()))
            Reject("{} is read-only, and the file has another value for it.", Describe(mine[i]));
    }
    return positions;
}

std::vector<Function*> RandomNodes(const Function& function) {
    std::vector<Function*> nodes = WalkGraph(function, {.intoBlocks = true}).preorder;
    std::erase_if(nodes, [](const Function* node) {
        return node->State().def == nullptr || !node->Attributes().Contains(key::kRandomSeed);
    });
    return nodes;
}

void CopyRandomState(const Function& from, const Function& to) {
    const std::scoped_lock lock(to.State().mutex);
    for (const wchar_t* attribute : {key::kRandomSeed, key::kRandomOffset})
        if (from.Attributes().Contains(attribute)) to.State().attributes[attribute] = from.Attributes()[attribute];
}

void RestoreFrom(const Function& saved, const Function& function) {
    if (function.Name() != saved.Name())
        Reject("the graph is named '{}', but the file's is named '{}'.", Utf8(function.Name()), Utf8(saved.Name()));
    const std::vector<Variable> leaves = WalkGraph(function).leaves, savedLeaves = WalkGraph(saved).leaves;
    RequireMatch("leaves", leaves, savedLeaves);
    RequireMatch("outputs", function.Outputs(), saved.Outputs());
    const std::vector<Function*> random = RandomNodes(function), savedRandom = RandomNodes(saved);
    if (random.size() != savedRandom.size())
        Throw<std::logic_error>("the graph has {} random operators, but the file has {}.", random.size(),
                                savedRandom.size());

    for (const size_t position : LeavesToCopy(leaves, savedLeaves)) {
        leaves[position].GetValue()->CopyFrom(*savedLeaves[position].GetValue());
        RecordUpdate(leaves[position]);
    }
    for (size_t i = 0; i < random.size(); ++i) CopyRandomState(*savedRandom[i], *random[i]);
}

}  // namespace

void Function::Restore(const std::wstring& path) {
    const FunctionPtr saved = Load(path, DeviceDescriptor::CPUDevice());
    WithContext([&] { RestoreFrom(*saved, *this); }, [&] { return fmt::format("Cannot restore '{}'", Utf8(path)); });
}

}  // namespace CNTK
