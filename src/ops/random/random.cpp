// Dropout and the random distributions.
#include "cntk/ops/random.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/platform/floating_point.h"
#include "ops/random/random_state.h"
#include "ops/random/sampling.h"
#include "ops/structure/storage.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;
using detail::key::kDropoutRate;

namespace {

// ---- Dropout ----

void SetRate(const OpContext& op, double rate) {
    if (std::isnan(rate) || rate < 0 || rate >= 1)
        op.Reject("its rate must be at least 0 and below 1, but is {}.", rate);
    op.Node().State().running.SetDropoutRate(rate);
}

ir::Value CurrentRate(const LowerContext& op) {
    const auto read = [state = &op.Node().State().running](ir::HostCall& call) {
        call.Out<double>()[0] = state->DropoutRate();
    };
    return op.Program().Emit(ir::HostOp{"dropout-rate", read}, {}, {ir::Type{ir::Element::Double, {}}})[0];
}

// Hands the draws out a sequence at a time, since the order of the rows depends on the number of threads.
ir::Value DealtToRows(const ir::Value& draws, const ir::Value& layout) {
    return layout ? Gather(draws, DrawOfRow(layout)) : draws;
}

constexpr OpDef kDropout{
    .name = L"Dropout",
    .fileCode = 15,
    .arity = {1},
    .infer = SameShape,
    .lower = [](LowerContext& op) -> Lowered {
        if (!op.IsTraining()) return op.Raw(0);
        const ir::Value x = op.Input(0), rate = CurrentRate(op);
        const ir::Value draws = DealtToRows(DrawUniform(op, x.Dims()), op.Matched(0).layout);
        const ir::Value isKept = Less(Convert(rate, op.Element()), draws);
        return x * Select(isKept, Convert(1 / (1 - rate), op.Element()), 0);
    },
    .initialState =
        [](const InferContext& op) {
            StartStream(op);
            SetRate(op, op.Get<double>(kDropoutRate));
        },
};

// ---- Distributions ----

using Arguments = std::vector<double>;

// Box and Muller's transform. It takes the draws two at a time, so that two calls give what one longer call would.
ir::Value DrawNormal(const LowerContext& op, const ir::Shape& shape) {
    const ir::Value pairs = DrawUniform(op, ir::Join(ir::Shape{2}, shape));
    const auto half = [&](int which) { return ir::Reshape(ir::Slice(pairs, 0, which, 1), shape); };
    const ir::Value radius = Sqrt(-2 * Log(half(0)));
    return radius * Apply(ir::Scalar::Cos, 2 * std::numbers::pi * half(1));
}

struct Distribution {
    const wchar_t* name;  // Stored in model files.
    size_t argumentCount;
    const char* needs;
    bool (*accepts)(const Arguments&);
    ir::Value (*draw)(const LowerContext&, const ir::Shape&, const Arguments&);
};

constexpr Distribution kUniform{
    L"uniform",
    2,
    "a low bound and a higher one",
    [](const Arguments& a) { return a[0] < a[1]; },
    [](const LowerContext& op, const ir::Shape& shape, const Arguments& a) {
        return a[0] + (a[1] - a[0]) * DrawUniform(op, shape);
    },
};

constexpr Distribution kNormal{
    L"normal",
    2,
    "a mean and a scale that is not negative",
    [](const Arguments& a) { return a[1] >= 0; },
    [](const LowerContext& op, const ir::Shape& shape, const Arguments& a) {
        return a[0] + a[1] * DrawNormal(op, shape);
    },
};

constexpr Distribution kGumbel{
    L"gumbel",
    2,
    "a location and a scale that is not negative",
    [](const Arguments& a) { return a[1] >= 0; },
    [](const LowerContext& op, const ir::Shape& shape, const Arguments& a) {
        return a[0] - a[1] * Log(-Log(1 - DrawUniform(op, shape)));
    },
};

constexpr Distribution kBernoulli{
    L"bernoulli",
    1,
    "a mean from 0 to 1",
    [](const Arguments& a) { return a[0] >= 0 && a[0] <= 1; },
    [](const LowerContext& op, const ir::Shape& shape, const Arguments& a) {
        return Less(1 - a[0], DrawUniform(op, shape));
    },
};

const Distribution& DistributionOf(const OpContext& op) {
    const auto& name = op.Get<std::wstring>(L"randomDistributionType");
    for (const Distribution* distribution : {&kUniform, &kNormal, &kGumbel, &kBernoulli})
        if (name == distribution->name) return *distribution;
    op.Reject("there is no distribution named '{}'.", detail::Utf8(name));
}

Shapes InferDistribution(const InferContext& op) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    const Distribution& distribution = DistributionOf(op);
    const Arguments arguments = op.List<double>(L"randomDistributionArgs");
    if (arguments.size() != distribution.argumentCount ||
        !std::ranges::all_of(arguments, [](double argument) { return std::isfinite(argument); }) ||
        !distribution.accepts(arguments))
        op.Reject("the {} distribution needs {}, but has ({}).", detail::Utf8(distribution.name), distribution.needs,
                  fmt::join(arguments, ", "));
    if (!op.Operands().empty()) return op.Shape(0);
    const auto& shape = op.Get<NDShape>(L"newShape");
    if (shape.IsUnknown() || shape.HasUnboundDimension()) op.Reject("it needs a definite shape, not {}.", shape);
    return shape;
}

