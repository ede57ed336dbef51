#include "core/platform/module.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/error.h"
#include "core/immortal.h"
#include "core/platform/floating_point.h"

namespace CNTK::detail {
namespace {

const std::filesystem::path& OwnFolder() {
    return Immortal([] {
        Dl_info self{};
        dladdr(reinterpret_cast<void*>(&OwnFolder), &self);
        std::error_code ignored;
        return std::filesystem::canonical(self.dli_fname, ignored).parent_path();
    });
}

// The library's path may be relative, and the program may change its directory.
[[gnu::constructor(101)]] void FindOwnFolderAtStart() { OwnFolder(); }

}  // namespace

void* LoadModule(const std::string& name, const char* entry, ModuleScope scope) {
    const std::filesystem::path file = fmt::format("libcntkcore-{}.so", name);
    const std::filesystem::path path = exists(OwnFolder() / file) ? OwnFolder() / file : file;
    // A library that was built for fast maths changes the mode as it loads.
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    void* module = dlopen(path.c_str(), RTLD_NOW | (scope == ModuleScope::Global ? RTLD_GLOBAL : RTLD_LOCAL));
    void* function = module != nullptr ? dlsym(module, entry) : nullptr;
    if (function == nullptr) Fail("The {} module cannot be loaded: {}", name, dlerror());
    return function;
}

}  // namespace CNTK::detail
