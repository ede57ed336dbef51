#include "ir/dim.h"

#include <algorithm>
#include <iterator>

#include "core/error.h"

namespace CNTK::ir {
namespace {

constexpr Index kTypicalSymbol = 64;

Index Add(Index a, Index b) {
    Index sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) detail::Reject("A tensor is too large: {} plus {} overflows.", a, b);
    return sum;
}

Index Multiply(Index a, Index b) {
    Index product = 0;
    if (__builtin_mul_overflow(a, b, &product)) detail::Reject("A tensor is too large: {} times {} overflows.", a, b);
    return product;
}

Index Quotient(Index a, Index b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

}  // namespace

struct Dim::Factor {
    enum class Kind { Symbol, Quotient, Stretch };

    Kind kind;
    size_t symbol;
    Dim a, b;

    auto operator<=>(const Factor&) const = default;

    Index Evaluate(std::span<const Index> symbols) const {
        if (kind == Kind::Symbol) return symbols.empty() ? kTypicalSymbol : symbols[symbol];
        const Index left = a.Evaluate(symbols), right = b.Evaluate(symbols);
        if (kind == Kind::Quotient) return Quotient(left, right);
        return left == 1 ? right : left;
    }

    std::string Text() const {
        if (kind == Kind::Symbol) return fmt::format("n{}", symbol);
        return fmt::format("{}({}, {})", kind == Kind::Quotient ? "div" : "stretch", a.Text(), b.Text());
    }
};

struct Dim::Term {
    std::vector<Factor> factors;  // Sorted.
    Index coefficient = 1;

