#include "ops/random/random_state.h"

#include "cntk/settings.h"

namespace CNTK::ops {

Dictionary WithStream(Dictionary attributes, unsigned long seed) {
    if (seed == SentinelValueForAutoSelectRandomSeed) seed = Internal::GenerateRandomSeed(/*perWorker=*/true);
    attributes.Add(detail::key::kRandomSeed, size_t{seed}, detail::key::kRandomOffset, size_t{0});
    return attributes;
}

void StartStream(const InferContext& op) {
    using detail::key::kRandomOffset, detail::key::kRandomSeed;
    if (!op.Has(kRandomSeed)) op.Set(kRandomSeed, Internal::GenerateRandomSeed(/*perWorker=*/true));
    if (!op.Has(kRandomOffset)) op.Set(kRandomOffset, size_t{0});
    op.Node().State().running.SetStream({op.Get<size_t>(kRandomSeed), op.Get<size_t>(kRandomOffset)});
}

StreamPosition Advance(const Function& node, std::uint64_t count) { return node.State().running.AdvanceStream(count); }

ir::Value RandomKeyFor(const LowerContext& op, const ir::Dim& count) {
    return ir::RandomKey(op.Program(), count, [node = &op.Node()](std::uint64_t count) {
        const StreamPosition position = Advance(*node, count);
        return ir::RandomKeyOp::Key{position.seed, position.offset};
    });
}

ir::Value DrawUniform(const LowerContext& op, const ir::Shape& shape) {
    return ir::RandomUniform(RandomKeyFor(op, ir::Product(shape)), {op.Element(), shape});
}

}  // namespace CNTK::ops
