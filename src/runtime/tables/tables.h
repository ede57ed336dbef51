// Computes the tables, which ir/tables/ describes.
#pragma once

#include "ir/host_call.h"
#include "ir/operations.h"

namespace CNTK::runtime {

void Evaluate(const ir::table::SequenceTable& table, ir::HostCall& call);
void Evaluate(const ir::table::IndexTable& table, ir::HostCall& call);

}  // namespace CNTK::runtime