    auto operator<=>(const Term&) const = default;
};

Dim Dim::Symbol(size_t number) { return FromTerms({Term{{Factor{Factor::Kind::Symbol, number}}}}); }

Dim Dim::FromTerms(std::vector<Term> terms) {
    std::sort(terms.begin(), terms.end());
    Dim sum;
    std::vector<Term> merged;
    for (Term& term : terms) {
        if (term.factors.empty())
            sum.m_constant = Add(sum.m_constant, term.coefficient);
        else if (!merged.empty() && merged.back().factors == term.factors)
            merged.back().coefficient = Add(merged.back().coefficient, term.coefficient);
        else
            merged.push_back(std::move(term));
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
    if (!merged.empty()) sum.m_terms = std::make_shared<const std::vector<Term>>(std::move(merged));
    return sum;
}

std::vector<Dim::Term> Dim::Terms() const {
    std::vector<Term> terms = m_terms ? *m_terms : std::vector<Term>();
    if (m_constant != 0) terms.push_back({{}, m_constant});
    return terms;
}

Index Dim::Constant() const {
    detail::Assert(IsConstant());
    return m_constant;
}

std::optional<size_t> Dim::AsSymbol() const {
    if (!m_terms || m_terms->size() != 1 || m_constant != 0) return std::nullopt;
    const Term& term = m_terms->front();
    if (term.coefficient != 1 || term.factors.size() != 1 || term.factors[0].kind != Factor::Kind::Symbol)
        return std::nullopt;
    return term.factors[0].symbol;
}

Index Dim::EvaluateTerms(std::span<const Index> symbols) const {
    Index sum = m_constant;
    for (const Term& term : *m_terms) {
        Index product = term.coefficient;
        for (const Factor& factor : term.factors) product = Multiply(product, factor.Evaluate(symbols));
        sum = Add(sum, product);
    }
    return sum;
}

void Dim::AppendSymbols(std::vector<size_t>& symbols) const {
    if (!m_terms) return;
    for (const Term& term : *m_terms) {
        for (const Factor& factor : term.factors) {
            if (factor.kind == Factor::Kind::Symbol) symbols.push_back(factor.symbol);
            factor.a.AppendSymbols(symbols);
            factor.b.AppendSymbols(symbols);
        }
    }
}

std::string Dim::Text() const {
    std::string sum;
    for (const Term& term : Terms()) {
        std::string product = term.coefficient == 1 && !term.factors.empty() ? "" : std::to_string(term.coefficient);
        for (const Factor& factor : term.factors) product += (product.empty() ? "" : "*") + factor.Text();
        sum += (sum.empty() ? "" : "+") + product;
    }
    return sum.empty() ? "0" : sum;
}

Dim::Formula Dim::Split() const {
    detail::Assert(!IsConstant() && !AsSymbol());
    Term first = m_terms->front();
    if (const Dim part = FromTerms({first}); part != *this) return {Formula::Kind::Sum, part, *this - part};
    const Factor last = first.factors.back();
    first.factors.pop_back();
    if (const Dim rest = FromTerms({first}); rest != 1)
        return {Formula::Kind::Product, rest, FromTerms({Term{{last}}})};
    return {last.kind == Factor::Kind::Quotient ? Formula::Kind::Quotient : Formula::Kind::Stretch, last.a, last.b};
}

Dim operator+(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return Add(a.m_constant, b.m_constant);
    std::vector<Dim::Term> terms = a.Terms();
    std::ranges::move(b.Terms(), std::back_inserter(terms));
    return Dim::FromTerms(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return Multiply(a.m_constant, b.m_constant);
    if (a == 1 || b == 1) return a == 1 ? b : a;
    std::vector<Dim::Term> terms;
    for (const Dim::Term& left : a.Terms()) {
        for (const Dim::Term& right : b.Terms()) {
            terms.push_back({{}, Multiply(left.coefficient, right.coefficient)});
            std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(), right.factors.end(),
                       std::back_inserter(terms.back().factors));
        }
    }
    return Dim::FromTerms(std::move(terms));
}

std::strong_ordering operator<=>(const Dim& a, const Dim& b) {
    if (a.m_constant != b.m_constant || a.m_terms == b.m_terms) return a.m_constant <=> b.m_constant;
    if (!a.m_terms || !b.m_terms) return b.IsConstant() <=> a.IsConstant();
    return *a.m_terms <=> *b.m_terms;
}

Dim FloorDivide(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return Quotient(a.m_constant, b.m_constant);
    const std::vector<Dim::Term> divisor = b.Terms();
    const auto divideExactly = [&](Dim::Term& term) {
        if (divisor.size() != 1 || term.coefficient % divisor[0].coefficient != 0) return false;
        term.coefficient /= divisor[0].coefficient;
        for (const Dim::Factor& factor : divisor[0].factors) {
            const auto found = std::find(term.factors.begin(), term.factors.end(), factor);
            if (found == term.factors.end()) return false;
            term.factors.erase(found);
        }
        return true;
    };
    if (std::vector<Dim::Term> terms = a.Terms(); std::all_of(terms.begin(), terms.end(), divideExactly))
        return Dim::FromTerms(std::move(terms));
    return Dim::FromTerms({Dim::Term{{Dim::Factor{Dim::Factor::Kind::Quotient, 0, a, b}}}});
}

Dim Stretch(const Dim& a, const Dim& b) {
    if (a == 1) return b;
    if (a == b || b == 1 || a.IsConstant()) return a;
    if (b.IsConstant()) return b;
    return Dim::FromTerms({Dim::Term{{Dim::Factor{Dim::Factor::Kind::Stretch, 0, a, b}}}});
}

Dim Product(std::span<const Dim> dims) {
    Dim product = 1;
    for (const Dim& dim : dims) product = product * dim;
    return product;
}

Shape Join(std::span<const Dim> a, std::span<const Dim> b) {
    Shape joined(a.begin(), a.end());
    joined.insert(joined.end(), b.begin(), b.end());
    return joined;
}

std::string Text(const Shape& shape) {
    std::string text;
    for (const Dim& dim : shape) text += (text.empty() ? "" : " x ") + dim.Text();
    return "[" + text + "]";
}

}  // namespace CNTK::ir
