// From records to a graph.
//
// The order of the records is ignored. Nodes are built depth first from the root, so that only a real cycle needs a
// placeholder, and everything else is inferred once, from operands that are complete.
#include <cwchar>

#include "PrimitiveOpType.h"
#include "cntk/ops/structure.h"
#include "core/data_type.h"
#include "graph/op_def.h"
#include "graph/ownership.h"
#include "graph/user_code.h"
#include "graph/walk.h"
#include "ops/registry.h"
#include "serialize/model/model.h"
#include "serialize/model/records.h"
#include "serialize/model/upgrades.h"
#include "serialize/model/user_functions.h"
#include "tensor/array_state.h"

namespace CNTK::detail {
namespace {

// AsBlock has a tighter limit, but applies it only on the way back up.
constexpr size_t kMaxBodyDepth = 128;

// Making a block walks its body, and bodies may share nodes: a small file could take quadratic time and memory. Without
// sharing, an operand counts once for each level of blocks around it.
constexpr size_t kMaxVisitsPerOperand = 2 * kMaxBodyDepth;

constexpr std::wstring_view kOutputMark = L"_Output_";

template <typename Enum>
Enum Enumerator(const Record& record, const wchar_t* key, Enum last) {
    const size_t number = record.Get<size_t>(key);
    if (number > static_cast<size_t>(last)) Fail("the entry '{}' cannot be {}.", Utf8(key), number);
    return static_cast<Enum>(number);
}

NDArrayViewPtr ReadValue(const Record& record, bool isSparse, const DeviceDescriptor& device) {
    const auto& stored = record.Get<NDArrayView>(key::kValue);
    const NDArrayViewPtr value = InFormat(stored, isSparse ? StorageFormat::SparseCSC : StorageFormat::Dense);
    return value->IsReadOnly() || value->Device() != device ? value->DeepClone(device) : value;
}

Variable ReadVariable(const Record& record, const DeviceDescriptor& device) {
    const VariableKind kind = Enumerator(record, key::kKind, VariableKind::Placeholder);
    if (!record.Is(kVariableRecord) || kind == VariableKind::Output) Fail("it is not the record of a leaf.");
    const bool isSparse = record.Get<bool>(key::kIsSparse) && kind != VariableKind::Parameter;
    const bool mayLearn = kind == VariableKind::Input || kind == VariableKind::Parameter;
    const bool isStored = kind == VariableKind::Parameter || kind == VariableKind::Constant;
    Variable leaf{record.Get<NDShape>(key::kShape),
                  kind,
                  Enumerator(record, key::kDataType, kLastDataType),
                  isStored ? ReadValue(record, isSparse, device) : nullptr,
                  mayLearn && record.Get<bool>(key::kNeedsGradient),
                  record.List<Axis>(key::kDynamicAxes),
                  isSparse,
                  record.Name(),
                  record.Uid()};
    if (!record.Has(key::kDimensionNames)) return leaf;
    leaf = WithDimensionNames(leaf, record.List<std::wstring>(key::kDimensionNames));
    FieldsOf(leaf).uid = record.Uid();
    return leaf;
}

bool IsBlockRecord(const Record& record) {
    return record.Is(kPrimitiveRecord) && record.Get<size_t>(key::kOp) == static_cast<size_t>(PrimitiveOpType::Block);
}

// Returns `work()`. If that throws, the message names the record.
template <typename Work>
auto Within(const Record& record, const Work& work) {
    return WithContextOnOurErrors(work, [&] { return fmt::format("the record '{}'", Utf8(record.Uid())); });
}

class ModelReader {
public:
    ModelReader(const Record& model, const DeviceDescriptor& device) : m_model(model) {
        const auto requireNew = [](const Record& record, bool isNew) {
            if (!isNew) Fail("two records have the uid '{}'.", Utf8(record.Uid()));
        };
        for (const Record& record : model.InnerList(key::kInputs)) {
            const Variable leaf = Within(record, [&] { return ReadVariable(record, device); });
            requireNew(record, m_leaves.emplace(record.Uid(), leaf).second);
        }
        for (const Record& record : model.InnerList(key::kNodes)) {
            const wchar_t* operandsKey = IsBlockRecord(record) ? key::kBlockArguments : key::kInputs;
            Node node{record, Within(record, [&] { return record.List<std::wstring>(operandsKey); })};
            m_visitsLeft += kMaxVisitsPerOperand * (node.operandUids.size() + 1);
            requireNew(record, m_nodes.emplace(record.Uid(), std::move(node)).second);
        }
    }

    /// The model, or the body of a block.
    FunctionPtr ReadComposite(const Record& record) {
        if (++m_depth > kMaxBodyDepth) Fail("its blocks nest too deep.");
        const auto& rootUid = record.Get<std::wstring>(key::kRoot);
        if (!m_nodes.contains(rootUid)) Fail("the root '{}' has no record.", Utf8(rootUid));
        Node& root = m_nodes.at(rootUid);
        ForwardReferences references;
        BuildBeneath(root, references);

        FunctionPtr composite = AsComposite(Built(root), record.Name());
        SetUid(*composite, record.Uid());
        if (record.Has(key::kAttributes)) composite->State().attributes = record.Get<Dictionary>(key::kAttributes);
        std::unordered_map<Variable, Variable> replacements;
        for (const auto& [uid, placeholder] : references) replacements[placeholder] = OutputNamed(uid);
        if (!replacements.empty()) composite->ReplacePlaceholders(replacements);
        --m_depth;
        return composite;
    }

private:
    struct Node {
        Record record;
        std::vector<std::wstring> operandUids;  ///< Of a block, only those bound to placeholders.
        bool isStarted = false;
        FunctionPtr function;
    };

