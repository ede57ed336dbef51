// Builds small programs by hand, and runs them on the reference back end.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cntk/settings.h"
#include "ir/builder.h"
#include "ir/sequences.h"

namespace CNTK::ir::test {

/// A value's elements, with axis 0 varying fastest.
using Numbers = std::vector<double>;
using Lines = std::vector<std::string>;

/// Expects an exception of that type whose message has that part.
template <typename Exception>
void ExpectThrows(const std::function<void()>& work, const std::string& part) {
    try {
        work();
        ADD_FAILURE() << "Nothing was thrown, but this was expected: " << part;
    } catch (const Exception& error) {
        EXPECT_NE(std::string(error.what()).find(part), std::string::npos) << error.what() << "\nlacks: " << part;
    }
}

class ProgramTest : public testing::Test {
public:
    ProgramTest();

    // ---- Inputs, with what they hold in every run ----

    Value Input(Shape shape, Numbers numbers = {}, Element element = Element::Double);
    Value Vector(const Numbers& numbers) { return Input({numbers.size()}, numbers); }
    Value Indices(const Numbers& numbers) { return Input({numbers.size()}, numbers, Element::Index); }
    /// One number for each row of the layout, as [1 x rows].
    Value Rows(const Value& layout, const Numbers& numbers) { return Input({1, RowsOf(layout)}, numbers); }
    /// By default every sequence starts in this minibatch.
    Value Layout(const std::vector<size_t>& lengths, std::vector<bool> starts = {});
    /// A symbol, which runs bind to that size.
    Dim FreeSize(Index size);

    // ---- Running. The program stays as it is, and must not have been through FindLoops. ----

    /// Expects these outputs with none of the optional passes, with each alone, and with all.
    void ExpectOutputs(const std::vector<Numbers>& expected) const { ExpectOutputsOf(program, expected); }
    /// Likewise for a value that is not an output.
    void ExpectValue(const Value& value, const Numbers& expected) const;
    /// Expects running for the value to throw `std::invalid_argument`, with that in its message.
    void ExpectRefusal(const Value& value, const std::string& reason) const;

    // ---- Looking ----

    /// Verifies the program, and describes each of its kernels. Those in a loop begin with its number.
    Lines Kernels() const;

    Program program;

private:
    struct Lengths {
        std::vector<size_t> lengths;
        std::vector<bool> starts;
    };

    Program WithOutput(const Value& value) const;
    void ExpectOutputsOf(const Program& lowered, const std::vector<Numbers>& expected) const;
    std::vector<Numbers> Execute(const Program& lowered, CompilerOptions options) const;

    std::map<size_t, Numbers> m_inputs;
    std::map<ValueId, Lengths> m_layouts;
    std::map<Dim, Index> m_freeSizes;
};

}  // namespace CNTK::ir::test
