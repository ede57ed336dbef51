// The kernels that move or convert numbers, an element at a time.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "backend/reference/kernels.h"
#include "backend/strided.h"
#include "ir/operands.h"

namespace CNTK::backend::reference {

using namespace ir;

namespace {

std::byte* AddressOf(const Tensor& tensor, Index position) {
    return tensor.data + OffsetOf(tensor, position) * static_cast<Index>(SizeOf(tensor.element));
}

template <typename T>
T& At(const Tensor& tensor, Index position) {
    return *reinterpret_cast<T*>(AddressOf(tensor, position));
}

// A half has a sign, five bits of exponent and ten of fraction.
constexpr int kHalfFractionBits = 10, kHalfLeastExponent = -14;
constexpr unsigned kHalfOne = 1 << kHalfFractionBits, kHalfInfinity = 0x7c00, kHalfNan = 0x7e00, kHalfSign = 0x8000;

double FromHalf(unsigned bits) {
    const unsigned magnitude = bits & ~kHalfSign, binade = std::max(magnitude / kHalfOne, 1U) - 1;
    if (magnitude > kHalfInfinity) return std::numeric_limits<double>::quiet_NaN();
    const double size = magnitude == kHalfInfinity
                            ? std::numeric_limits<double>::infinity()
                            : std::ldexp(magnitude - binade * kHalfOne,
                                         static_cast<int>(binade) + kHalfLeastExponent - kHalfFractionBits);
    return bits == magnitude ? size : -size;
}

std::uint16_t ToHalf(float number) {
    if (std::isnan(number)) return kHalfNan;
    const double size = std::min<double>(std::abs(number), 0x1p16);
    const int exponent = std::ilogb(std::max(size, std::ldexp(1, kHalfLeastExponent)));
    // A fraction that rounds up to 2 carries into the exponent, and the largest exponent's into infinity.
    const auto units = static_cast<unsigned>(std::nearbyint(std::ldexp(size, kHalfFractionBits - exponent)));
    return (std::signbit(number) ? kHalfSign : 0) | ((exponent - kHalfLeastExponent) * kHalfOne + units);
}

template <typename T>
T Saturated(double number) {
    if (number >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
    if (number <= static_cast<double>(std::numeric_limits<T>::min())) return std::numeric_limits<T>::min();
    return std::isnan(number) ? 0 : static_cast<T>(number);
}

double NumberAt(const Tensor& tensor, Index position) {
    switch (tensor.element) {
        case Element::Int64:
        case Element::Index: return static_cast<double>(At<Index>(tensor, position));
        case Element::Float16: return FromHalf(At<std::uint16_t>(tensor, position));
        case Element::Int8: return At<std::int8_t>(tensor, position);
        case Element::Int16: return At<std::int16_t>(tensor, position);
        case Element::Int32: return At<std::int32_t>(tensor, position);
        case Element::UInt8:
        case Element::Bool: return At<std::uint8_t>(tensor, position);
        default: return Read(tensor, OffsetOf(tensor, position));
    }
}

void SetNumber(const Tensor& tensor, Index position, double number) {
    switch (tensor.element) {
        case Element::Index:
            At<Index>(tensor, position) = std::abs(number) < 0x1p62 ? Saturated<Index>(number) : -1;
            break;
        case Element::Float16: At<std::uint16_t>(tensor, position) = ToHalf(static_cast<float>(number)); break;
        case Element::Int8: At<std::int8_t>(tensor, position) = Saturated<std::int8_t>(number); break;
        case Element::Int16: At<std::int16_t>(tensor, position) = Saturated<std::int16_t>(number); break;
        case Element::Int32: At<std::int32_t>(tensor, position) = Saturated<std::int32_t>(number); break;
        case Element::Int64: At<std::int64_t>(tensor, position) = Saturated<std::int64_t>(number); break;
        case Element::UInt8: At<std::uint8_t>(tensor, position) = Saturated<std::uint8_t>(number); break;
        case Element::Bool: At<bool>(tensor, position) = number != 0; break;
        default: Write(tensor, OffsetOf(tensor, position), number);
    }
}

}  // namespace

void Run(const GatherOp& /*op*/, const Launch& launch) {
    const GatherOperands operands{launch.operands};
    const Tensor& result = launch.results[0];
    const Index width = result.sizes[0];
    for (Index position = 0; position < result.Count(); ++position) {
        const Index column = At<Index>(operands.indices, position / width);
        const std::byte* from = column < 0 ? AddressOf(operands.fill, position)
                                           : AddressOf(operands.source, position % width + column * width);
        std::memcpy(AddressOf(result, position), from, SizeOf(result.element));
    }
}

void Run(const ScatterOp& op, const Launch& launch) {
    const ScatterOperands operands{launch.operands};
    const Tensor& result = launch.results[0];
    const Index width = result.sizes[0];
    std::vector<double> sums(result.Count());
    for (Index position = 0; position < result.Count(); ++position) sums[position] = NumberAt(operands.base, position);
    for (Index entry = 0; entry < operands.to.Count(); ++entry) {
        const Index to = At<Index>(operands.to, entry), from = At<Index>(operands.from, entry);
        for (Index row = 0; row < width && to >= 0 && from >= 0; ++row) {
            double& sum = sums[row + to * width];
            if (op.kind == ScatterOp::Kind::Overwrite) sum = 0;
            sum += NumberAt(operands.weights, entry) * NumberAt(operands.source, row + from * width);
        }
    }
    for (Index position = 0; position < result.Count(); ++position) SetNumber(result, position, sums[position]);
}

void Run(const ConvertOp& /*op*/, const Launch& launch) {
    const Tensor &x = launch.operands[0], &y = launch.results[0];
    for (Index position = 0; position < x.Count(); ++position) SetNumber(y, position, NumberAt(x, position));
}

}  // namespace CNTK::backend::reference
