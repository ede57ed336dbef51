// The operators of namespace Sequence that are built from others.
#include <algorithm>
#include <climits>

#include "cntk/ops/elementwise.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/sequence.h"
#include "cntk/ops/sequence_steps.h"
#include "ops/family.h"

namespace CNTK {

using namespace ops;

namespace Internal {

FunctionPtr Gather(const Variable& operand, const Variable& condition, const std::wstring& name) {
    return GatherPacked(operand, PackedIndex(operand, Sequence::Where(condition)), name);
}

FunctionPtr Gather(const Variable& operand, const Variable& condition,
                   const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name) {
    return GatherPacked(operand, PackedIndex(operand, Where(condition, lengthScaleAndOffset)), name);
}

FunctionPtr Scatter(const Variable& operand, const Variable& condition, const std::wstring& name) {
    return ScatterPacked(operand, PackedIndex(condition, Sequence::Where(condition)), condition, name);
}

FunctionPtr Scatter(const Variable& operand, const Variable& condition,
                    const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name) {
    return ScatterPacked(operand, PackedIndex(condition, Where(condition, lengthScaleAndOffset)), condition, name);
}

FunctionPtr ZeroesWithDynamicAxesLike(const Variable& operand) {
    return ReconcileDynamicAxes(Constant::Scalar(0.0f), operand);
}

FunctionPtr IsWithin(const Variable& operand, int count, const std::wstring& name) {
    const Variable zeros = ZeroesWithDynamicAxesLike(operand);
    return count > 0 ? PastValue(zeros, Constant::Scalar(1.0f), count, name)
                     : FutureValue(zeros, Constant::Scalar(1.0f), -long{count}, name);
}

}  // namespace Internal

namespace {

FunctionPtr IsInSlice(const Variable& x, int begin, int end) {
    const auto flags = [&](int count, bool inverted) {
        return inverted ? Minus(Constant::Scalar(1.0f), Internal::IsWithin(x, count)) : Internal::IsWithin(x, count);
    };
    if (begin == 0) return flags(end, end < 0);
    if (end == 0) return flags(begin, begin > 0);
    const FunctionPtr fromBegin = flags(begin, begin > 0);
    return ElementTimes(fromBegin, flags(end, end < 0));
}

}  // namespace

namespace Sequence {

FunctionPtr IsFirst(const Variable& operand, const std::wstring& name) {
    return BlockOf({L"Sequence::IsFirst", name}, [](const Variable& x) { return Internal::IsWithin(x, 1); }, operand);
}

FunctionPtr IsLast(const Variable& operand, const std::wstring& name) {
    return BlockOf({L"Sequence::IsLast", name}, [](const Variable& x) { return Internal::IsWithin(x, -1); }, operand);
}

FunctionPtr Slice(const Variable& operand, int begin, int end, const std::wstring& name) {
    if (begin == 0 && end == 0) return operand;
    const auto length = static_cast<int>(std::clamp<long>(long{end} - begin, INT_MIN, INT_MAX));
    const auto body = [&](const Variable& x) {
        return Internal::Gather(x, IsInSlice(x, begin, end), std::pair<size_t, int>(length > 0 ? 0 : 1, length));
    };
    return BlockOf({L"Sequence::Slice", name}, body, operand);
}

FunctionPtr First(const Variable& operand, const std::wstring& name) { return Slice(operand, 0, 1, name); }
FunctionPtr Last(const Variable& operand, const std::wstring& name) { return Slice(operand, -1, 0, name); }

FunctionPtr Gather(const Variable& operand, const Variable& condition, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& flags) { return Internal::Gather(x, flags); };
    return BlockOf({L"Sequence::Gather", name}, body, operand, condition);
}

FunctionPtr Gather(const Variable& operand, const Variable& condition,
                   const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name) {
    const auto body = [&](const Variable& x, const Variable& flags) {
        return Internal::Gather(x, flags, lengthScaleAndOffset);
    };
    return BlockOf({L"Sequence::Gather", name}, body, operand, condition);
}

FunctionPtr Scatter(const Variable& operand, const Variable& condition, const std::wstring& name) {
    const auto body = [](const Variable& x, const Variable& flags) { return Internal::Scatter(x, flags); };
    return BlockOf({L"Sequence::Scatter", name}, body, operand, condition);
}

FunctionPtr Scatter(const Variable& operand, const Variable& condition,
                    const std::pair<size_t, int>& lengthScaleAndOffset, const std::wstring& name) {
    const auto body = [&](const Variable& x, const Variable& flags) {
        return Internal::Scatter(x, flags, lengthScaleAndOffset);
    };
    return BlockOf({L"Sequence::Scatter", name}, body, operand, condition);
}

FunctionPtr BroadcastAs(const Variable& operand, const Variable& like, const std::wstring& name) {
    return BlockOf(
        {L"Sequence::BroadcastAs", name},
        [](const Variable& x, const Variable& y) { return ReconcileDynamicAxes(x, y); }, operand, like);
}

FunctionPtr ReduceSum(const Variable& operand, const std::wstring& name) {
    return CNTK::ReduceSum(operand, Axis::OperandSequenceAxis(), name);
}
FunctionPtr ReduceMax(const Variable& operand, const std::wstring& name) {
    return CNTK::ReduceMax(operand, Axis::OperandSequenceAxis(), name);
}

FunctionPtr Softmax(const Variable& operand, const std::wstring& name) {
    const auto body = [](const Variable& x) {
        const Variable powers = Exp(x - BroadcastAs(Sequence::ReduceMax(x), x));
        return ElementDivide(powers, BroadcastAs(Sequence::ReduceSum(powers), x));
    };
    return BlockOf({L"Sequence::Softmax", name}, body, operand);
}

}  // namespace Sequence
}  // namespace CNTK
