// From a graph to records.
#include <algorithm>
#include <unordered_set>

#include "PrimitiveOpType.h"
#include "graph/op_def.h"
#include "graph/walk.h"
#include "serialize/model/model.h"
#include "serialize/model/records.h"
#include "serialize/model/user_functions.h"

namespace CNTK::detail {
namespace {

// Files tell things apart by uid, but two loaded models may have the same ones. The first to claim a uid keeps it.
class UniqueUids {
public:
    /// Takes a uid, and those of that many outputs.
    std::wstring Claim(const std::wstring& wanted, size_t outputCount = 0) {
        for (std::wstring uid = wanted;; uid = wanted + L"_" + std::to_wstring(++m_renamed)) {
            std::vector<std::wstring> needed = {uid};
            for (size_t i = 0; i < outputCount; ++i) needed.push_back(OutputUid(uid, i));
            if (std::ranges::any_of(needed, [&](const std::wstring& one) { return m_taken.contains(one); })) continue;
            m_taken.insert(needed.begin(), needed.end());
            return uid;
        }
    }

private:
    std::unordered_set<std::wstring> m_taken;
    size_t m_renamed = 0;
};

Dictionary StoredAttributes(Function& node) {
    const FunctionState& state = node.State();
    Dictionary attributes = CopyOfAttributes(node);
    // Left to itself, a reader would derive the axis's name from a uid, which saving may change.
    if (state.def != nullptr && state.def->namesAxis && HasKnownAxes(OutputsOf(node)[0]))
        attributes[key::kNewDynamicAxes] = ToList(OutputsOf(node)[0].DynamicAxes());
    return attributes;
}

class ModelWriter {
public:
    Dictionary Write(const Function& function) {
        const Walk walk = WalkGraph(function, {.intoBlocks = true});
        for (const Variable& leaf : walk.leaves) AddLeaf(leaf);
        for (Function* node : walk.preorder) NameNode(*node);
        // CNTK's own order. Others are valid, but change the uids that it makes while loading, which can then clash.
        std::for_each(walk.preorder.rbegin(), walk.preorder.rend(), [&](Function* node) { AddNode(*node); });

        Dictionary model = CompositeRecord(function);
        model[key::kInputs] = std::move(m_variableRecords);
        model[key::kNodes] = std::move(m_nodeRecords);
        return model;
    }

private:
    void AddLeaf(const Variable& leaf) {
        if (m_variableUids.contains(leaf)) return;
        m_variableUids[leaf] = m_uids.Claim(leaf.Uid());
        AddVariable(leaf);
    }

    void NameNode(Function& node) {
        const std::vector<Variable>& outputs = node.State().outputs;
        const std::wstring& uid = m_nodeUids[&node] = m_uids.Claim(node.Uid(), OutputsOf(node).size());
        for (size_t i = 0; i < outputs.size(); ++i) m_variableUids[outputs[i]] = OutputUid(uid, i);
    }

    // An output has a record only if it is used before its node is listed, and the record is then a placeholder's.
    void AddVariable(const Variable& variable) {
        if (!m_listed.insert(variable).second) return;
        const VariableKind kind = variable.IsOutput() ? VariableKind::Placeholder : variable.Kind();
        Dictionary record = NewRecord(kVariableRecord, m_variableUids.at(variable), variable.Name());
        // This comes first because making the value may decide its data type.
        if (IsStored(variable)) record[key::kValue] = *variable.GetValue();
        record[key::kKind] = static_cast<size_t>(kind);
        record[key::kDataType] = static_cast<size_t>(variable.GetDataType());
        record[key::kShape] = variable.Shape();
        record[key::kDynamicAxes] = ToList(variable.DynamicAxes());
        if (const auto names = DimensionNames(variable); !names.empty()) record[key::kDimensionNames] = ToList(names);
        record[key::kIsSparse] = variable.IsSparse() && !variable.IsOutput();
        record[key::kNeedsGradient] = variable.NeedsGradient() && kind != VariableKind::Placeholder;
        m_variableRecords.emplace_back(std::move(record));
    }

    void AddNode(Function& node) {
        const FunctionState& state = node.State();
        for (const Variable& operand : state.operands) AddVariable(operand);
        m_listed.insert(state.outputs.begin(), state.outputs.end());

        Dictionary record =
            NewRecord(IsUserDefined(node) ? kUserFunctionRecord : kPrimitiveRecord, m_nodeUids.at(&node), node.Name());
        record[key::kInputs] = UidsOf(state.operands);
        if (IsUserDefined(node)) {
            record.Add(UserFunctionEntries(node));
        } else {
            record[key::kAttributes] = StoredAttributes(node);
            record.Add(node.IsBlock() ? BlockEntries(state) : Attributes(key::kOp, size_t{state.def->fileCode}));
        }
        m_nodeRecords.emplace_back(std::move(record));
    }

    Dictionary BlockEntries(const FunctionState& state) {
        const Block& block = *state.block;
        // The walk has missed any that the body ignores.
        for (const Variable& placeholder : block.placeholders) AddLeaf(placeholder);
        Dictionary entries;
        entries[key::kOp] = static_cast<size_t>(PrimitiveOpType::Block);
        entries[key::kBlockOpName] = block.opName;
        entries[key::kBlockBody] = CompositeRecord(*block.body);
        entries[key::kBlockPlaceholders] = UidsOf(block.placeholders);
        entries[key::kBlockArguments] = UidsOf(std::span(state.operands).last(block.placeholders.size()));
        return entries;
    }

    Dictionary CompositeRecord(const Function& function) {
        const std::wstring uid = m_uids.Claim(function.IsComposite() ? function.Uid() : kCompositeRecord.name);
        Dictionary record = NewRecord(kCompositeRecord, uid, function.Name());
        record[key::kRoot] = m_nodeUids.at(&RootOf(function));
        // CNTK has no such entry for a composite, and ignores it.
        if (function.IsComposite() && function.Attributes().Size() > 0)
            record[key::kAttributes] = function.Attributes();
        return record;
    }

    DictionaryValue UidsOf(std::span<const Variable> variables) const {
        std::vector<DictionaryValue> uids;
        for (const Variable& variable : variables) uids.emplace_back(m_variableUids.at(variable));
        return uids;
    }

    UniqueUids m_uids;
    std::unordered_map<const Function*, std::wstring> m_nodeUids;
    std::unordered_map<Variable, std::wstring> m_variableUids;
    std::unordered_set<Variable> m_listed;
    std::vector<DictionaryValue> m_variableRecords, m_nodeRecords;
};

}  // namespace

Dictionary WriteModel(const Function& function) { return ModelWriter().Write(function); }

}  // namespace CNTK::detail
