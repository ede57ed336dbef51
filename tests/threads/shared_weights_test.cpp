// Callers that race to widen, pack and fold one set of weights.
#include "threads/threads.h"
#include "threads/workloads.h"

namespace CNTK::test {
namespace {

// The ways in which callers come to share a model's weights.
std::vector<FunctionPtr> RoutesTo(const FunctionPtr& model) {
    const Variable hidden = model->FindByName(L"hidden");
    return {model, model->Clone(ParameterCloningMethod::Share), Combine({hidden}), Combine({model, hidden})};
}

void HalveWeights(const FunctionPtr& model) {
    for (const Parameter& weights : model->Parameters()) {
        const Variable halved = ElementTimes(weights, Constant::Scalar(weights.GetDataType(), 0.5));
        weights.SetValue(Bench().Evaluate(halved)->Data());
    }
}

// Two callers take each route, twice. A lone caller takes each route once, to a copy that shares nothing.
void ExpectFirstCallsRaceSafely(const Workload& workload, DataType type) {
    SCOPED_TRACE(testing::Message() << workload.name << " in " << DataTypeName(type));
    const FunctionPtr model = workload.build(type);
    const ValuePtr minibatch = workload.Minibatch(model, 0);
    const std::vector<FunctionPtr> routes = RoutesTo(model);
    for (const bool isUpdated : {false, true}) {
        if (isUpdated) HalveWeights(model);
        const auto results = AtOnce(2 * routes.size(), [&](size_t caller) {
            const FunctionPtr& route = routes[caller / 2];
            return std::array{Evaluated(route, minibatch), Evaluated(route, minibatch)};
        });
        for (size_t route = 0; route < routes.size(); ++route) {
            const Bits alone = Evaluated(RoutesTo(model->Clone())[route], minibatch);
            for (const size_t caller : {2 * route, 2 * route + 1})
                for (const size_t call : {0, 1})
                    EXPECT_TRUE(results[caller][call] == alone)
                        << "route " << route << ", call " << call << (isUpdated ? ", after an update" : "");
        }
    }
}

TEST_P(Threads, RaceToWidenHalfWeights) {
    for (const Workload& workload : {Workloads().front(), Workloads().back(), NormalizedWorkload()})
        ExpectFirstCallsRaceSafely(workload, DataType::Float16);
}

TEST_P(Threads, RaceToFoldBatchNormalization) { ExpectFirstCallsRaceSafely(NormalizedWorkload(), DataType::Float); }

// One Function keeps a program for each set of outputs that it is asked for.
TEST_P(Threads, AskOneFunctionForDifferentOutputs) {
    const Workload& workload = NormalizedWorkload();
    const FunctionPtr shared = workload.build(DataType::Float16);
    const ValuePtr minibatch = workload.Minibatch(shared, 0);
    const auto ask = [&](const FunctionPtr& model, size_t caller) {
        const Variable hidden = model->FindByName(L"hidden");
        const std::array<std::vector<Variable>, 3> sets = {{{model}, {hidden}, {model, hidden}}};
        return Evaluated(model, minibatch, sets[caller % sets.size()]);
    };
    const std::vector<Bits> results = AtOnce(kCallers, [&](size_t caller) { return ask(shared, caller); });
    for (size_t caller = 0; caller < kCallers; ++caller)
        EXPECT_TRUE(results[caller] == ask(shared->Clone(), caller)) << "caller " << caller;
}

}  // namespace
}  // namespace CNTK::test
