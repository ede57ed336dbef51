// SplitMix64 as a function of the position, so that any thread can draw any part of the stream.
#include "backend/cpu/kernels.h"
#include "backend/parallel.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

std::uint64_t Mix(std::uint64_t word) {
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

template <typename T>
class RandomKernel final : public Kernel {
public:
    void Run(const Launch& launch) override {
        const auto* key = launch.operands[0].As<std::uint64_t>();
        const std::uint64_t stream = Mix(key[0] + kGoldenRatio), offset = key[1];
        T* result = launch.results[0].As<T>();
        ParallelFor(launch.results[0].Count(), 1, launch.threads, [=](Index position) {
            // 23 bits and a half: exact in float too, and never 0 or 1.
            const auto bits = static_cast<std::int32_t>(Mix(stream + (offset + position) * kGoldenRatio) >> 41);
            result[position] = (static_cast<T>(bits) + T{0.5}) * T{0x1p-23};
        });
    }
};

}  // namespace

std::unique_ptr<Kernel> Compile(const RandomOp& /*op*/, const Type& result) {
    return MakeKernel<RandomKernel>(result.element);
}

}  // namespace CNTK::backend::cpu
