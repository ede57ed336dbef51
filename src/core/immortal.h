// A static that is there before `main`, in an exit handler, and for a thread that runs on while the process exits.
#pragma once

#include <atomic>
#include <type_traits>

namespace CNTK::detail {

/// The one object that the lambda `make` returns, made at first use and never destroyed.
///
/// Threads that come at once may each make one, of which all but one are dropped. The guard of an ordinary static makes
/// them wait instead, and so hangs a child that was forked while another thread was making it.
template <typename Make>
auto& Immortal(const Make& make) {
    static_assert(std::is_class_v<Make>, "The lambda's type is what tells one object from another.");
    using Object = decltype(make());
    static constinit std::atomic<Object*> kept = nullptr;
    Object* object = kept.load(std::memory_order_acquire);
    if (object != nullptr) return *object;
    auto* const fresh = new Object(make());
    if (kept.compare_exchange_strong(object, fresh)) return *fresh;
    delete fresh;
    return *object;
}

}  // namespace CNTK::detail
