// Dot-product attention, spelt in CNTK's own primitives. Outside a recurrence it compiles to one kernel.
#include <cmath>

#include "cntk/ops/elementwise.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/sequence.h"
#include "cntk/ops/shape.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "layers/block.h"
#include "ops/attention/attending.h"

namespace CNTK::Layers {
namespace {

using detail::Describe;
using detail::Reject;
using detail::Variables;

void RequireMemory(const Variable& memory, size_t heads) {
    const NDShape& shape = memory.Shape();
    if (!memory.HasSequenceAxis() || shape.Rank() != 1 || shape.HasUnboundDimension() || shape.IsUnknown())
        Reject("Attention: {} must be a sequence of vectors of a fixed size.", Describe(memory));
    if (shape[0] % heads != 0) Reject("Attention: {} heads cannot share {} equally.", heads, Describe(memory));
}

float ScaleFor(size_t size) { return 1 / std::sqrt(static_cast<float>(size)); }

Variable ByHead(const Variable& vector, size_t heads) {
    return CNTK::Reshape(vector, {vector.Shape()[0] / heads, heads});
}

/// A whole sequence beside each query: its steps [size x heads x longest], and which of them are not padding.
struct Memory {
    Variable steps, isReal;
};

Memory Beside(const Variable& query, const Variable& sequence, size_t heads) {
    Variables unpacked = Sequence::Unpack(ByHead(sequence, heads), 0, /*suppressMask=*/false)->Outputs();
    if (query.HasSequenceAxis())
        for (Variable& part : unpacked) part = Sequence::BroadcastAs(part, query);
    return {unpacked[0], CNTK::Reshape(unpacked[1], {1, 1}, Axis(0), Axis(0))};
}

Variable Attend(const Variable& query, const Variable& keys, const Variable& values, const AttentionOptions& options) {
    if (query.Shape() != keys.Shape()) Reject("a query must have the keys' shape, {}.", keys.Shape());
    const Memory allKeys = Beside(query, keys, options.heads);
    const Memory allValues = values == keys ? allKeys : Beside(query, values, options.heads);

    Variable probe = ByHead(query, options.heads);
    if (options.scaled) probe = ElementTimes(probe, Constant::Scalar(ScaleFor(probe.Shape()[0])));
    const Variable matches = ReduceSum(ElementTimes(allKeys.steps, probe), Axis(0));
    const Variable shares = Softmax(ElementSelect(allKeys.isReal, matches, Constant::Scalar(-1e30F)), Axis(2));
    return CNTK::Reshape(ReduceSum(ElementTimes(allValues.steps, shares), Axis(2)), values.Shape());
}

}  // namespace

Layer Attention(const Variable& keys, const Variable& values, const AttentionOptions& options) {
    detail::RequirePositive(L"Attention", "the number of heads", options.heads);
    RequireMemory(keys, options.heads);
    RequireMemory(values, options.heads);
    if (keys.DynamicAxes() != values.DynamicAxes())
        Reject("Attention: the keys {} and the values {} must share a sequence axis.", Describe(keys),
               Describe(values));

    const auto formula = [=](detail::Weights&, const Variables& inputs) {
        return Variables{Attend(inputs[0], inputs[1], inputs[2], options)};
    };
    const auto annotate = [=, size = keys.Shape()[0] / options.heads](const std::vector<size_t>& places) {
        return ops::AttentionBlockAttributes(options.heads, options.scaled ? ScaleFor(size) : 1, places);
    };
    const detail::BlockBuilder block = detail::MakeBlock(L"Attention", formula, annotate);
    return detail::BuiltInLayer([=](const Variable& query) { return block({query, keys, values}).front(); });
}

}  // namespace CNTK::Layers
