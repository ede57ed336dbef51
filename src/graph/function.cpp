#include "cntk/function.h"

#include <algorithm>

#include "cntk/switches.h"
#include "core/error.h"
#include "core/immortal.h"
#include "graph/function_state.h"
#include "graph/op_def.h"
#include "graph/ownership.h"
#include "graph/user_code.h"
#include "graph/walk.h"

namespace CNTK {

using namespace detail;

namespace {

constexpr const wchar_t* kCustomAttributes = L"customAttributes";

std::vector<Variable> Owning(std::vector<Variable> variables) {
    for (Variable& variable : variables) variable = detail::Owning(variable);
    return variables;
}

template <typename Kind, typename Test>
std::vector<Kind> Distinct(const std::vector<Variable>& variables, Test test) {
    std::unordered_set<Variable> seen;
    std::vector<Kind> kept;
    for (const Variable& variable : variables)
        if (std::invoke(test, variable) && seen.insert(variable).second) kept.emplace_back(variable);
    return kept;
}

const Block& BlockOf(const Function& function) {
    if (!function.IsBlock()) Reject("{} is not a block.", Describe(function));
    return *function.State().block;
}

std::wstring Listed(const std::vector<Variable>& variables) {
    std::wstring text;
    for (const Variable& variable : variables) text += (text.empty() ? L"" : L", ") + variable.AsString();
    return text;
}

}  // namespace

bool detail::ForwardsOperands(const Function& node) {
    return node.State().def != nullptr && node.State().def->infer == nullptr;
}

std::vector<Variable> detail::InferredOutputs(Function& node) {
    std::vector<Variable> outputs;
    const auto infer = [&] { FunctionAccess::Infer(node, outputs); };
    IsUserDefined(node) ? CallUser(infer) : infer();
    const auto isNewOutput = [](const Variable& output) { return output.IsOutput() && ProducerOf(output) == nullptr; };
    if (IsUserDefined(node) && (outputs.size() > Function::MaxNumOutputs || !std::ranges::all_of(outputs, isNewOutput)))
        Reject("{}: its InferOutputs must append at most {} results of OutputVariable.", Describe(node),
               Function::MaxNumOutputs);
    return outputs;
}

const std::vector<Variable>& detail::OutputsOf(Function& node) {
    FunctionState& state = node.State();
    if (ForwardsOperands(node)) return state.operands;
    if (state.hasOutputs) return state.outputs;

    // No thread may wait for another's InferOutputs, so each calls it, and the first to finish wins.
    std::vector<Variable> outputs = InferredOutputs(node);
    const std::scoped_lock lock(state.mutex);
    if (!state.hasOutputs) {
        state.outputs = std::move(outputs);
        for (size_t i = 0; i < state.outputs.size(); ++i) {
            FieldsOf(state.outputs[i]).owner = node.weak_from_this();
            FieldsOf(state.outputs[i]).uid = OutputUid(state.uid, i);
        }
        state.hasOutputs = true;
    }
    return state.outputs;
}

Dictionary detail::CopyOfAttributes(const Function& node) {
    FunctionState& state = node.State();
    const std::scoped_lock lock(state.mutex);
    state.running.ShowIn(state.attributes);
    return state.attributes;
}

std::wstring detail::OutputUid(const std::wstring& functionUid, size_t index) {
    return functionUid + L"_Output_" + std::to_wstring(index);
}

void detail::SetUid(Function& node, const std::wstring& uid) {
    FunctionState& state = node.State();
    state.uid = uid;
    for (size_t i = 0; i < state.outputs.size(); ++i) FieldsOf(state.outputs[i]).uid = OutputUid(uid, i);
}

std::string detail::Describe(const Function& function) {
    const Function& root = RootOf(function);
    const std::wstring name = function.Name().empty() ? PathOf(root) : function.Name();
    // A block's uid says nothing that its kind does not.
    if (name.empty() && root.IsBlock()) return Utf8(root.OpName());
    return fmt::format("{} '{}'", Utf8(root.OpName()), Utf8(name.empty() ? root.Uid() : name));
}

std::wstring detail::PathOf(const Function& node) {
    const Dictionary& attributes = node.State().attributes;
    const bool hasPath = node.IsBlock() && attributes.Contains(kLayerPath) &&
                         attributes[kLayerPath].ValueType() == DictionaryValue::Type::String;
    return hasPath ? attributes[kLayerPath].Value<std::wstring>() : node.Name();
}

const int Function::MaxNumOutputs;

Function::Function(const std::vector<Variable>& operands, const Dictionary& attributes, const std::wstring& name)
    : m_state(std::make_unique<FunctionState>()) {
    for (const Variable& operand : operands)
        if (operand.IsOutput() && ProducerOf(operand) == nullptr)
            Reject("{} is the output of no Function, so it cannot be an operand.", Describe(operand));
    m_state->operands = Owning(operands);
    m_state->attributes = attributes;
    m_state->name = name;
    m_state->uid = NewUid(L"UserDefinedFunction");
}

Function::~Function() = default;

const std::wstring& Function::Name() const { return m_state->name; }
const std::wstring& Function::Uid() const { return m_state->uid; }
bool Function::IsComposite() const { return m_state->root != nullptr; }
bool Function::IsBlock() const { return m_state->block != nullptr; }
FunctionPtr Function::RootFunction() const { return Handle(RootOf(*this)); }
FunctionPtr Function::BlockRoot() const { return BlockOf(*this).body->RootFunction(); }

const Dictionary& Function::Attributes() const {
    if (m_state->def != nullptr && m_state->def->initialState != nullptr) {
        const std::scoped_lock lock(m_state->mutex);
        m_state->running.ShowIn(m_state->attributes);
    }
    return m_state->attributes;
}

const std::wstring& Function::OpName() const {
    return detail::Immortal([] { return std::wstring(L"UserFunction"); });
}

std::wstring Function::AsString(bool /*skipInference*/) const {
    const std::wstring title = IsComposite() ? L"Composite(" + RootOf(*this).OpName() + L")" : OpName();
    return (Name().empty() ? title : Name() + L" " + title) + L": " + Listed(Arguments()) + L" -> " + Listed(Outputs());
}

std::vector<std::pair<Variable, Variable>> Function::BlockArgumentsMapping() const {
    const std::vector<Variable>& placeholders = BlockOf(*this).placeholders;
    const std::span arguments = std::span(m_state->operands).last(placeholders.size());
    std::vector<std::pair<Variable, Variable>> mapping;
    mapping.reserve(placeholders.size());
    for (size_t i = 0; i < placeholders.size(); ++i)
        mapping.emplace_back(placeholders[i], detail::Owning(arguments[i]));
    return mapping;
}

std::vector<Variable> Function::Inputs(bool pythonOrder) const {
    return IsComposite() ? WalkGraph(*this, {.pythonOrder = pythonOrder}).leaves
                         : Owning(OperandsOf(*this, pythonOrder));
}

std::vector<Variable> Function::Arguments(bool pythonOrder) const {
    return Distinct<Variable>(Inputs(pythonOrder), std::not_fn(IsStored));
}
std::vector<Parameter> Function::Parameters() const { return Distinct<Parameter>(Inputs(), &Variable::IsParameter); }
std::vector<Constant> Function::Constants() const { return Distinct<Constant>(Inputs(), &Variable::IsConstant); }
std::vector<Variable> Function::Placeholders() const { return Distinct<Variable>(Inputs(), &Variable::IsPlaceholder); }
std::vector<Variable> Function::Outputs() const { return Owning(RawOutputs()); }
std::vector<Variable>& Function::RawOutputs() const {
    return const_cast<std::vector<Variable>&>(OutputsOf(RootOf(*this)));
}

Variable Function::Output() const {
    const std::vector<Variable>& outputs = RawOutputs();
    if (outputs.size() != 1) Fail("{} has {} outputs. Pick one from Outputs().", Describe(*this), outputs.size());
    return detail::Owning(outputs[0]);
}

std::vector<FunctionPtr> Function::Nodes(bool intoBlocks) const {
    std::vector<FunctionPtr> nodes;
    for (Function* node : WalkGraph(*this, {.intoBlocks = intoBlocks}).preorder) nodes.push_back(Handle(*node));
    return nodes;
}

std::vector<FunctionPtr> Function::FindAllWithName(const std::wstring& name, bool intoBlocks) const {
    std::vector<FunctionPtr> nodes = Nodes(intoBlocks);
    std::erase_if(nodes, [&](const FunctionPtr& node) { return node->Name() != name; });
    return nodes;
}

FunctionPtr Function::FindByName(const std::wstring& name, bool intoBlocks) const {
    const std::vector<FunctionPtr> found = FindAllWithName(name, intoBlocks);
    if (found.size() > 1)
        Fail("FindByName: {} nodes are named '{}'. FindAllWithName lists them.", found.size(), Utf8(name));
    return found.empty() ? nullptr : found[0];
}

void Function::SetName(const std::wstring& name) {
    if (!Name().empty() && !Internal::IsRenamingFunctionsAllowed())
        Reject("{} has a name already, so it cannot be named '{}'.", Describe(*this), Utf8(name));
    m_state->name = name;
}

bool Function::ValidateOrUpdateOutput(const Variable& current, const Variable& fresh, bool always) {
    Signature updated = FieldsOf(current);
    if (!updated.Learn(FieldsOf(fresh))) return false;
    const bool keepsShape =
        current.Shape().IsUnknown() || current.Shape().HasUnboundDimension() || current.Shape() == updated.shape;
    const bool keepsType = current.GetDataType() == DataType::Unknown || current.GetDataType() == updated.type;
    const bool keepsAxes = !HasKnownAxes(current) || current.DynamicAxes() == updated.dynamicAxes;
    if (!always && !(keepsShape && keepsType && keepsAxes))
        Reject("{} cannot take the shape, data type and dynamic axes of {}.", Describe(current), Describe(fresh));
    return FieldsOf(current).Learn(updated);
}

Dictionary& Function::GetCustomAttributes() {
    if (!Attributes().Contains(kCustomAttributes)) ResetCustomAttributes();
    return m_state->attributes[kCustomAttributes].Value<Dictionary>();
}

void Function::ResetCustomAttributes() { m_state->attributes[kCustomAttributes] = Dictionary(); }

FunctionPtr Function::Clone(const std::vector<Variable>& /*operands*/) {
    Throw<std::logic_error>("{} cannot be cloned: it does not override Clone(operands).", Describe(*this));
}

}  // namespace CNTK
