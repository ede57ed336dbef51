// Operations on the bits of integers, which the host runs.
#include <algorithm>

#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

template <typename Function>
Value OnBits(const Node& node, const Value& other, Function function) {
    if (detail::IsReal(node.Type())) Reject("it needs integers, not {}.", node.Type());
    const Shape sizes = Common(SizesOf(node[0]), SizesOf(other));
    const auto apply = [=, type = node.Type()](ir::HostCall& call) {
        std::ranges::transform(
            call.In<double>(0), call.In<double>(1), call.Out<double>().begin(), [&](double a, double b) {
                const Index bits = function(detail::ConvertElement<Index>(a), detail::ConvertElement<Index>(b));
                return detail::WithElementType(type, [&]<typename T>(T) {
                    if constexpr (std::is_integral_v<T>) return static_cast<double>(static_cast<T>(bits));
                    return 0.0;
                });
            });
    };
    return OnHost(node, {Spread(node[0], sizes), Spread(other, sizes)}, {sizes}, apply, true)[0];
}

Results Shifted(Node& node) {
    const bool goesLeft = node.Choice(L"direction", {L"LEFT", L"RIGHT"}) == L"LEFT";
    return OnBits(node, node[1],
                  [=, width = static_cast<Index>(8 * DataTypeSize(node.Type()))](Index x, Index count) -> Index {
                      if (count < 0 || count >= width) return !goesLeft && x < 0 ? -1 : 0;
                      return goesLeft ? static_cast<Index>(static_cast<std::uint64_t>(x) << count) : x >> count;
                  });
}

// Eight bytes are left out, since a double cannot carry every Int64.
Results Reinterpreted(Node& node) {
    const DataType from = node.Type(), to = TypeOfCode(node.Whole(L"to"));
    if (DataTypeSize(from) != DataTypeSize(to) || DataTypeSize(to) > 4 || to == DataType::Bool)
        Reject("it cannot take the bits of {} as {}.", from, to);
    const auto apply = [=](ir::HostCall& call) {
        const std::span<const double> numbers = call.In<double>(0);
        std::vector<std::byte> bits(numbers.size() * DataTypeSize(from));
        detail::ConvertElements(DataType::Double, numbers.data(), from, bits.data(), numbers.size());
        detail::ConvertElements(to, bits.data(), DataType::Double, call.Out<double>().data(), numbers.size());
    };
    return {OnHost(node, {node[0]}, {SizesOf(node[0])}, apply, true)[0], to};
}

}  // namespace

Rules BitRules() {
    // clang-format off
    return {
        {L"BitwiseAnd", [](Node& n) -> Results { return OnBits(n, n[1], std::bit_and()); }},
        {L"BitwiseOr",  [](Node& n) -> Results { return OnBits(n, n[1], std::bit_or()); }},
        {L"BitwiseXor", [](Node& n) -> Results { return OnBits(n, n[1], std::bit_xor()); }},
        {L"BitwiseNot", [](Node& n) -> Results { return OnBits(n, FullLike(n[0], -1), std::bit_xor()); }},
        {L"BitShift", Shifted}, {L"BitCast", Reinterpreted},
    };
    // clang-format on
}

}  // namespace CNTK::imported
