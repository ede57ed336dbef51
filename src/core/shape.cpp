#include "cntk/shape.h"

#include <algorithm>

#include "core/error.h"

namespace CNTK {
namespace {

constexpr auto kUnknownDimension = static_cast<size_t>(-2);

// Leaves room to count bytes, and to add offsets, in signed 64-bit numbers.
constexpr size_t kMaxTotalSize = size_t{1} << 56;

}  // namespace

const NDShape& NDShape::Unknown() {
    static const NDShape kUnknown{kUnknownDimension};
    return kUnknown;
}

size_t NDShape::operator[](size_t axis) const { return const_cast<NDShape&>(*this)[axis]; }

size_t& NDShape::operator[](size_t axis) {
    if (axis >= Rank()) detail::Throw<std::out_of_range>("The shape {} has no axis {}.", *this, axis);
    return m_dimensions[axis];
}

bool NDShape::IsUnknown() const { return Rank() == 1 && m_dimensions[0] == kUnknownDimension; }

bool NDShape::HasInferredDimension() const { return std::ranges::count(m_dimensions, size_t{InferredDimension}) > 0; }

bool NDShape::HasFreeDimension() const { return std::ranges::count(m_dimensions, size_t{FreeDimension}) > 0; }

NDShape NDShape::SubShape(size_t begin, size_t end) const {
    if (end == SIZE_MAX) end = Rank();
    if (begin > end || end > Rank()) detail::Reject("The shape {} has no axes from {} to {}.", *this, begin, end);
    return std::vector<size_t>(m_dimensions.data() + begin, m_dimensions.data() + end);
}

NDShape NDShape::AppendShape(const NDShape& other) const {
    NDShape joined = *this;
    joined.m_dimensions.insert(joined.m_dimensions.end(), other.m_dimensions.begin(), other.m_dimensions.end());
    return joined;
}

size_t NDShape::TotalSize() const {
    size_t total = 1;
    for (const size_t dimension : m_dimensions) {
        if (dimension >= FreeDimension) detail::Fail("The shape {} has no size until its dimensions are known.", *this);
        if (__builtin_mul_overflow(total, dimension, &total) || total > kMaxTotalSize)
            detail::Fail("The shape {} has more than 2^56 elements.", *this);
    }
    return total;
}

std::wstring NDShape::AsString() const {
    if (IsUnknown()) return L"[???]";
    std::wstring text;
    for (const size_t dimension : m_dimensions) {
        if (!text.empty()) text += L" x ";
        if (dimension == InferredDimension)
            text += L'?';
        else
            text += dimension == FreeDimension ? L"*" : std::to_wstring(dimension);
    }
    return L"[" + text + L"]";
}

}  // namespace CNTK
