#include "graph/variable_fields.h"

#include <algorithm>
#include <utility>

#include "cntk/settings.h"
#include "core/error.h"
#include "graph/function_state.h"
#include "tensor/array_state.h"

namespace CNTK::detail {
namespace {

constexpr size_t kMaxRank = 12;

thread_local const SignatureOverlay* t_overlay = nullptr;

void RequireUsableAxes(const std::vector<Axis>& axes) {
    if (axes == Axis::UnknownDynamicAxes()) return;
    if (axes.size() > 2 || !std::ranges::all_of(axes, &Axis::IsDynamicAxis) || (axes.size() == 2 && axes[0] == axes[1]))
        Reject("A variable has at most two dynamic axes, a sequence axis and then the batch axis, but was given {}.",
               axes);
}

}  // namespace

bool Signature::Learn(const Signature& other) {
    bool changed = false;
    const auto learn = [&]<typename T>(T& mine, const T& theirs, const T& unknown) {
        if (theirs == unknown || mine == theirs) return;
        mine = theirs;
        changed = true;
    };
    learn(shape, other.shape, NDShape::Unknown());
    learn(type, other.type, DataType::Unknown);
    learn(dynamicAxes, other.dynamicAxes, Axis::UnknownDynamicAxes());
    learn(needsGradient, other.needsGradient, false);
    return changed;
}

bool Signature::IsComplete() const {
    return !shape.IsUnknown() && !shape.HasInferredDimension() && type != DataType::Unknown &&
           dynamicAxes != Axis::UnknownDynamicAxes();
}

SignatureOverlay::SignatureOverlay(std::span<const Variable> variables, std::span<const Signature> signatures)
    : m_variables(variables), m_signatures(signatures), m_outer(std::exchange(t_overlay, this)) {}

SignatureOverlay::~SignatureOverlay() { t_overlay = m_outer; }

const Signature& SignatureOverlay::Of(const Variable& variable) {
    if (const SignatureOverlay* overlay = t_overlay)
        for (size_t i = 0; i < overlay->m_variables.size(); ++i)
            if (overlay->m_variables[i] == variable) return overlay->m_signatures[i];
    return FieldsOf(variable);
}

VariableFields& FieldsOf(const Variable& variable) {
    if (!variable.IsInitialized()) Reject("A default-constructed Variable was used; assign it one first.");
    return *variable.Identity();
}

std::wstring NewUid(const std::wstring& prefix) { return prefix + std::to_wstring(Internal::NewUniqueId()); }

void RequireUsableShape(const NDShape& shape) {
    if (shape.Rank() > kMaxRank) Reject("the shape {} has more than {} axes.", shape, kMaxRank);
    if (shape.IsUnknown()) return;
    std::vector<size_t> known = shape.Dimensions();
    std::erase_if(known, [](size_t size) { return size == 0 || NDShape{size}.HasUnboundDimension(); });
    NDShape(known).TotalSize();  // Throws if it overflows.
}

Variable NewVariable(VariableKind kind, const Signature& signature, const std::wstring& name, bool isSparse) {
    RequireUsableShape(signature.shape);
    RequireUsableAxes(signature.dynamicAxes);
    if (signature.type != DataType::Unknown) DataTypeSize(signature.type);  // Throws for one without elements.
    auto fields = std::make_shared<VariableFields>();
    static_cast<Signature&>(*fields) = signature;
    fields->kind = kind;
    fields->isSparse = isSparse;
    fields->name = name;
    if (kind != VariableKind::Output) fields->uid = NewUid(VariableKindName(kind));
    return {std::move(fields), nullptr};
}

Variable StandInFor(const Variable& variable) {
    Variable standIn = NewVariable(VariableKind::Placeholder, FieldsOf(variable), variable.Name(), variable.IsSparse());
    FieldsOf(standIn).standsForConstant = ActsAsConstant(variable);
    return standIn;
}

void InheritUnknowns(const Variable& replacement, const Variable& original) {
    Signature merged = FieldsOf(original);
    merged.needsGradient = false;
    merged.Learn(FieldsOf(replacement));
    FieldsOf(replacement).Learn(merged);
}

const std::wstring& OuterUid(const Variable& variable) {
    const VariableFields& fields = FieldsOf(variable);
    return fields.outerUid.empty() ? fields.uid : fields.outerUid;
}

void RecordUpdate(const Variable& stored) {
    stored.GetValue()->State().storage->Touch();
    ++FieldsOf(stored).timeStamp;
}

std::string Describe(const Variable& variable) {
    if (const FunctionPtr owner = FieldsOf(variable).owner.lock(); owner && owner->IsBlock() && variable.Name().empty())
        return fmt::format("the output {} of {}", variable.Shape(), Describe(*owner));
    return fmt::format("{} '{}' {}", Utf8(VariableKindName(variable.Kind())),
                       Utf8(variable.Name().empty() ? variable.Uid() : variable.Name()), variable.Shape());
}

}  // namespace CNTK::detail
