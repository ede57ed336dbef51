// A `thread_local` that is still there when a late destructor or an exit handler calls the library.
#pragma once

#include <utility>

#include "core/platform/threads.h"

namespace CNTK::detail {

/// This thread's one object of that type.
template <typename T>
T& PerThread() {
    thread_local T* object = nullptr;
    if (object == nullptr) {
        object = new T;
        platform::AtThreadExit([](void* place) { delete std::exchange(*static_cast<T**>(place), nullptr); }, &object);
    }
    return *object;
}

}  // namespace CNTK::detail
