// What is at the other end of a stream.
#pragma once

#include <cstdio>

namespace CNTK::platform {

bool IsTerminal(std::FILE* stream);

/// How many characters fit in a line now; 0 if the terminal does not say.
size_t TerminalWidth(std::FILE* stream);

}  // namespace CNTK::platform
