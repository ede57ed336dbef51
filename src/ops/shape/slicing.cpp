#include <algorithm>

#include "cntk/ops/sequence.h"
#include "cntk/ops/shape.h"
#include "ops/family.h"
#include "ops/shape/indexing.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;

namespace {

// A negative `begin`, and an `end` that is not positive, count from the end of the axis.
struct Cut {
    size_t axis;
    ir::Index begin, end, stride;

    ir::Dim First(const ir::Dim& size) const { return begin < 0 ? size + begin : begin; }
    ir::Dim Limit(const ir::Dim& size) const { return end <= 0 ? size + end : end; }
    ir::Dim Count(const ir::Dim& size) const {
        return FloorDivide(Limit(size) - First(size) - 1, std::abs(stride)) + 1;
    }
};

std::vector<Cut> Cuts(const OpContext& op) {
    const bool several = op.Has(L"axisVec");
    const std::vector<Axis> axes = several ? op.List<Axis>(L"axisVec") : std::vector{op.Get<Axis>(L"axis")};
    const auto numbers = [&](const std::wstring& key) {
        const std::wstring listKey = key + L"Vec";
        std::vector<int> list = several ? op.List<int>(listKey.c_str()) : std::vector{op.Get<int>(key.c_str())};
        if (list.size() != axes.size())
            op.Reject("it has {} axes, but {} entries in {}.", axes.size(), list.size(), detail::Utf8(key));
        return list;
    };
    const std::vector<int> begins = numbers(L"beginIndex"), ends = numbers(L"endIndex");
    const std::vector<int> strides =
        op.Has(several ? L"sliceStridesVec" : L"sliceStrides") ? numbers(L"sliceStrides") : std::vector(axes.size(), 1);
    std::vector<Cut> cuts;
    for (size_t i = 0; i < axes.size(); ++i) {
        if (strides[i] == 0) op.Reject("its stride along axis {} is 0.", axes[i]);
        cuts.push_back({op.AxisIndex(axes[i], op.Rank(0)), begins[i], ends[i], strides[i]});
    }
    return cuts;
}

Shapes InferSlice(const InferContext& op) {
    NDShape shape = op.Shape(0);
    for (const Cut& cut : Cuts(op)) {
        size_t& size = shape[cut.axis];
        if (!IsBound(size) && (cut.begin < 0 || cut.end <= 0)) continue;
        const ir::Dim known = IsBound(size) ? ir::Dim(size) : cut.end;
        const ir::Index first = cut.First(known).Constant(), limit = cut.Limit(known).Constant();
        if (first < 0 || first >= limit || limit > known.Constant())
            op.Reject("the range from {} to {} is empty or outside axis {} of {}.", cut.begin, cut.end, cut.axis,
                      Describe(op.Operand(0)));
        size = cut.Count(known).Constant();
    }
    return shape;
}

Lowered LowerSlice(LowerContext& op) {
    ir::Value x = op.Input(0);
    for (const Cut& cut : Cuts(op)) {
        const ir::Dim size = x[cut.axis];
        const ir::Index fromStart = cut.begin >= 0 && cut.end <= 0 ? cut.begin - cut.end + 1 : 0;
        op.Program().Require(ir::Requirement::Kind::AtLeast, size, std::max({-cut.begin, cut.end, fromStart}),
                             "the size of a sliced axis");
        op.Program().Require(ir::Requirement::Kind::AtLeast, cut.Count(size), 1, "the length of the slice");
        x = ir::Slice(x, cut.axis, cut.stride > 0 ? cut.First(size) : cut.Limit(size) - 1, cut.Count(size), cut.stride);
    }
    return x;
}

}  // namespace

constexpr OpDef ops::kSlice{.name = L"Slice", .fileCode = 14, .arity = {1}, .infer = InferSlice, .lower = LowerSlice};

FunctionPtr Slice(const Variable& operand, const std::vector<Axis>& axes, const std::vector<int>& begin,
                  const std::vector<int>& end, const std::vector<int>& strides, const std::wstring& name) {
    if (axes.size() == 1 && begin.size() == 1 && end.size() == 1 && strides.size() == 1)
        return Primitive(
            kSlice, {operand},
            Attributes(L"axis", axes[0], L"beginIndex", begin[0], L"endIndex", end[0], L"sliceStrides", strides[0]),
            name);
    return Primitive(kSlice, {operand},
                     Attributes(L"axisVec", ToList(axes), L"beginIndexVec", ToList(begin), L"endIndexVec", ToList(end),
                                L"sliceStridesVec", ToList(strides)),
                     name);
}

FunctionPtr Slice(const Variable& operand, const Axis& axis, int begin, int end, const std::wstring& name) {
    if (IsSequenceAxisOf(operand, axis)) return Sequence::Slice(operand, begin, end, name);
    return Slice(operand, std::vector{axis}, std::vector{begin}, std::vector{end}, name);
}

}  // namespace CNTK
