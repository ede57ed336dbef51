#include "core/platform/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace CNTK::platform {

bool IsTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

size_t TerminalWidth(std::FILE* stream) {
    winsize window{};
    ioctl(fileno(stream), TIOCGWINSZ, &window);
    return window.ws_col;
}

}  // namespace CNTK::platform
