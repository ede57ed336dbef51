// Opens the plug-in at the given path, uses it and closes it, twice.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

namespace {

// The thread ends after the `dlclose`, and the library's workers live on: the code of both must still be there.
double UseOnce(const char* path) {
    double sum = 0;
    std::thread([&] {
        void* plugin = dlopen(path, RTLD_NOW);
        if (plugin == nullptr) {
            std::puts(dlerror());
            return;
        }
        sum = reinterpret_cast<double (*)()>(dlsym(plugin, "DoAllWork"))();
        dlclose(plugin);
    }).join();
    return sum;
}

}  // namespace

int main(int argc, char** argv) {
    alarm(300);
    if (argc != 2) return 2;
    const double first = UseOnce(argv[1]), second = UseOnce(argv[1]);
    std::printf("%.17g, and then %.17g\n", first, second);
    return first > 0 && first == second ? 0 : 1;
}
