// LambdaRank and NDCG.
#include <algorithm>
#include <cmath>
#include <compare>

#include "cntk/ops/losses.h"
#include "ops/loss/criteria.h"
#include "ops/loss/scalar_algorithm.h"

namespace CNTK {

using namespace ops;

namespace {

struct Document {
    ir::Index row;
    double score, gain;
};

// Its documents in the order given, which counts as the ideal one.
using Query = std::vector<Document>;

// From a call's operands: scores, gains, group ids, and the order of the rows.
std::vector<Query> Queries(const ir::HostCall& call) {
    const std::span<const double> scores = call.In<double>(0), gains = call.In<double>(1), groups = call.In<double>(2);
    std::vector<Query> queries;
    for (const ir::Index row : call.In<ir::Index>(3)) {
        if (queries.empty() || groups[row] != groups[queries.back().back().row]) queries.emplace_back();
        queries.back().push_back({row, scores[row], gains[row]});
    }
    return queries;
}

// Best score first. A tie is settled against the model, or scoring everything alike would look perfect.
Query Ranked(Query query) {
    std::ranges::stable_sort(query, [](const Document& a, const Document& b) {
        const std::weak_ordering byScore = std::weak_order(a.score, b.score);
        return std::is_eq(byScore) ? std::is_lt(std::weak_order(a.gain, b.gain)) : std::is_gt(byScore);
    });
    return query;
}

double Discount(size_t rank) { return 1 / std::log(2 + static_cast<double>(rank)); }

// The discounted cumulative gain of the first `depth` documents.
double CumulativeGain(const Query& query, size_t depth = SIZE_MAX) {
    double sum = 0;
    for (size_t rank = 0; rank < std::min(depth, query.size()); ++rank) sum += query[rank].gain * Discount(rank);
    return sum;
}

// Its mean over the queries, as a share of the ideal.
double MeanNormalizedGain(const ir::HostCall& call, size_t depth) {
    const std::vector<Query> queries = Queries(call);
    double mean = 0;
    for (const Query& query : queries)
        if (const double ideal = CumulativeGain(query, depth); ideal != 0)
            mean += CumulativeGain(Ranked(query), depth) / ideal / static_cast<double>(queries.size());
    return mean;
}

void WritePercentPerSample(ir::HostCall& call, double share) {
    call.Out<double>()[0] = 100 * share * static_cast<double>(call.Operand(0).Count());
}

// Each pair of documents is pushed apart by how much the metric would change if they swapped ranks.
void WriteLambdas(ir::HostCall& call) {
    const std::span<double> lambdas = call.Out<double>();
    std::ranges::fill(lambdas, 0);
    for (const Query& query : Queries(call)) {
        const double ideal = CumulativeGain(query);
        if (ideal == 0) continue;
        const Query ranked = Ranked(query);
        for (size_t i = 0; i < ranked.size(); ++i) {
            for (size_t j = 0; j < ranked.size(); ++j) {
                const Document &better = ranked[i], &worse = ranked[j];
                if (better.gain <= worse.gain) continue;
                const double change = std::abs((better.gain - worse.gain) * (Discount(i) - Discount(j))) / ideal;
                const double lambda = change / (1 + std::exp(better.score - worse.score));
                lambdas[better.row] -= lambda;
                lambdas[worse.row] += lambda;
            }
        }
    }
}

Shapes InferRanking(const InferContext& op) {
    op.Unify(detail::SizeOrUnbound(op.Shape(0)), 1,
             [&] { return fmt::format("{} must hold one score per sample.", Describe(op.Operand(0))); });
    return ScalarOfEqualSamples(op, 3);
}

std::vector<ir::Value> RankingOperands(const LowerContext& op) {
    const ir::Value scores = SampleColumns(op, 0);
    op.RequireEqual(scores[0], 1, "the number of scores per sample");
    const auto perSample = [&](size_t index) { return ir::Broadcast(SampleColumns(op, index), scores.Dims()); };
    return {scores, perSample(1), perSample(2), RowsInBatchOrder(op, 0)};
}

Lowered LowerLambdaRank(LowerContext& op) {
    const std::vector<ir::Value> operands = RankingOperands(op);
    const auto measure = [](ir::HostCall& call) {
        WritePercentPerSample(call, 1 - MeanNormalizedGain(call, SIZE_MAX));
    };
    const ir::Value shortfall = InDouble({"lambda-rank", measure}, operands, {{1}}, op.Element())[0];
    // As in CNTK, the incoming gradient plays no part.
    return WithGradient(shortfall, {operands[0]}, [operands](const ir::Value& dy) {
        return InDouble({"lambdas", WriteLambdas}, operands, {operands[0].Dims()}, dy.GetElement());
    });
}

constexpr OpDef kLambdaRank{
    .name = L"LambdaRank",
    .fileCode = 59,
    .arity = {3},
    .infer = InferRanking,
    .lower = LowerLambdaRank,
    .dynamicAxes = OnePerMinibatch,
};

constexpr OpDef kNdcg{
    .name = L"NDCG",
    .fileCode = 60,
    .arity = {3},
    .infer = InferRanking,
    .lower = [](LowerContext& op) -> Lowered {
        const auto measure = [](ir::HostCall& call) { WritePercentPerSample(call, MeanNormalizedGain(call, 1)); };
        return InDouble({"ndcg-at-1", measure}, RankingOperands(op), {{1}}, op.Element())[0];
    },
    .dynamicAxes = OnePerMinibatch,
};

}  // namespace

Family ops::RankingOps() { return {&kLambdaRank, &kNdcg}; }

FunctionPtr LambdaRank(const Variable& scores, const Variable& gains, const Variable& groupIds,
                       const std::wstring& name) {
    return Primitive(kLambdaRank, {scores, gains, groupIds}, {}, name);
}

FunctionPtr NDCGAt1(const Variable& scores, const Variable& gains, const Variable& groupIds, const std::wstring& name) {
    return Primitive(kNdcg, {scores, gains, groupIds}, {}, name);
}

}  // namespace CNTK
