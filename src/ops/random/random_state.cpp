#include "ops/random/random_state.h"

#include "cntk/settings.h"

namespace CNTK::ops {

Dictionary WithStream(Dictionary attributes, unsigned long seed) {
    if (seed == SentinelValueForAutoSelectRandomSeed) seed = Internal::GenerateRandomSeed(/*perWorker=*/true);
    attributes.Add(L"rngSeed", size_t{seed}, L"rngOffset", size_t{0});
    return attributes;
}

void InferStream(const InferContext& op) {
    if (!op.Has(L"rngSeed")) op.Set(L"rngSeed", Internal::GenerateRandomSeed(/*perWorker=*/true));
    if (!op.Has(L"rngOffset")) op.Set(L"rngOffset", size_t{0});
    for (const wchar_t* key : {L"rngSeed", L"rngOffset"}) op.Get<size_t>(key);
}

StreamPosition Advance(const Function& node, std::uint64_t count) {
    detail::FunctionState& state = node.State();
    const std::scoped_lock lock(state.mutex);
    auto& offset = state.attributes[L"rngOffset"].Value<size_t>();
    return {state.attributes[L"rngSeed"].Value<size_t>(), std::exchange(offset, offset + count)};
}

ir::Value DrawUniform(const LowerContext& op, const ir::Shape& shape) {
    const auto advance = [node = &op.Node()](ir::HostCall& call) {
        const StreamPosition position = Advance(*node, call.Size(0));
        const std::span<std::uint64_t> key = call.Out<std::uint64_t>();
        key[0] = position.seed;
        key[1] = position.offset;
    };
    const ir::Value key = op.Program().Emit(ir::HostOp{"random-key", advance}, {}, {ir::Type{ir::Element::Index, {2}}},
                                            {ir::Product(shape)})[0];
    return ir::RandomUniform(key, {op.Element(), shape});
}

}  // namespace CNTK::ops
