// The nodes that work on any tensor.
#include <algorithm>
#include <map>

#include "serialize/legacy/nodes.h"

namespace CNTK::legacy {
namespace {

// The first versions multiplied a matrix by an image as if that were a vector.
void UnflattenWeights(Site& site) {
    const NDShape weights = site.Operand(0).Shape(), right = site.Operand(1).Shape();
    if (weights.Rank() != 2 || right.IsUnknown()) return;
    for (size_t rank = 1; rank <= right.Rank(); ++rank)
        if (right.SubShape(0, rank).TotalSize() == weights[1])
            return site.ReshapeWeights(NDShape{weights[0]}.AppendShape(right.SubShape(0, rank)));
}

Axis AxisSince(Reader& in, size_t firstVersion, int before) {
    return in.version >= firstVersion ? in.GetAxis() : Axis(before);
}

int SliceBound(Reader& in) {
    constexpr std::int64_t kLimit = 1 << 30;
    const auto bound = in.Get<std::int64_t>();
    if (bound <= -kLimit || bound >= kLimit) Fail("a slice cannot have the bound {}.", bound);
    return static_cast<int>(bound);
}

Recipe WithRandomState(Reader& in, Op op, Dictionary attributes) {
    if (in.version < 16) {
        attributes.Add(L"rngSeed", Internal::GenerateRandomSeed(), L"rngOffset", size_t{0});
        return Plain(op, attributes);
    }
    // Version 16 stored a `long`, which on Windows has four bytes. Only what follows tells.
    const auto follows = [&](const wchar_t* marker) { return in.Sees(marker, sizeof(std::uint32_t) + sizeof(size_t)); };
    const bool isShort = in.version == 16 && (follows(L"float") || follows(L"double") || follows(L"ENodeList"));
    const size_t seed = isShort ? in.Get<std::uint32_t>() : in.Get<size_t>();
    attributes.Add(L"rngSeed", seed, L"rngOffset", in.Get<size_t>());
    return Plain(op, attributes);
}

}  // namespace

Recipe Reordered(Op op, const std::vector<size_t>& order, const Dictionary& attributes) {
    return {[=](Site& site) {
        const Site given = site;
        for (size_t i = 0; i < order.size(); ++i) site.operands.at(i) = given.Operand(order[i]);
        return site.Make(op, attributes);
    }};
}

// ---- Products and recurrences ----

Recipe ReadTimes(Reader& in, Op op) {
    const auto outputRank = in.Since<size_t>(3, 1);
    const int rankToMap = in.Since(12, -1);
    if (op == Op::TransposeTimes) return Plain(op, Attributes(L"outputRank", outputRank));
    return {[=](Site& site) {
        if (site.Operand(0).Shape().Rank() == 0 || site.Operand(1).Shape().Rank() == 0)
            return site.Make(Op::ElementTimes);
        if (outputRank == 1) UnflattenWeights(site);
        return site.Make(op, Attributes(L"outputRank", outputRank, L"inferInputRankToMap", rankToMap));
    }};
}

Recipe ReadDelay(Reader& in, Op op) {
    const auto offset = static_cast<size_t>(in.Get<int>());
    const NDShape shape = in.version > 3 ? in.Shape() : NDShape{in.Get<size_t>(), in.Get<size_t>()}.SubShape(0, 1);
    const double initial = in.version >= 2 ? in.Element() : 0.1;
    const auto build = [=](Site& site) {
        if (site.operands.size() == 1) site.operands.push_back(Constant::Scalar(site.type, initial, site.device));
        return site.Make(op, Attributes(L"offset", offset));
    };
    return {build, std::ranges::count(shape.Dimensions(), 0) == 0 ? shape : NDShape::Unknown()};
}

Recipe ReadRnnStack(Reader& in) {
    const std::map<std::wstring, std::wstring> renamed = {
        {L"LSTM", L"lstm"}, {L"GRU", L"gru"}, {L"RNN_RELU", L"rnnReLU"}, {L"RNN_TANH", L"rnnTanh"}};
    const bool isBidirectional = in.Get<size_t>() != 0;
    const auto layers = in.Get<size_t>(), hidden = in.Get<size_t>();
    const std::wstring cell = in.String();
    in.Since(14, 0);
    const Dictionary attributes = Attributes(L"bidirectional", isBidirectional, L"numLayers", layers, L"hiddenSize",
                                             hidden, L"recurrentOp", renamed.contains(cell) ? renamed.at(cell) : cell);
    return in.version >= 14 ? Reordered(Op::OptimizedRNNStack, {1, 0}, attributes)
                            : Plain(Op::OptimizedRNNStack, attributes);
}

Recipe ReadWhere(Reader& in) {
    const std::wstring axis = in.version >= 11 ? in.String() : L"WhereNodeAxis";
    return Plain(Op::Where, Attributes(L"newDynamicAxes", ToList(AxesNamed(axis))));
}

// ---- Shapes ----

Recipe ReadSlice(Reader& in) {
    std::vector<Axis> axes;
    std::vector<int> begins, ends, strides;
    for (size_t left = in.version >= 22 ? in.Count<int>() : 1; left > 0; --left) {
        begins.push_back(SliceBound(in));
        ends.push_back(begins.back() + SliceBound(in));
        axes.push_back(AxisSince(in, 3, 0));
        strides.push_back(in.Since(27, 1));
    }
    if (axes.size() == 1)
        return Plain(Op::Slice, Attributes(L"axis", axes[0], L"beginIndex", begins[0], L"endIndex", ends[0],
                                           L"sliceStrides", strides[0]));
    return Plain(Op::Slice, Attributes(L"axisVec", ToList(axes), L"beginIndexVec", ToList(begins), L"endIndexVec",
                                       ToList(ends), L"sliceStridesVec", ToList(strides)));
}

Recipe ReadRowStack(Reader& in) { return Plain(Op::Splice, Attributes(L"axis", AxisSince(in, 3, 0))); }

Recipe ReadReshape(Reader& in) {
    const size_t first = in.Get<std::uint32_t>(), last = in.Get<std::uint32_t>();
    std::vector<size_t> replacement = in.Shape().Dimensions();
    std::ranges::replace(replacement, 0, size_t{NDShape::InferredDimension});
    return {[=](Site& site) {
        const NDShape& given = site.Operand(0).Shape();
        const size_t begin = first == 0 ? 0 : first - 1, end = last == 0 ? given.Rank() : last - 1;
        if (begin > end || end > given.Rank()) Fail("{} has no axes from {} to {}.", given, begin, end);
        const NDShape whole = given.SubShape(0, begin).AppendShape(replacement).AppendShape(given.SubShape(end));
        return site.Make(Op::Reshape, Attributes(L"newShape", whole));
    }};
}

Recipe ReadTranspose(Reader& in) {
    const Axis first = AxisSince(in, 3, 0), second = AxisSince(in, 3, 1);
    if (in.version < 25 || first != Axis::AllStaticAxes() || second != first)
        return Plain(Op::TransposeAxes, Attributes(L"axis1", first, L"axis2", second));
    std::vector<Axis> order;
    for (const size_t axis : in.List<size_t>()) order.emplace_back(static_cast<int>(std::min<size_t>(axis, INT16_MAX)));
    return Plain(Op::TransposeAxes, Attributes(L"axisVec", ToList(order)));
}

Recipe ReadReduction(Reader& in) {
    std::vector<Axis> axes;
    for (size_t left = in.version >= 27 ? in.Count<int>() : 1; left > 0; --left) axes.push_back(in.GetAxis());
    const std::wstring operation = in.String();
    // When every static axis goes, CNTK keeps them whatever the file says, and no number changes.
    const bool keeps = in.Since(24, true) || std::ranges::none_of(axes, &Axis::IsStaticAxis);
    return Plain(Op::ReduceElements,
                 Attributes(L"axisVec", ToList(axes), L"reductionOpName", operation == L"Plus" ? L"Sum" : operation,
                            L"reductionKeepDimensions", keeps));
}

// ---- Random numbers and alignments ----

Recipe ReadDropout(Reader& in) { return WithRandomState(in, Op::Dropout, Attributes(L"dropoutRate", 0.0)); }

Recipe ReadSampling(Reader& in, Op op) {
    const bool allowsDuplicates = in.Get<bool>();
    return WithRandomState(in, op, Attributes(L"allowDuplicates", allowsDuplicates, L"numSamples", in.Get<size_t>()));
}

Recipe ReadEditDistance(Reader& in) {
    Dictionary attributes;
    for (const wchar_t* key : {L"SubstitutionPenalty", L"DeletionPenalty", L"InsertionPenalty"})
        attributes[key] = in.Get<float>();
    attributes[L"SquashInputs"] = in.Get<bool>();
    attributes[L"TokensToIgnore"] = ToList(in.List<size_t>());
    return Plain(Op::EditDistanceError, attributes);
}

Recipe ReadForwardBackward(Reader& in) {
    const int delay = in.Get<int>();
    return Plain(Op::ForwardBackward, Attributes(L"DelayConstraint", delay, L"BlankTokenId", in.Get<size_t>()));
}

Recipe ReadLattice(Reader& in) {
    for (int path = 0; path < 5; ++path) in.String();
    in.Skip(6 * sizeof(double) + 2 * sizeof(bool));
    return Plain(Op::LatticeSequenceWithSoftmax);
}

}  // namespace CNTK::legacy
