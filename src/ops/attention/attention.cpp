// Attention along a static axis, and along sequences. The two differ only in where they find their steps.
#include "cntk/ops/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/attention/attending.h"
#include "ops/attention/decoding.h"
#include "ops/family.h"
#include "ops/random/random_state.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;

namespace {

enum AttentionOperand : std::uint8_t { kQueries, kKeys, kValues, kMask };
enum class Along { StaticAxis, Sequences };

bool HasMask(const OpContext& op) { return op.Operands().size() > kMask; }

// ---- Inference ----

void CheckSettings(const InferContext& op) {
    const double scale = op.Get<double>(L"scale"), rate = op.Get<double>(L"dropout");
    if (!std::isfinite(scale)) op.Reject("its scale is {}.", scale);
    if (std::isnan(rate) || rate < 0 || rate >= 1)
        op.Reject("its dropout must be at least 0 and below 1, but is {}.", rate);
    op.Get<bool>(L"causal");
    if (rate > 0) StartStream(op);
}

// `sizes` are those of the scores, or free where they are not known yet.
void CheckMask(const InferContext& op, const NDShape& sizes) {
    const NDShape& mask = op.Shape(kMask);
    const auto complaint = [&] {
        return fmt::format("the mask {} does not broadcast to the scores of keys, queries and heads, {}.",
                           Describe(op.Operand(kMask)), sizes);
    };
    for (size_t axis = 0; axis < mask.Rank(); ++axis)
        if (mask[axis] != 1) op.Unify(axis < sizes.Rank() ? sizes[axis] : 1, mask[axis], complaint);
}

void CheckRanks(const InferContext& op, Along steps) {
    const bool alongSequences = steps == Along::Sequences;
    for (const size_t operand : {kQueries, kKeys, kValues})
        if (op.Rank(operand) < (alongSequences ? 1 : 2) || (alongSequences && op.Rank(operand) > 2))
            op.Reject("{} must have an axis for its vectors, {}and perhaps one for its heads.",
                      Describe(op.Operand(operand)), alongSequences ? "" : "one for its steps, ");
}

template <Along Steps>
Shapes InferAttention(const InferContext& op) {
    constexpr size_t kHeadAxis = Steps == Along::Sequences ? 1 : 2;
    CheckRanks(op, Steps);
    const auto size = [&](size_t operand, size_t axis) {
        return axis < op.Rank(operand) ? op.Shape(operand)[axis] : 1;
    };
    const auto agree = [&](size_t a, size_t b, size_t axis, const char* subject) {
        return op.Unify(size(a, axis), size(b, axis), [&] {
            return fmt::format("{} and {} differ in {}.", Describe(op.Operand(a)), Describe(op.Operand(b)), subject);
        });
    };
    const size_t keySize = agree(kQueries, kKeys, 0, "the size of their vectors");
    const size_t heads = size(kQueries, kHeadAxis), keyHeads = agree(kKeys, kValues, kHeadAxis, "their heads");
    for (const size_t fixed : {keySize, size(kValues, 0), heads, keyHeads})
        if (fixed == 0 || fixed == NDShape::FreeDimension)
            op.Reject("its vectors and heads must have fixed sizes above 0.");
    if (IsBound(heads) && IsBound(keyHeads) && heads % keyHeads != 0)
        op.Reject("{} heads of queries cannot share {} of keys equally.", heads, keyHeads);

    NDShape scores = {NDShape::FreeDimension, NDShape::FreeDimension, heads};
    if (Steps == Along::StaticAxis) {
        scores = {agree(kKeys, kValues, 1, "their steps"), size(kQueries, 1), heads};
        for (size_t axis = kHeadAxis + 1; axis < std::max({op.Rank(kQueries), op.Rank(kKeys), op.Rank(kValues)});
             ++axis) {
            for (const size_t memory : {kKeys, kValues})
                if (size(memory, axis) != 1) agree(kQueries, memory, axis, "the axes beyond their heads");
            scores = scores.AppendShape({size(kQueries, axis)});
        }
    }
    if (HasMask(op)) CheckMask(op, scores);
    NDShape shape = op.Shape(kQueries);
    shape[0] = size(kValues, 0);
    return shape;
}

std::vector<Axis> AxesOfSequenceAttention(const InferContext& op) {
    RequireDynamicAxes(op, kKeys, 2);
    const Variable &queries = op.Operand(kQueries), &keys = op.Operand(kKeys), &values = op.Operand(kValues);
    if (detail::HasKnownAxes(keys) && detail::HasKnownAxes(values) && keys.DynamicAxes() != values.DynamicAxes())
        op.Reject("the keys {} and the values {} must share a sequence axis.", Describe(keys), Describe(values));
    if (HasMask(op) && op.Operand(kMask).DynamicAxes().size() == 2)
        op.Reject("the mask {} must not have a sequence axis. Sequences need no mask for their padding.",
                  Describe(op.Operand(kMask)));
    return queries.DynamicAxes().empty() ? BatchAxisOnly(op) : queries.DynamicAxes();
}

// ---- Lowering ----

// With three axes, and then one for all that follow them in the queries, the rows included.
ir::Value WithOneBatch(const LowerContext& op, size_t operand) {
    const ir::Value x = op.Input(operand);
    ir::Shape own = ir::Leading(x.Dims()), sample = ir::Leading(op.Raw(kQueries).Dims());
    own.resize(std::max<size_t>(sample.size(), 3), 1);
    sample.resize(own.size(), 1);
    std::copy_n(own.begin(), 3, sample.begin());
    const ir::Dim others = Product(std::span(sample).subspan(3));
    if (others == 1) return WithSample(x, {own[0], own[1], own[2]});
    const ir::Dim& rows = op.CommonRows();
    return Reshape(Broadcast(WithSample(x, own), Append(sample, rows)), {own[0], own[1], own[2], others * rows});
}

ir::Attention Settings(const LowerContext& op) {
    const double scale = op.Get<double>(L"scale"), size = static_cast<double>(op.Shape(kQueries)[0]);
    ir::Attention attention{{scale != 0 ? scale : 1 / std::sqrt(size), op.Get<bool>(L"causal"), HasMask(op),
                             op.IsTraining() ? op.Get<double>(L"dropout") : 0}};
    if (!HasMask(op)) return attention;
    attention.bias = WithOneBatch(op, kMask);
    if (detail::IsExact(op.Operand(kMask).GetDataType()))
        attention.bias = Select(attention.bias, 0, -std::numeric_limits<double>::infinity());
    return attention;
}

Lowered LowerStaticAttention(LowerContext& op) {
    ir::Attention attention = Settings(op);
    attention.queries = SwapAxes(WithOneBatch(op, kQueries), 1, 2);
    attention.keys = SwapAxes(WithOneBatch(op, kKeys), 1, 2);
    const ir::Value values = WithOneBatch(op, kValues);
    op.RequireEqual(values[1], attention.keys[2], "the number of the values' steps");
    attention.values = SwapAxes(Reshape(values, {values[0], attention.keys[2], values[2], values[3]}), 1, 2);

    ir::Shape sample = ir::Leading(op.Raw(kQueries).Dims());
    sample[0] = values[0];
    return Reshape(SwapAxes(Attend(op, attention), 1, 2), Append(sample, op.CommonRows()));
}

Lowered LowerSequenceAttention(LowerContext& op) {
    ir::Attention attention = Settings(op);
    attention.queryLayout = op.Matched(kQueries).layout;
    attention.keyLayout = op.Matched(kKeys).layout;
    const auto byHead = [&](size_t operand, const ir::Value& layout) {
        return AsHeads(op.Input(operand), layout, op.Rank(operand) == 2 ? op.Shape(operand)[1] : 1);
    };
    attention.queries = byHead(kQueries, attention.queryLayout);
    attention.keys = byHead(kKeys, attention.keyLayout);
    attention.values = byHead(kValues, attention.keyLayout);

    const bool isCached =
        attention.op.isCausal && op.IsGenerated(op.Operand(kQueries)) && op.IsGenerated(op.Operand(kKeys));
    if (!isCached) op.RequireNotGenerated(op.Operand(kKeys));
    if (isCached && attention.bias)
        op.Program().Require(ir::Requirement::Kind::Broadcast, attention.bias[3], SequencesOf(attention.keyLayout),
                             "the number of masks");
    const ir::Value y = isCached ? AttendToCache(op, attention) : AttendAlongSequences(op, attention);
    return Operand{Reshape(y, Append(DimsOf(op.Output().Shape()), y[2] * y[3])), attention.queryLayout};
}

constexpr OpDef kStaticAttention{
    .name = L"ScaledDotProductAttention",
    .fileCode = 212,
    .arity = {3, 4},
    .infer = InferAttention<Along::StaticAxis>,
    .lower = LowerStaticAttention,
    .dataType = TypeBeside<kMask>,
    .initialState = CheckSettings,
};

constexpr OpDef kSequenceAttention{
    .name = L"Sequence::Attention",
    .fileCode = 213,
    .arity = {3, 4},
    .infer = InferAttention<Along::Sequences>,
    .lower = LowerSequenceAttention,
    .dynamicAxes = AxesOfSequenceAttention,
    .dataType = TypeBeside<kMask>,
    .initialState = CheckSettings,
};

std::vector<Variable> WithMask(std::vector<Variable> operands, const DotProductOptions& options) {
    if (options.mask.IsInitialized()) operands.push_back(options.mask);
    return operands;
}

Dictionary AttributesOf(const DotProductOptions& options) {
    const Dictionary attributes =
        Attributes(L"causal", options.causal, L"scale", options.scale, L"dropout", options.dropout);
    return options.dropout == 0 ? attributes : WithStream(attributes, options.seed);
}

}  // namespace

Family ops::AttentionOps() { return {&kStaticAttention, &kSequenceAttention}; }

FunctionPtr ScaledDotProductAttention(const Variable& queries, const Variable& keys, const Variable& values,
                                      const DotProductOptions& options, const std::wstring& name) {
    return Primitive(kStaticAttention, OnCommonAxes(WithMask({queries, keys, values}, options)), AttributesOf(options),
                     name);
}

FunctionPtr Sequence::Attention(const Variable& queries, const Variable& keys, const Variable& values,
                                const DotProductOptions& options, const std::wstring& name) {
    return Primitive(kSequenceAttention, WithMask({queries, keys, values}, options), AttributesOf(options), name);
}

}  // namespace CNTK
