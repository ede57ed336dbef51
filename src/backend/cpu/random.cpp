#include "backend/cpu/kernels.h"
#include "backend/cpu/random_draws.h"
#include "backend/parallel.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

template <typename T>
class RandomKernel final : public Kernel {
public:
    void Run(const Launch& launch) override {
        const RandomDraws draws(launch.operands[0]);
        T* result = launch.results[0].As<T>();
        ParallelFor(launch.results[0].Count(), 1, launch.threads,
                    [=](Index position) { result[position] = draws[position]; });
    }
};

}  // namespace

std::unique_ptr<Kernel> Compile(const RandomOp& /*op*/, const Type& result) {
    return MakeKernel<RandomKernel>(result.element);
}

}  // namespace CNTK::backend::cpu
