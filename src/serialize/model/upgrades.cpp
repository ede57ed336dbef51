#include "serialize/model/upgrades.h"

#include <algorithm>
#include <array>

#include "PrimitiveOpType.h"
#include "graph/run_state.h"

namespace CNTK::detail {
namespace {

constexpr size_t kFirstPrimitiveWithRunningCount = 4;
constexpr size_t kFirstCompositeWithRandomAttributes = 3;

constexpr std::array kRandomOps = {PrimitiveOpType::Dropout, PrimitiveOpType::RandomSample,
                                   PrimitiveOpType::RandomSampleInclusionFrequency,
                                   PrimitiveOpType::RandomDistribution};

// Version 2 kept random state in a table beside the graph, and version 1 did not keep it.
void AddRandomState(const Record& model, const std::wstring& uid, Dictionary& attributes) {
    constexpr const wchar_t* kTable = L"state";
    if (model.Has(kTable) && model.Inner(kTable).Has(uid)) {
        const Record state = model.Inner(kTable).Inner(uid);
        attributes[key::kRandomSeed] = state.Get<size_t>(L"rng_seed");
        attributes[key::kRandomOffset] = state.Get<size_t>(L"rng_offset");
    } else {
        attributes[key::kRandomSeed] = Internal::GenerateRandomSeed();
        attributes[key::kRandomOffset] = size_t{0};
    }
}

}  // namespace

void UpgradePrimitive(const Record& model, const Record& primitive, std::vector<Variable>& operands,
                      Dictionary& attributes) {
    const auto op = static_cast<PrimitiveOpType>(primitive.Get<size_t>(key::kOp));
    if (op == PrimitiveOpType::BatchNormalization && primitive.Version() < kFirstPrimitiveWithRunningCount)
        operands.push_back(Constant::Scalar(0.0F));
    if (std::ranges::count(kRandomOps, op) > 0 && model.Version() < kFirstCompositeWithRandomAttributes)
        AddRandomState(model, primitive.Uid(), attributes);
}

}  // namespace CNTK::detail
