#include "cntk/axis.h"

#include "cntk/settings.h"
#include "core/error.h"
#include "core/immortal.h"

namespace CNTK {
namespace {

// Stored in model files in place of an index.
constexpr int kAllStatic = INT_MAX - 1;
constexpr int kUnknown = INT_MAX - 2;
constexpr int kEndStatic = INT_MAX - 3;
constexpr int kAll = INT_MAX - 4;

std::wstring NameOf(int index) {
    switch (index) {
        case kAllStatic: return L"AllStaticAxes";
        case kUnknown: return L"UnknownAxes";
        case kAll: return L"AllAxes";
        default: return L"staticAxisIdx=" + std::to_wstring(index);
    }
}

}  // namespace

Axis::Axis(int index) : m_index(index), m_name(NameOf(index)), m_ordered(IsStaticAxis()) {}

bool Axis::IsStaticAxis() const { return m_index < kAll || m_index == kEndStatic; }

int Axis::StaticAxisIndex(bool checked) const {
    if (checked && !IsStaticAxis()) detail::Reject("The axis {} is not static, so it has no index.", *this);
    return m_index;
}

std::wstring Axis::AsString() const { return L"Axis('" + m_name + L"')"; }

const Axis& Axis::DefaultDynamicAxis() {
    return detail::Immortal([] { return Axis(L"defaultDynamicAxis"); });
}

const Axis& Axis::DefaultBatchAxis() {
    return detail::Immortal([] { return Axis(L"defaultBatchAxis", false); });
}

const Axis& Axis::OperandSequenceAxis() {
    return detail::Immortal([] { return Axis(L"__operandSequenceAxis"); });
}

const Axis& Axis::AllStaticAxes() {
    return detail::Immortal([] { return Axis(kAllStatic); });
}

const Axis& Axis::AllAxes() {
    return detail::Immortal([] { return Axis(kAll); });
}

Axis Axis::EndStaticAxis() { return Axis(kEndStatic); }

Axis Axis::NewUniqueDynamicAxis(const std::wstring& prefix, bool ordered) {
    return Axis(prefix + L"_unique" + std::to_wstring(Internal::NewUniqueId()), ordered);
}

const std::vector<Axis>& Axis::DefaultInputVariableDynamicAxes() {
    return detail::Immortal([] { return std::vector<Axis>{DefaultDynamicAxis(), DefaultBatchAxis()}; });
}

const std::vector<Axis>& Axis::UnknownDynamicAxes() {
    return detail::Immortal([] { return std::vector<Axis>{Axis(kUnknown)}; });
}

}  // namespace CNTK
