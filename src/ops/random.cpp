#include "ops/registry.h"

CNTK::ops::Family CNTK::ops::RandomOps() { return {}; }
