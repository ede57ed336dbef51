#include "core/slow_mutex.h"

#include "core/platform/process.h"
#include "core/platform/threads.h"

namespace CNTK::detail {

void SlowMutex::lock() {
    const std::uint32_t own = platform::ForkGeneration();
    while (m_holdersGeneration.exchange(own) == own) platform::SleepWhile(m_holdersGeneration, own);
}

void SlowMutex::unlock() {
    m_holdersGeneration = 0;
    platform::Wake(m_holdersGeneration, 1);
}

}  // namespace CNTK::detail
