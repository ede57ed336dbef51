// What all tables share.
//
// A table is an instruction that the host computes from its fields, operands and sizes alone, so equal ones can be
// merged. Most give the indices for a gather or a scatter; some only check their operands, and have no result.
//
// Each is a struct whose enums name its operands and its `sizes`, and has three overloads, which the compiler demands:
// its signature in ir/verify/tables.cpp, its evaluation in runtime/tables/, and its ONNX form in serialize/onnx/.
// `kName` serves only for printing. One that declares `kIsRowWise` treats each row by itself, so it may be in a loop.
#pragma once

#include <type_traits>

namespace CNTK::ir::table {

/// A table with a field declares its own `==`, and `Field`, its name and value for printing.
template <typename Table>
    requires std::is_empty_v<Table>
constexpr bool operator==(const Table& /*a*/, const Table& /*b*/) {
    return true;
}

}  // namespace CNTK::ir::table
