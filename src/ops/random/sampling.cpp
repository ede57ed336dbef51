#include "ops/random/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cntk/ops/random.h"
#include "core/random_stream.h"
#include "ops/loss/scalar_algorithm.h"
#include "ops/random/random_state.h"

namespace CNTK {

using namespace ops;

namespace {

// Sampled losses draw thousands.
constexpr size_t kMaxSamples = size_t{1} << 26;
// How many samples an inclusion frequency is estimated from.
constexpr int kSimulations = 10;

struct Request {
    const Function* node;
    size_t count;
    bool allowDuplicates;

    explicit Request(const detail::OpContext& op)
        : node(&op.Node()), count(op.Get<size_t>(L"numSamples")), allowDuplicates(op.Get<bool>(L"allowDuplicates")) {}
};

struct Sample {
    std::vector<size_t> classes;
    double draws = 0;  // How many that takes, rejected repeats included.
};

// Draws classes in proportion to the weights that are a host call's operand.
class Sampler {
public:
    Sampler(const Request& request, const ir::HostCall& call)
        : m_request(request), m_weights(call.In<double>(0)), m_stream(NextSeed(request)) {
        m_total = std::accumulate(m_weights.begin(), m_weights.end(), 0.0);
        if (std::ranges::any_of(m_weights, [](double weight) { return weight < 0; }) || !std::isfinite(m_total))
            call.Reject("its weights must be finite and not negative.");
        const size_t possible = std::ranges::count_if(m_weights, [](double weight) { return weight > 0; });
        if (possible < (request.allowDuplicates ? 1 : request.count))
            call.Reject(fmt::format("only {} classes have a weight above 0, too few to draw from.", possible));
    }

    double Probability(size_t index) const { return m_weights[index] / m_total; }

    // Repeats are rejected. Once they would be the rule, the classes drawn so far leave the table: skewed weights
    // would otherwise take for ever.
    Sample Draw() {
        Sample sample;
        std::vector<bool> isTaken(m_weights.size());
        std::vector<double> table = Cumulative(isTaken);
        for (double takenWeight = 0; sample.classes.size() < m_request.count;) {
            if (takenWeight > table.back() / 2) {
                table = Cumulative(isTaken);
                takenWeight = 0;
            }
            const size_t index = std::ranges::upper_bound(table, m_stream.Uniform() * table.back()) - table.begin();
            sample.draws += m_total / table.back();
            if (index == table.size() || isTaken[index]) continue;
            sample.classes.push_back(index);
            if (m_request.allowDuplicates) continue;
            isTaken[index] = true;
            takenWeight += m_weights[index];
        }
        return sample;
    }

private:
    static std::uint64_t NextSeed(const Request& request) {
        constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
        const StreamPosition position = Advance(*request.node, request.count);
        return position.seed + position.offset * kGoldenRatio;
    }

    std::vector<double> Cumulative(const std::vector<bool>& isLeftOut) const {
        std::vector<double> sums(m_weights.size());
        double sum = 0;
        for (size_t i = 0; i < sums.size(); ++i) sums[i] = sum += isLeftOut[i] ? 0 : m_weights[i];
        return sums;
    }

    Request m_request;
    std::span<const double> m_weights;
    double m_total;
    detail::RandomStream m_stream;
};

Shapes InferClasses(const InferContext& op) {
    RequireDynamicAxes(op, 0, 0);
    const Request request(op);
    // BrainScript's vectors are columns.
    const bool isColumn = op.Rank(0) == 2 && op.Shape(0)[1] == 1;
    if (op.Rank(0) != 1 && !isColumn) op.Reject("its weights must be a vector, not {}.", Describe(op.Operand(0)));
    if (request.count == 0 || request.count > kMaxSamples)
        op.Reject("it draws from 1 to {} samples, not {}.", kMaxSamples, request.count);
    if (!request.allowDuplicates && request.count >= op.Shape(0)[0])
        op.Reject("without duplicates, {} samples need more classes than {} has.", request.count,
                  Describe(op.Operand(0)));
    return op.Shape(0);
}

Lowered LowerRandomSample(LowerContext& op) {
    const Request request(op);
    const auto draw = [request](ir::HostCall& call) {
        std::ranges::copy(Sampler(request, call).Draw().classes, call.Out<double>().begin());
    };
    const ir::Value weights = op.Input(0);
    const ir::Dim count = request.count;
    const ir::Value classes = InDouble({"random-sample", draw}, {weights}, {{count}}, ir::Element::Index)[0];
    return Operand{.sparse = ir::Sparse{{weights[0], count, 1},
                                        ir::Full(op.Program(), {op.Element(), {count}}, 1),
                                        classes,
                                        ir::Iota(op.Program(), count)}};
}

Lowered LowerInclusionFrequency(LowerContext& op) {
    const auto estimate = [request = Request(op)](ir::HostCall& call) {
        Sampler sampler(request, call);
        double draws = 0;
        for (int i = 0; i < kSimulations && !request.allowDuplicates; ++i) draws += sampler.Draw().draws / kSimulations;
        const std::span<double> frequencies = call.Out<double>();
        for (size_t i = 0; i < frequencies.size(); ++i) {
            const double p = sampler.Probability(i);
            frequencies[i] =
                request.allowDuplicates ? p * static_cast<double>(request.count) : -std::expm1(draws * std::log1p(-p));
        }
    };
    return InDouble({"inclusion-frequency", estimate}, {op.Input(0)}, {op.Raw(0).Dims()}, op.Element())[0];
}

Dictionary SampleAttributes(size_t samples, bool allowDuplicates, unsigned long seed) {
    return WithStream(Attributes(L"numSamples", samples, L"allowDuplicates", allowDuplicates), seed);
}

}  // namespace

constexpr OpDef ops::kRandomSample{
    .name = L"RandomSample",
    .fileCode = 45,
    .arity = {1},
    .infer = [](const InferContext& op) -> Shapes { return NDShape{InferClasses(op).list[0][0], Request(op).count}; },
    .lower = LowerRandomSample,
    .initialState = StartStream,
};

constexpr OpDef ops::kInclusionFrequency{
    .name = L"RandomSampleInclusionFrequency",
    .fileCode = 46,
    .arity = {1},
    .infer = InferClasses,
    .lower = LowerInclusionFrequency,
    .initialState = StartStream,
};

FunctionPtr RandomSample(const Variable& weights, size_t samples, bool allowDuplicates, unsigned long seed,
                         const std::wstring& name) {
    return Primitive(kRandomSample, {weights}, SampleAttributes(samples, allowDuplicates, seed), name);
}

FunctionPtr RandomSampleInclusionFrequency(const Variable& weights, size_t samples, bool allowDuplicates,
                                           unsigned long seed, const std::wstring& name) {
    return Primitive(kInclusionFrequency, {weights}, SampleAttributes(samples, allowDuplicates, seed), name);
}

}  // namespace CNTK
