// User-defined Functions in files.
//
// A file names the library that such a Function came from, and CNTK opens it. We never do, since that would let a file
// run code: only what the program has registered can rebuild one.
#pragma once

#include "cntk/function.h"
#include "serialize/model/records.h"

namespace CNTK::detail {

/// What a user-defined Function's record has in place of an op code and attributes.
Dictionary UserFunctionEntries(const Function& function);

FunctionPtr ReadUserFunction(const Record& record, const std::vector<Variable>& operands);

}  // namespace CNTK::detail
