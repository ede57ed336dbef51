#include "graph/initializers.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/platform/floating_point.h"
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
    if (!std::isgreater(scale, 0))
        Reject("The initializer '{}' needs a positive scale, not {}.", Utf8(kind.name), scale);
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

double Width(const RandomKind& kind, const ParameterInitializer& initializer, const NDShape& shape) {
    const double scale = initializer[L"scale"].Value<double>();
    if (kind.gain == 0 || shape.Rank() == 0) return scale;
    const long outputRank = RankOf(initializer, L"outputRank", DefaultParamInitOutputRank);
    const long filterRank = RankOf(initializer, L"filterRank", DefaultParamInitFilterRank);
    if (filterRank < 0 || std::cmp_greater(filterRank + std::abs(outputRank), shape.Rank()))
        Reject("the output rank {} and filter rank {} do not fit its shape.", outputRank, filterRank);

    const NDShape outputs = outputRank >= 0 ? shape.SubShape(filterRank, filterRank + outputRank)
                                            : shape.SubShape(shape.Rank() + outputRank);
    const auto fanOut = static_cast<double>(shape.SubShape(0, filterRank).TotalSize() * outputs.TotalSize());
    const double fanIn = static_cast<double>(shape.TotalSize()) / static_cast<double>(outputs.TotalSize());
    return scale * std::sqrt(kind.gain / (kind.countsFanOut ? fanIn + fanOut : fanIn));
}

std::vector<double> RandomNumbers(const RandomKind& kind, const ParameterInitializer& initializer,
                                  const NDShape& shape) {
    const double width = Width(kind, initializer, shape);
    std::vector<double> numbers(shape.TotalSize());
    RandomStream stream(initializer[L"randomSeed"].Value<size_t>());
    std::ranges::generate(numbers, [&] {
        if (kind.distribution == Distribution::Uniform) return -width + 2 * width * stream.Uniform();
        double draw = stream.Normal();
        while (kind.distribution == Distribution::TruncatedNormal && std::abs(draw) > 2) draw = stream.Normal();
        return width * draw;
    });
    return numbers;
}

std::vector<double> BilinearWeights(const ParameterInitializer& initializer, const NDShape& shape) {
    const size_t width = initializer[L"kernelWidth"].Value<size_t>(),
                 height = initializer[L"kernelHeight"].Value<size_t>();
    if (shape.Rank() != 4 || shape != NDShape{width, height, shape[2], shape[2]})
        Reject("a bilinear one needs the shape [{} x {} x channels x channels].", width, height);
    const auto weight = [](size_t i, size_t size) {
        return 1 - std::abs(static_cast<double>(i) - static_cast<double>(size - 1) / 2) /
                       std::ceil(static_cast<double>(size) / 2);
    };
    std::vector<double> numbers(shape.TotalSize());
    for (size_t channel = 0; channel < shape[2]; ++channel)
        for (size_t i = 0; i < width * height; ++i)
            numbers[channel * (shape[2] + 1) * width * height + i] =
                weight(i % width, width) * weight(i / width, height);
    return numbers;
}

NDArrayViewPtr Initialize(const PendingValue& pending, DataType type, const NDShape& shape) {
    const auto& [initializer, device] = pending;
    const auto& name = initializer[L"initializerType"].Value<std::wstring>();
    if (name == L"constant")
        return std::make_shared<NDArrayView>(initializer[L"value"].Value<double>(), type, shape, device);
    if (name == L"bilinear") return FromDoubles(BilinearWeights(initializer, shape), type, shape, device);
    for (const RandomKind& kind :
         {kUniform, kNormal, kTruncated, kXavier, kGlorotUniform, kGlorotNormal, kHeUniform, kHeNormal})
        if (name == kind.name) return FromDoubles(RandomNumbers(kind, initializer, shape), type, shape, device);
    Reject("there is none named '{}'.", Utf8(name));
}

}  // namespace

ParameterInitializer detail::Seeded(ParameterInitializer initializer) {
    if (initializer.Contains(L"randomSeed"))
        initializer[L"randomSeed"] = size_t{ResolveSeed(initializer[L"randomSeed"].Value<size_t>())};
    return initializer;
}

NDArrayViewPtr detail::InitialValue(const PendingValue& pending, const Variable& variable) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    return WithContext([&] { return Initialize(pending, variable.GetDataType(), variable.Shape()); },
                       [&] { return "The initializer of " + Describe(variable); });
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
