// A plug-in that brings the library into a host that does not link it.
#include <numeric>

#include "cntk/settings.h"
#include "guest/programs/work.h"

/// A sum over the numbers that all the work gives.
extern "C" double DoAllWork() {
    CNTK::SetMaxNumCPUThreads(2);
    double sum = 0;
    for (const CNTK::test::Work& work : CNTK::test::kWork) {
        const std::vector<float> numbers = work.run();
        sum = std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), sum);
    }
    return sum;
}