    /// By uid, placeholders for the outputs that a cycle uses before their nodes exist.
    using ForwardReferences = std::unordered_map<std::wstring, Variable>;

    void BuildBeneath(Node& root, ForwardReferences& references) {
        std::vector<std::pair<Node*, size_t>> path;
        const auto enter = [&](Node* node) {
            if (node != nullptr && !std::exchange(node->isStarted, true)) path.emplace_back(node, 0);
        };
        enter(&root);
        while (!path.empty()) {
            Node& node = *path.back().first;
            if (const size_t next = path.back().second++; next < node.operandUids.size()) {
                enter(ProducerNamed(node.operandUids[next]));
                continue;
            }
            node.function = Within(node.record, [&] { return Build(node, references); })->RootFunction();
            SetUid(*node.function, node.record.Uid());
            path.pop_back();
        }
    }

    FunctionPtr Build(const Node& node, ForwardReferences& references) {
        const Record& record = node.record;
        std::vector<Variable> operands;
        operands.reserve(node.operandUids.size());
        for (const std::wstring& uid : node.operandUids) operands.push_back(Operand(uid, references));
        if (record.Is(kUserFunctionRecord)) return ReadUserFunction(record, operands);
        if (!record.Is(kPrimitiveRecord)) Fail("it is not the record of a Function.");
        Dictionary attributes = record.Get<Dictionary>(key::kAttributes);
        if (IsBlockRecord(record)) return BuildBlock(record, operands, std::move(attributes));

        const OpDef* def = ops::FindOp(record.Get<size_t>(key::kOp));
        if (def == nullptr) Fail("there is no operator with the code {}.", record.Get<size_t>(key::kOp));
        UpgradePrimitive(m_model, record, operands, attributes);
        return Primitive(*def, operands, attributes, record.Name());
    }

    FunctionPtr BuildBlock(const Record& record, const std::vector<Variable>& operands, Dictionary&& attributes) {
        const std::vector<std::wstring> placeholderUids = record.List<std::wstring>(key::kBlockPlaceholders);
        if (placeholderUids.size() != operands.size())
            Fail("it binds {} placeholders to {} arguments.", placeholderUids.size(), operands.size());
        std::vector<std::pair<Variable, Variable>> arguments;
        for (size_t i = 0; i < operands.size(); ++i) {
            const Variable& placeholder = Leaf(placeholderUids[i]);
            // Files do not say this, and the body needs it: a constant's data type gives way to other operands'.
            FieldsOf(placeholder).standsForConstant = ActsAsConstant(operands[i]);
            arguments.emplace_back(placeholder, operands[i]);
        }
        FunctionPtr body = ReadComposite(record.Inner(key::kBlockBody));
        CountVisits(*body);
        return AsBlock(std::move(body), arguments, std::move(attributes), record.Get<std::wstring>(key::kBlockOpName),
                       record.Name());
    }

    void CountVisits(const Function& body) {
        for (const Function* node : WalkGraph(body).preorder) {
            if (node->State().operands.size() > m_visitsLeft) Fail("too many of its blocks share their nodes.");
            m_visitsLeft -= node->State().operands.size();
        }
    }

    Variable Operand(const std::wstring& uid, ForwardReferences& references) {
        const Node* producer = ProducerNamed(uid);
        if (producer == nullptr) return Leaf(uid);
        if (producer->function) return OutputNamed(uid);
        return references.try_emplace(uid, Leaf(uid)).first->second;
    }

    const Variable& Leaf(const std::wstring& uid) const {
        if (!m_leaves.contains(uid)) Fail("the variable '{}' has no record.", Utf8(uid));
        return m_leaves.at(uid);
    }

    // Null if the uid is a leaf's.
    Node* ProducerNamed(const std::wstring& uid) {
        const size_t mark = uid.rfind(kOutputMark);
        if (mark == std::wstring::npos || (m_leaves.contains(uid) && !Leaf(uid).IsPlaceholder())) return nullptr;
        const auto found = m_nodes.find(uid.substr(0, mark));
        return found == m_nodes.end() ? nullptr : &found->second;
    }

    Variable OutputNamed(const std::wstring& uid) {
        const std::vector<Variable>& outputs = OutputsOf(*Built(*ProducerNamed(uid)));
        const size_t index = std::wcstoull(&uid[uid.rfind(kOutputMark) + kOutputMark.size()], nullptr, 10);
        if (index >= outputs.size()) Fail("there is no output '{}'.", Utf8(uid));
        return Owning(outputs[index]);
    }

    static const FunctionPtr& Built(const Node& node) {
        if (!node.function) Fail("'{}' lies both inside a block and above it.", Utf8(node.record.Uid()));
        return node.function;
    }

    Record m_model;
    std::unordered_map<std::wstring, Variable> m_leaves;
    std::unordered_map<std::wstring, Node> m_nodes;
    size_t m_depth = 0, m_visitsLeft = 0;
};

}  // namespace

FunctionPtr ReadModel(Dictionary&& model, const DeviceDescriptor& device) {
    const Dictionary owned = std::move(model);
    const Record record(owned);
    if (!record.Is(kCompositeRecord) || !record.Has(key::kVersion)) Fail("it is not a CNTK model, or is cut short.");
    return ModelReader(record, device).ReadComposite(record);
}

}  // namespace CNTK::detail
