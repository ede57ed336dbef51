#include "core/platform/floating_point.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace CNTK::platform {
namespace {

// Null while the thread is in the host's mode.
thread_local const std::fenv_t* t_hostsMode = nullptr;

}  // namespace

FloatingPointMode::FloatingPointMode(Kind kind) : m_previousHosts(t_hostsMode) {
    std::fegetenv(&m_previous);
    if (kind == Kind::Host) {
        if (t_hostsMode != nullptr) std::fesetenv(t_hostsMode);
        t_hostsMode = nullptr;
        return;
    }
    if (t_hostsMode == nullptr) t_hostsMode = &m_previous;
    std::fesetenv(FE_DFL_ENV);
#ifdef __x86_64__
    if (kind == Kind::Kernels) _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

FloatingPointMode::~FloatingPointMode() {
    std::fesetenv(&m_previous);
    t_hostsMode = m_previousHosts;
}

}  // namespace CNTK::platform
