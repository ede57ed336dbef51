// The library's one copy of what a program may also take inline.
#include "cntk/definitions.h"
