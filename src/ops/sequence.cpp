#include "ops/registry.h"

CNTK::ops::Family CNTK::ops::SequenceOps() { return {}; }
