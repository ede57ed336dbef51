// Sees through chains of views.
#pragma once

#include "ir/program.h"

namespace CNTK::ir {

/// What the value is a view of, or else itself.
inline ValueId Viewed(const Program& program, ValueId value) {
    while (program.Producer(value).IsView()) value = program.Producer(value).operands[0];
    return value;
}

}  // namespace CNTK::ir
