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
    const ir::Value key = ir::RandomKey(op.Program(), ir::Product(shape), [node = &op.Node()](std::uint64_t count) {
        const StreamPosition position = Advance(*node, count);
        return ir::RandomKeyOp::Key{position.seed, position.offset};
    });
    return ir::RandomUniform(key, {op.Element(), shape});
}

}  // namespace CNTK::ops
