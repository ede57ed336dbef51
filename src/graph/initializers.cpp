#include "graph/initializers.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/random_stream.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;

namespace {

enum class Distribution { Uniform, Normal, TruncatedNormal };

// A random initializer's width is its scale, times the root of `gain` over a mix of the fans unless `gain` is 0.
struct RandomKind {
    const wchar_t* name;  // Stored in files.
    Distribution distribution;
    double gain = 0;
    bool countsFanOut = false;
};

constexpr RandomKind kUniform{L"uniform1", Distribution::Uniform};
constexpr RandomKind kNormal{L"normal", Distribution::Normal};
constexpr RandomKind kTruncated{L"TruncNormal", Distribution::TruncatedNormal};
constexpr RandomKind kXavier{L"xavier", Distribution::Uniform, 3};
constexpr RandomKind kGlorotUniform{L"glorotUniform", Distribution::Uniform, 6, true};
constexpr RandomKind kGlorotNormal{L"glorotNormal", Distribution::Normal, 2, true};
constexpr RandomKind kHeUniform{L"heUniform", Distribution::Uniform, 6};
constexpr RandomKind kHeNormal{L"heNormal", Distribution::Normal, 2};

ParameterInitializer Random(const RandomKind& kind, double scale, unsigned long seed) {
    if (!(scale > 0)) Reject("The initializer '{}' needs a positive scale, not {}.", Utf8(kind.name), scale);
    ParameterInitializer initializer;
    initializer.Add(L"initializerType", kind.name, L"scale", scale, L"randomSeed", size_t{seed});
    return initializer;
}

ParameterInitializer Random(const RandomKind& kind, double scale, int outputRank, int filterRank, unsigned long seed) {
    return RandomInitializerWithRank(Random(kind, scale, seed), outputRank, filterRank);
}

int RankOf(const ParameterInitializer& initializer, const wchar_t* key, int fallback) {
    const int rank = initializer.Contains(key) ? initializer[key].Value<int>() : SentinelValueForInferParamInitRank;
    return rank == SentinelValueForInferParamInitRank ? fallback : rank;
}

double Width(const RandomKind& kind, const ParameterInitializer& initializer, const Variable& variable) {
    const double scale = initializer[L"scale"].Value<double>();
    if (kind.gain == 0 || variable.Shape().Rank() == 0) return scale;
    const NDShape& shape = variable.Shape();
    const long outputRank = RankOf(initializer, L"outputRank", DefaultParamInitOutputRank);
    const long filterRank = RankOf(initializer, L"filterRank", DefaultParamInitFilterRank);
    if (filterRank < 0 || std::cmp_greater(filterRank + std::abs(outputRank), shape.Rank()))
        Reject("{}: its initializer's output rank {} and filter rank {} do not fit it.", Describe(variable), outputRank,
               filterRank);

    const NDShape outputs = outputRank >= 0 ? shape.SubShape(filterRank, filterRank + outputRank)
                                            : shape.SubShape(shape.Rank() + outputRank);
    const auto fanOut = static_cast<double>(shape.SubShape(0, filterRank).TotalSize() * outputs.TotalSize());
    const double fanIn = static_cast<double>(shape.TotalSize()) / static_cast<double>(outputs.TotalSize());
    return scale * std::sqrt(kind.gain / (kind.countsFanOut ? fanIn + fanOut : fanIn));
}

void FillRandom(const RandomKind& kind, const ParameterInitializer& initializer, const Variable& variable,
                std::vector<double>& numbers) {
    const double width = Width(kind, initializer, variable);
    RandomStream stream(initializer[L"randomSeed"].Value<size_t>());
    std::ranges::generate(numbers, [&] {
        if (kind.distribution == Distribution::Uniform) return -width + 2 * width * stream.Uniform();
        double draw = stream.Normal();
        while (kind.distribution == Distribution::TruncatedNormal && std::abs(draw) > 2) draw = stream.Normal();
        return width * draw;
    });
}

void FillBilinear(const ParameterInitializer& initializer, const Variable& variable, std::vector<double>& numbers) {
    const NDShape& shape = variable.Shape();
    const size_t width = initializer[L"kernelWidth"].Value<size_t>(),
                 height = initializer[L"kernelHeight"].Value<size_t>();
    if (shape.Rank() != 4 || shape != NDShape{width, height, shape[2], shape[2]})
        Reject("{}: its bilinear initializer needs the shape [{} x {} x channels x channels].", Describe(variable),
               width, height);
    const auto weight = [](size_t i, size_t size) {
        return 1 - std::abs(static_cast<double>(i) - static_cast<double>(size - 1) / 2) /
                       std::ceil(static_cast<double>(size) / 2);
    };
    for (size_t channel = 0; channel < shape[2]; ++channel)
        for (size_t i = 0; i < width * height; ++i)
            numbers[channel * (shape[2] + 1) * width * height + i] =
                weight(i % width, width) * weight(i / width, height);
}

}  // namespace

