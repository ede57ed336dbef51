#include "core/platform/shared_library.h"

#include <dlfcn.h>

#include "core/error.h"

namespace CNTK::platform {

void* LoadSymbol(const std::string& library, const std::string& symbol) {
    void* handle = dlopen((library.ends_with(".so") ? library : library + ".so").c_str(), RTLD_NOW);
    void* address = handle == nullptr ? nullptr : dlsym(handle, symbol.c_str());
    if (address == nullptr) detail::Fail("{}.", dlerror());
    return address;
}

}  // namespace CNTK::platform
