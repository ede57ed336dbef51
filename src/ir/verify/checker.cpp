#include "ir/verify/checker.h"

#include <algorithm>

#include "core/error.h"

namespace CNTK::ir {

Checker::Checker(const Program& program, size_t index)
    : program(program), index(index), instruction(program.instructions[index]) {
    const auto typesOf = [&](const std::vector<ValueId>& values) {
        std::vector<Type> types;
        types.reserve(values.size());
        for (const ValueId value : values) {
            Require(value < program.ValueCount(), "its values must be the program's");
            types.push_back(program.TypeOf(value));
        }
        return types;
    };
    Require(instruction.origin.label < program.labels.size(), "its label must be one of the program's");
    operands = typesOf(instruction.operands);
    results = typesOf(instruction.results);
}

void Checker::Fail(std::string_view rule) const {
    detail::Throw<std::logic_error>("A defect in libcntkcore: in instruction {}, {}. Please report it.\n{}", index,
                                    rule, Print(program, instruction));
}

void Checker::RequireCounts(size_t operandCount, size_t resultCount, size_t sizeCount) const {
    const auto require = [&](size_t actual, size_t wanted, std::string_view things) {
        if (actual != wanted) Fail(fmt::format("the number of {} must be {}, but is {}", things, wanted, actual));
    };
    require(operands.size(), operandCount, "operands");
    require(results.size(), resultCount, "results");
    require(instruction.sizes.size(), sizeCount, "sizes");
}

void Checker::RequireSignature(const std::vector<Expected>& takes, const std::vector<Expected>& gives,
                               size_t sizeCount) const {
    RequireCounts(takes.size(), gives.size(), sizeCount);
    RequireEach(operands, takes, "operand");
    RequireEach(results, gives, "result");
}

void Checker::RequireEach(const std::vector<Type>& types, const std::vector<Expected>& wanted,
                          std::string_view role) const {
    for (size_t i = 0; i < types.size(); ++i) {
        const auto [element, rank] = wanted[i];
        if (types[i].element != element)
            Fail(fmt::format("{} {} must be {}, but is {}", role, i, Name(element), Text(types[i])));
        if (rank != kNone && types[i].shape.size() != rank)
            Fail(fmt::format("{} {} must have rank {}, but is {}", role, i, rank, Text(types[i])));
    }
}

Element Checker::RequireReal() const {
    Require(!operands.empty(), "it must have an operand");
    const Element element = operands[0].element;
    Require(element == Element::Float || element == Element::Double, "it must compute in float or double");
    return element;
}

void Checker::RequireSize(const Dim& actual, const Dim& wanted, std::string_view subject) const {
    if (!MayEqual(actual, wanted)) Fail(fmt::format("{} must be {}, but is {}", subject, wanted.Text(), actual.Text()));
}

void Checker::RequireShape(const Shape& actual, const Shape& wanted, std::string_view subject) const {
    if (!std::ranges::equal(actual, wanted, MayEqual))
        Fail(fmt::format("{} must be {}, but is {}", subject, Text(wanted), Text(actual)));
}

}  // namespace CNTK::ir