ParameterInitializer detail::Seeded(ParameterInitializer initializer) {
    if (initializer.Contains(L"randomSeed"))
        initializer[L"randomSeed"] = size_t{ResolveSeed(initializer[L"randomSeed"].Value<size_t>())};
    return initializer;
}

NDArrayViewPtr detail::InitialValue(const PendingValue& pending, const Variable& variable) {
    const ParameterInitializer& initializer = pending.initializer;
    const auto& name = initializer[L"initializerType"].Value<std::wstring>();
    if (name == L"constant")
        return std::make_shared<NDArrayView>(initializer[L"value"].Value<double>(), variable.GetDataType(),
                                             variable.Shape(), pending.device);

    static constexpr std::array kKinds = {kUniform,       kNormal,       kTruncated, kXavier,
                                          kGlorotUniform, kGlorotNormal, kHeUniform, kHeNormal};
    std::vector<double> numbers(variable.Shape().TotalSize());
    if (const auto* kind = std::ranges::find(kKinds, name, &RandomKind::name); kind != kKinds.end())
        FillRandom(*kind, initializer, variable, numbers);
    else if (name == L"bilinear")
        FillBilinear(initializer, variable, numbers);
    else
        Reject("{}: there is no initializer '{}'.", Describe(variable), Utf8(name));
    return FromDoubles(numbers, variable.GetDataType(), variable.Shape(), pending.device);
}

ParameterInitializer ConstantInitializer(double value) {
    ParameterInitializer initializer;
    initializer.Add(L"initializerType", L"constant", L"value", value);
    return initializer;
}

ParameterInitializer BilinearInitializer(size_t kernelWidth, size_t kernelHeight) {
    ParameterInitializer initializer;
    initializer.Add(L"initializerType", L"bilinear", L"kernelWidth", kernelWidth, L"kernelHeight", kernelHeight);
    return initializer;
}

ParameterInitializer RandomInitializerWithRank(const ParameterInitializer& initializer, int outputRank,
                                               int filterRank) {
    ParameterInitializer ranked = initializer;
    ranked.Add(L"outputRank", RankOf(initializer, L"outputRank", outputRank), L"filterRank",
               RankOf(initializer, L"filterRank", filterRank));
    return ranked;
}

ParameterInitializer UniformInitializer(double scale, unsigned long seed) { return Random(kUniform, scale, seed); }
ParameterInitializer TruncatedNormalInitializer(double scale, unsigned long seed) {
    return Random(kTruncated, scale, seed);
}

ParameterInitializer NormalInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kNormal, scale, outputRank, filterRank, seed);
}

ParameterInitializer XavierInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kXavier, scale, outputRank, filterRank, seed);
}

ParameterInitializer GlorotUniformInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kGlorotUniform, scale, outputRank, filterRank, seed);
}

ParameterInitializer GlorotNormalInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kGlorotNormal, scale, outputRank, filterRank, seed);
}

ParameterInitializer HeUniformInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kHeUniform, scale, outputRank, filterRank, seed);
}

ParameterInitializer HeNormalInitializer(double scale, int outputRank, int filterRank, unsigned long seed) {
    return Random(kHeNormal, scale, outputRank, filterRank, seed);
}

}  // namespace CNTK
