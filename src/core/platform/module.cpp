#include "core/platform/module.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/early.h"
#include "core/error.h"

namespace CNTK::detail {
namespace {

std::filesystem::path OwnFolder() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&OwnFolder), &self);
    std::error_code ignored;
    return std::filesystem::canonical(self.dli_fname, ignored).parent_path();
}

// Found at start, since the library's path may be relative and the program may change its directory.
CNTK_EARLY const std::filesystem::path kOwnFolder = OwnFolder();

}  // namespace

void* LoadModule(const std::string& name, const char* entry) {
    const std::filesystem::path file = fmt::format("libcntkcore-{}.so", name);
    const std::filesystem::path path = exists(kOwnFolder / file) ? kOwnFolder / file : file;
    // Global, for the plug-ins that a module's own dependencies load.
    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* function = module != nullptr ? dlsym(module, entry) : nullptr;
    if (function == nullptr) Fail("The {} module cannot be loaded: {}", name, dlerror());
    return function;
}

}  // namespace CNTK::detail
