// What the verifier's rules are written in.
#pragma once

#include <string_view>
#include <vector>

#include "ir/program.h"

namespace CNTK::ir {

/// What a signature says of one operand or result.
struct Expected {
    Element element;
    size_t rank = kNone;  ///< Any, by default.
};

constexpr Expected kALayout{Element::Layout, 3}, kIndexList{Element::Index, 1};

/// Whether the sizes may be equal when the program runs. Requirements, not the verifier, settle those with symbols.
inline bool MayEqual(const Dim& a, const Dim& b) { return !a.IsConstant() || !b.IsConstant() || a == b; }
inline bool MayBeAtLeast(const Dim& a, const Dim& b) {
    return !a.IsConstant() || !b.IsConstant() || a.Constant() >= b.Constant();
}

/// One instruction under scrutiny. A broken rule throws `std::logic_error`, with the instruction and the rule.
class Checker {
public:
    Checker(const Program& program, size_t index);

    const Program& program;
    const size_t index;
    const Instruction& instruction;
    /// The types of the instruction's values.
    std::vector<Type> operands, results;

    void Require(bool holds, std::string_view rule) const {
        if (!holds) Fail(rule);
    }
    [[noreturn]] void Fail(std::string_view rule) const;

    void RequireCounts(size_t operandCount, size_t resultCount, size_t sizeCount = 0) const;
    /// The counts, the element types and the ranks.
    void RequireSignature(const std::vector<Expected>& takes, const std::vector<Expected>& gives,
                          size_t sizeCount = 0) const;
    /// Returns the first operand's element type, which must be one that kernels compute in.
    Element RequireReal() const;

    /// These fail only if the sizes are known to differ.
    void RequireSize(const Dim& actual, const Dim& wanted, std::string_view subject) const;
    void RequireShape(const Shape& actual, const Shape& wanted, std::string_view subject) const;

private:
    void RequireEach(const std::vector<Type>& types, const std::vector<Expected>& wanted, std::string_view role) const;
};

/// The rules of the instruction's own kind.
void CheckOperation(const Checker& check);
void CheckTable(const TableOp& table, const Checker& check);

}  // namespace CNTK::ir
