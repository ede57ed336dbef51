// Dimensions that may depend on the minibatch.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CNTK::ir {

using Index = std::int64_t;

/// A constant, or a polynomial in run-time symbols: free dimensions, and the row, step and sequence counts of layouts.
/// Polynomials are kept in a normal form, so `==` means "provably equal". There is no solver beyond that.
/// A deep model's sizes mention earlier ones many times over. They share those parts, and no member visits one twice.
class Dim {
public:
    Dim() = default;
    Dim(std::integral auto constant) : m_constant(static_cast<Index>(constant)) {}
    static Dim Symbol(size_t number);

    bool IsConstant() const { return !m_terms; }
    /// The value of a constant.
    Index Constant() const;
    /// The symbol's number, if this is one symbol and nothing else.
    std::optional<size_t> AsSymbol() const;

    /// Whether it is provably at least zero.
    bool IsNonNegative() const;

    Index Evaluate(std::span<const Index> symbols) const { return m_terms ? EvaluateTerms(symbols) : m_constant; }
    /// The value if every symbol were large. It serves to compare strides and sizes while compiling.
    Index Typical() const { return Evaluate({}); }
    void AppendSymbols(std::vector<size_t>& symbols) const;
    /// A part that may recur is written `#1=...` at first, and then `#1`.
    std::string Text() const;

    struct Formula;
    /// The outermost operation of a size that is neither a constant nor a symbol.
    Formula Split() const;

    friend Dim operator+(const Dim& a, const Dim& b);
    friend Dim operator*(const Dim& a, const Dim& b);
    friend std::strong_ordering operator<=>(const Dim& a, const Dim& b);
    friend bool operator==(const Dim& a, const Dim& b) { return (a <=> b) == std::strong_ordering::equal; }

    /// Rounds down. Division by zero gives zero.
    friend Dim FloorDivide(const Dim& a, const Dim& b);
    /// The size that two sizes broadcast to: whichever is not 1. The caller must require that they do broadcast.
    friend Dim Stretch(const Dim& a, const Dim& b);
    friend Dim Larger(const Dim& a, const Dim& b);
    friend Dim Smaller(const Dim& a, const Dim& b);

private:
    struct Compound;
    struct Factor;
    struct Term;
    class Comparison;
    class Evaluation;
    class Printer;

    static Dim FromTerms(std::vector<Term> terms);
    static Dim FromCompound(Compound compound);
    /// Null unless this is one factor and nothing else.
    const Factor* OnlyFactor() const;
    /// The sizes that this one is the Stretch of, or else itself.
    std::vector<Dim> Stretched() const;
    std::vector<Term> Terms() const;
    Index EvaluateTerms(std::span<const Index> symbols) const;

    Index m_constant = 0;
    std::shared_ptr<const std::vector<Term>> m_terms;  // Sorted, and without the constant.
};

struct Dim::Formula {
    enum class Kind { Sum, Product, Quotient, Stretch, Max, Min };

    Kind kind;
    Dim a, b;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
inline Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
Dim FloorDivide(const Dim& a, const Dim& b);
Dim Stretch(const Dim& a, const Dim& b);
Dim Larger(const Dim& a, const Dim& b);
Dim Smaller(const Dim& a, const Dim& b);
inline Dim CeilDivide(const Dim& a, const Dim& b) { return FloorDivide(a + b - 1, b); }

/// Axis 0 varies fastest, as everywhere in the library.
using Shape = std::vector<Dim>;

Dim Product(std::span<const Dim> dims);
Shape Join(std::span<const Dim> a, std::span<const Dim> b);
inline Shape Append(std::span<const Dim> shape, const Dim& last) { return Join(shape, {&last, 1}); }
/// All the axes but the last.
inline Shape Leading(const Shape& shape) { return {shape.begin(), shape.end() - 1}; }
std::string Text(const Shape& shape);

}  // namespace CNTK::ir
