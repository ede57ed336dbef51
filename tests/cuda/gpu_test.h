// The fixture of the tests that need a GPU, real or simulated.
#pragma once

#include <dlfcn.h>

#include "cuda/simulator/counts.h"
#include "support/testing.h"

namespace CNTK::test {

class OnGpu : public testing::Test {
protected:
    void SetUp() override {
        if (TestedDevice() == Cpu()) GTEST_SKIP() << "It needs CNTK_TEST_DEVICE=gpu.";
    }
};

/// For the tests that count what the GPU is asked to do.
class OnSimulator : public OnGpu {
protected:
    void SetUp() override {
        void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
        void* getCounts = driver == nullptr ? nullptr : dlsym(driver, "CntkSimulatorCounts");
        if (getCounts == nullptr || TestedDevice() == Cpu()) GTEST_SKIP() << "It needs the simulated GPU.";
        m_counts = reinterpret_cast<const simulator::Counts* (*)()>(getCounts)();
    }

    /// By how much the work raises a count.
    size_t Rise(std::atomic<size_t> simulator::Counts::* count, const std::function<void()>& work) const {
        const size_t before = m_counts->*count;
        work();
        return m_counts->*count - before;
    }

    void RefuseNextModule() const { m_counts->loadsToRefuse = 1; }

private:
    const simulator::Counts* m_counts = nullptr;
};

}  // namespace CNTK::test
