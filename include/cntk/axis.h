// Axis.
#pragma once

#include <climits>
#include <functional>
#include <string>
#include <vector>

#include "cntk/common.h"

namespace CNTK {

/// A static axis (a position in a shape), a dynamic axis (a named sequence or batch axis), or a group of axes.
class CNTK_API Axis final {
public:
    /// A dynamic axis with no name, for containers that need a default.
    Axis() = default;
    /// A static axis. A negative index counts from the last.
    explicit Axis(int index);
    /// A dynamic axis: a sequence axis if it is ordered, else a batch axis. Axes with one name are the same axis.
    explicit Axis(std::wstring name, bool ordered = true) : m_name(std::move(name)), m_ordered(ordered) {}

    bool IsStaticAxis() const;
    bool IsDynamicAxis() const { return m_index == INT_MAX; }
    bool IsSequenceAxis() const { return IsDynamicAxis() && m_ordered; }
    bool IsBatchAxis() const { return IsDynamicAxis() && !m_ordered; }
    bool IsOrdered() const { return m_ordered; }

    /// The index. For an axis that is not static this throws or, unchecked, gives the marker that files store.
    int StaticAxisIndex(bool checked = true) const;
    const std::wstring& Name() const { return m_name; }
    std::wstring AsString() const;

    /// The sequence axis of an input that names none.
    static const Axis& DefaultDynamicAxis();
    static const Axis& DefaultBatchAxis();
    /// Stands for whichever sequence axis an operator's operand has.
    static const Axis& OperandSequenceAxis();
    static const Axis& AllStaticAxes();
    /// The static and the dynamic axes together.
    static const Axis& AllAxes();
    /// One past the last static axis.
    static Axis EndStaticAxis();
    /// A dynamic axis that equals no other.
    static Axis NewUniqueDynamicAxis(const std::wstring& prefix, bool ordered = true);
    /// The default sequence axis, then the batch axis.
    static const std::vector<Axis>& DefaultInputVariableDynamicAxes();
    /// The dynamic axes of a variable while they are still to be inferred.
    static const std::vector<Axis>& UnknownDynamicAxes();

private:
    int m_index = INT_MAX;
    std::wstring m_name;
    bool m_ordered = false;
};

inline bool operator==(const Axis& a, const Axis& b) {
    return a.StaticAxisIndex(false) == b.StaticAxisIndex(false) && (!a.IsDynamicAxis() || a.Name() == b.Name());
}
inline bool operator!=(const Axis& a, const Axis& b) { return !(a == b); }

}  // namespace CNTK

namespace std {
template <>
struct hash<CNTK::Axis> {
    size_t operator()(const CNTK::Axis& axis) const { return hash<wstring>()(axis.Name()); }
};
}  // namespace std