constexpr OpDef kRandomDistribution{
    .name = L"RandomDistribution",
    .fileCode = 76,
    .arity = {0, 1},
    .infer = InferDistribution,
    .lower = [](LowerContext& op) -> Lowered {
        const auto draw = [&](const ir::Shape& shape) {
            return DistributionOf(op).draw(op, shape, op.List<double>(L"randomDistributionArgs"));
        };
        if (op.Operands().empty()) return draw(ir::Append(DimsOf(op.Output().Shape()), 1));
        return DealtToRows(draw(op.Matched(0).Dims()), op.Matched(0).layout);
    },
    .dataType = [](const InferContext& op) { return op.Operands().empty() ? NewDataType(op) : FirstOperandType(op); },
    .initialState = StartStream,
};

Dictionary DrawAttributes(const Distribution& distribution, const Arguments& arguments, unsigned long seed) {
    return WithStream(
        Attributes(L"randomDistributionType", distribution.name, L"randomDistributionArgs", ToList(arguments)), seed);
}

FunctionPtr Draw(Dictionary attributes, const NDShape& shape, DataType type, const std::wstring& name) {
    attributes.Add(L"newShape", shape, L"newDataType", static_cast<int>(type));
    return Primitive(kRandomDistribution, {}, attributes, name);
}

// A number that callers may give as either of two types.
template <typename Stored, typename Other>
Stored NumberFrom(const DictionaryValue& value) {
    return value.ValueType() == DictionaryValue(Other()).ValueType() ? static_cast<Stored>(value.Value<Other>())
                                                                     : value.Value<Stored>();
}

}  // namespace

Family ops::RandomOps() { return {&kDropout, &kRandomDistribution, &kRandomSample, &kInclusionFrequency}; }

void Function::SetAttribute(const std::wstring& key, const DictionaryValue& value) {
    const OpContext op(detail::RootOf(*this));
    const auto context = [&] { return fmt::format("{}: its new {}", Describe(op.Node()), detail::Utf8(key)); };
    detail::FunctionState& state = op.Node().State();
    if (key == kDropoutRate && state.def == &kDropout) {
        SetRate(op, detail::WithContext([&] { return NumberFrom<double, float>(value); }, context));
    } else if (key == detail::key::kRandomSeed && state.running.Stream()) {
        state.running.SetStream({detail::WithContext([&] { return NumberFrom<size_t, int>(value); }, context), 0});
    } else {
        op.Reject("it has no attribute '{}' to set. Only a Dropout's dropoutRate and a random node's rngSeed can be.",
                  detail::Utf8(key));
    }
    op.Node().Attributes();  // Updates them, for a caller who has kept the reference.
}

FunctionPtr Dropout(const Variable& operand, double rate, unsigned long seed, const std::wstring& name) {
    return Primitive(kDropout, {operand}, WithStream(Attributes(kDropoutRate, rate), seed), name);
}

FunctionPtr UniformRandom(const NDShape& shape, DataType type, double low, double high, unsigned long seed,
                          const std::wstring& name) {
    return Draw(DrawAttributes(kUniform, {low, high}, seed), shape, type, name);
}
FunctionPtr UniformRandomLike(const Variable& operand, double low, double high, unsigned long seed,
                              const std::wstring& name) {
    return Primitive(kRandomDistribution, {operand}, DrawAttributes(kUniform, {low, high}, seed), name);
}

FunctionPtr NormalRandom(const NDShape& shape, DataType type, double mean, double scale, unsigned long seed,
                         const std::wstring& name) {
    return Draw(DrawAttributes(kNormal, {mean, scale}, seed), shape, type, name);
}
FunctionPtr NormalRandomLike(const Variable& operand, double mean, double scale, unsigned long seed,
                             const std::wstring& name) {
    return Primitive(kRandomDistribution, {operand}, DrawAttributes(kNormal, {mean, scale}, seed), name);
}

FunctionPtr GumbelRandom(const NDShape& shape, DataType type, double location, double scale, unsigned long seed,
                         const std::wstring& name) {
    return Draw(DrawAttributes(kGumbel, {location, scale}, seed), shape, type, name);
}
FunctionPtr GumbelRandomLike(const Variable& operand, double location, double scale, unsigned long seed,
                             const std::wstring& name) {
    return Primitive(kRandomDistribution, {operand}, DrawAttributes(kGumbel, {location, scale}, seed), name);
}

FunctionPtr BernoulliRandom(const NDShape& shape, DataType type, double mean, unsigned long seed,
                            const std::wstring& name) {
    return Draw(DrawAttributes(kBernoulli, {mean}, seed), shape, type, name);
}
FunctionPtr BernoulliRandomLike(const Variable& operand, double mean, unsigned long seed, const std::wstring& name) {
    return Primitive(kRandomDistribution, {operand}, DrawAttributes(kBernoulli, {mean}, seed), name);
}

}  // namespace CNTK
