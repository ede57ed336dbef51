// What lies behind a Variable.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "cntk/variable.h"
#include "core/mutex.h"

namespace CNTK::detail {

/// What inference works out for a variable.
struct Signature {
    NDShape shape = NDShape::Unknown();
    DataType type = DataType::Unknown;
    std::vector<Axis> dynamicAxes = Axis::UnknownDynamicAxes();
    bool needsGradient = false;

    /// Takes over whatever `other` knows, and says whether that changed anything.
    bool Learn(const Signature& other);
    /// Whether nothing in it is unknown or still to be inferred.
    bool IsComplete() const;
    bool operator==(const Signature&) const = default;
};

/// A stored value that has not been made yet, because inference may still change its shape or type.
struct PendingValue {
    ParameterInitializer initializer;
    DeviceDescriptor device;
};

/// What the open InferenceTransactions over a variable would put back.
struct UndoRecord {
    size_t transactions = 0;
    Signature signature;
    std::optional<Dictionary> attributes;  ///< Of the primitive whose first output it is.
};

struct VariableFields : Signature {
    VariableKind kind = VariableKind::Input;
    bool isSparse = false;
    std::wstring name, uid;

    /// Of an input: a name for each axis, or none. Free dimensions of one name have one size.
    std::vector<std::wstring> dimensionNames;

    std::weak_ptr<Function> owner;  ///< Of an output.

    /// Of a block's placeholder: the uid of the variable outside all blocks that it stands for, and whether that is a
    /// constant.
    std::wstring outerUid;
    bool standsForConstant = false;

    Mutex valueMutex;
    NDArrayViewPtr value;                  ///< Once set, it is never replaced.
    std::atomic<bool> valueIsSet = false;  ///< Whoever sees this may read `value` without the lock.
    std::optional<PendingValue> pending;
    std::atomic<size_t> timeStamp = 1;

    std::unique_ptr<UndoRecord> undo;  ///< Under g_inferenceMutex.
};

/// While it lives, the public members of some variables show this thread other signatures.
class SignatureOverlay {
public:
    SignatureOverlay(std::span<const Variable> variables, std::span<const Signature> signatures);
    SignatureOverlay(const SignatureOverlay&) = delete;
    SignatureOverlay& operator=(const SignatureOverlay&) = delete;
    ~SignatureOverlay();

    /// What this thread is to see.
    static const Signature& Of(const Variable& variable);

private:
    std::span<const Variable> m_variables;
    std::span<const Signature> m_signatures;
    const SignatureOverlay* m_outer;
};

/// Throws for a null handle.
VariableFields& FieldsOf(const Variable& variable);

/// A fresh uid: the prefix and a number.
std::wstring NewUid(const std::wstring& prefix);

Variable NewVariable(VariableKind kind, const Signature& signature, const std::wstring& name, bool isSparse = false);

/// A placeholder that looks like the variable, to take its place in a block's body.
Variable StandInFor(const Variable& variable);

/// Gives a replacement whatever shape, type or axes it lacks from the variable that it replaces.
void InheritUnknowns(const Variable& replacement, const Variable& original);

inline bool ActsAsConstant(const Variable& variable) {
    return variable.IsConstant() || FieldsOf(variable).standsForConstant;
}
inline bool IsStored(const Variable& variable) { return variable.IsParameter() || variable.IsConstant(); }
inline bool HasKnownAxes(const Variable& variable) { return variable.DynamicAxes() != Axis::UnknownDynamicAxes(); }

/// The variable's uid or, for a block's placeholder, that of what it stands for.
const std::wstring& OuterUid(const Variable& variable);

/// Notes that a stored value has changed.
void RecordUpdate(const Variable& stored);

/// Ends a message about a variable that is not where it was expected.
constexpr const char* kStaleVariableHint = " Load and Clone make new variables: take them from the new Function.";

/// For messages, as in `Parameter 'W' [2 x 3]`.
std::string Describe(const Variable& variable);

/// Throws unless a variable may have that shape: at most 12 axes, and a size that can be counted.
void RequireUsableShape(const NDShape& shape);

}  // namespace CNTK::detail
