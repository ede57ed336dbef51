// Function::Restore. Uids differ from run to run, so the saved model is matched by position. The exception
// is a version 1 model that was made from this very graph.
#include <algorithm>

#include "cntk/comparison.h"
#include "graph/user_code.h"
#include "graph/walk.h"
#include "serialize/files.h"
#include "serialize/legacy/network.h"
#include "serialize/model/records.h"
#include "tensor/array_state.h"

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
        // Making a constant's value may decide its data type, as it did when the file was saved.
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
    std::erase_if(nodes, [](const Function* node) { return !node->State().running.Stream(); });
    return nodes;
}

void CopyValues(const std::vector<Variable>& from, const std::vector<Variable>& to) {
    for (const size_t position : LeavesToCopy(to, from)) {
        to[position].GetValue()->CopyFrom(*from[position].GetValue());
        RecordUpdate(to[position]);
    }
}

// Version 1 dissolves blocks and reorders outputs, but keeps uids. False if the two share none.
bool RestoreByUid(const Function& saved, const Function& function) {
    std::unordered_map<std::wstring, Variable> byUid;
    for (const Variable& leaf : WalkGraph(saved).leaves) byUid.emplace(leaf.Uid(), leaf);
    const std::vector<Variable> leaves = WalkGraph(function).leaves;
    if (std::ranges::none_of(leaves, [&](const Variable& leaf) { return byUid.contains(leaf.Uid()); })) return false;

    std::vector<Variable> from, to;
    for (const Variable& leaf : leaves) {
        const auto found = byUid.find(leaf.Uid());
        if (leaf.IsParameter() && found == byUid.end()) Reject("the file has no value for {}.", Describe(leaf));
        if (!IsStored(leaf) || found == byUid.end()) continue;
        const NDArrayViewPtr value = found->second.GetValue();
        if (value->Shape().TotalSize() != leaf.Shape().TotalSize())
            Reject("the graph has {}, where the file has {}.", Describe(leaf), Describe(found->second));
        from.push_back(Constant(ConvertedArray(*value, leaf.GetValue()->GetDataType())->AsShape(leaf.Shape())));
        to.push_back(leaf);
    }
    CopyValues(from, to);
    return true;
}

void RestoreByPosition(const Function& saved, const Function& function) {
    if (function.Name() != saved.Name())
        Reject("the graph is named '{}', but the file's is named '{}'.", Utf8(function.Name()), Utf8(saved.Name()));
    const std::vector<Variable> leaves = WalkGraph(function).leaves, savedLeaves = WalkGraph(saved).leaves;
    RequireMatch("leaves", leaves, savedLeaves);
    RequireMatch("outputs", function.Outputs(), saved.Outputs());
    const std::vector<Function*> random = RandomNodes(function), savedRandom = RandomNodes(saved);
    if (random.size() != savedRandom.size())
        Throw<std::logic_error>("the graph has {} random operators, but the file has {}.", random.size(),
                                savedRandom.size());

    CopyValues(savedLeaves, leaves);
    for (size_t i = 0; i < random.size(); ++i)
        random[i]->State().running.SetStream(savedRandom[i]->State().running.Stream().value());
}

}  // namespace

void Function::RestoreFromCheckpoint(const Dictionary& model) {
    RestoreByPosition(*Deserialize(model, DeviceDescriptor::CPUDevice()), *this);
}

void Function::Restore(const std::wstring& path) {
    const FunctionPtr saved = Load(path, DeviceDescriptor::CPUDevice());
    bool isLegacy = false;
    ReadFile(path, [&](std::istream& file) { isLegacy = legacy::BeginsNetwork(file); });
    const auto restore = [&] {
        if (!isLegacy || !RestoreByUid(*saved, *this)) RestoreByPosition(*saved, *this);
    };
    WithContextOnOurErrors(restore, [&] { return fmt::format("Cannot restore '{}'", Utf8(path)); });
}

}  // namespace CNTK
