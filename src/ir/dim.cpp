#include "ir/dim.h"

#include <algorithm>
#include <iterator>

#include "ir/dim_terms.h"

namespace CNTK::ir {
namespace {

// Walks over a size recurse. It gains a level with each strided layer over a free dimension.
constexpr size_t kMaxCompoundDepth = 2000;
// An imported model may multiply sizes at will.
constexpr size_t kMaxTerms = 4096, kMaxFactors = 64;

}  // namespace

Dim Dim::Symbol(size_t number) { return FromTerms({Term{{Factor{number}}}}); }

Dim Dim::FromCompound(Compound compound) {
    size_t parts = 0;
    for (const Dim* operand : {&compound.a, &compound.b}) {
        operand->AppendSymbols(compound.symbols);
        for (const Term& term : operand->Terms()) {
            for (const Factor& factor : term.factors) {
                if (!factor.compound) continue;
                ++parts;
                compound.depth = std::max(compound.depth, factor.compound->depth + 1);
            }
        }
    }
    if (compound.depth > kMaxCompoundDepth)
        detail::Reject("A size may pass through only {} divisions and broadcasts of free dimensions.",
                       kMaxCompoundDepth);
    compound.forks = parts > 1;
    const bool first = compound.a.IsNonNegative(), second = compound.b.IsNonNegative();
    compound.isNonNegative = compound.kind == Formula::Kind::Max ? first || second : first && second;
    std::ranges::sort(compound.symbols);
    compound.symbols.erase(std::unique(compound.symbols.begin(), compound.symbols.end()), compound.symbols.end());
    return FromTerms({Term{{Factor{.compound = std::make_shared<const Compound>(std::move(compound))}}}});
}

Dim Dim::FromTerms(std::vector<Term> terms) {
    std::sort(terms.begin(), terms.end());
    Dim sum;
    std::vector<Term> merged;
    for (Term& term : terms) {
        if (term.factors.empty())
            sum.m_constant = CheckedSum(sum.m_constant, term.coefficient);
        else if (!merged.empty() && merged.back().factors == term.factors)
            merged.back().coefficient = CheckedSum(merged.back().coefficient, term.coefficient);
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

bool Dim::IsNonNegative() const {
    const auto isSafe = [](const Factor& factor) { return !factor.compound || factor.compound->isNonNegative; };
    const auto adds = [&](const Term& term) {
        return term.coefficient > 0 && std::ranges::all_of(term.factors, isSafe);
    };
    return m_constant >= 0 && (!m_terms || std::ranges::all_of(*m_terms, adds));
}

const Dim::Factor* Dim::OnlyFactor() const {
    if (!m_terms || m_terms->size() != 1 || m_constant != 0) return nullptr;
    const Term& term = m_terms->front();
    return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.data() : nullptr;
}

std::optional<size_t> Dim::AsSymbol() const {
    const Factor* factor = OnlyFactor();
    if (factor == nullptr || factor->compound) return std::nullopt;
    return factor->symbol;
}

std::vector<Dim> Dim::Stretched() const {
    const Factor* factor = OnlyFactor();
    if (factor == nullptr || !factor->compound || factor->compound->kind != Formula::Kind::Stretch) return {*this};
    std::vector<Dim> sizes = factor->compound->a.Stretched();
    sizes.push_back(factor->compound->b);
    return sizes;
}

void Dim::AppendSymbols(std::vector<size_t>& symbols) const {
    if (!m_terms) return;
    for (const Term& term : *m_terms) {
        for (const Factor& factor : term.factors) {
            if (factor.compound)
                std::ranges::copy(factor.compound->symbols, std::back_inserter(symbols));
            else
                symbols.push_back(factor.symbol);
        }
    }
}

Dim::Formula Dim::Split() const {
    detail::Assert(!IsConstant() && !AsSymbol());
    Term first = m_terms->front();
    if (const Dim part = FromTerms({first}); part != *this) return {Formula::Kind::Sum, part, *this - part};
    const Factor last = first.factors.back();
    first.factors.pop_back();
    if (const Dim rest = FromTerms({first}); rest != 1)
        return {Formula::Kind::Product, rest, FromTerms({Term{{last}}})};
    return {last.compound->kind, last.compound->a, last.compound->b};
}

Dim operator+(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return CheckedSum(a.m_constant, b.m_constant);
    std::vector<Dim::Term> terms = a.Terms();
    std::ranges::move(b.Terms(), std::back_inserter(terms));
    return Dim::FromTerms(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return CheckedProduct(a.m_constant, b.m_constant);
    if (a == 1 || b == 1) return a == 1 ? b : a;
    if (a.Terms().size() * b.Terms().size() > kMaxTerms)
        detail::Reject("A size may have only {} terms in free dimensions.", kMaxTerms);
    std::vector<Dim::Term> terms;
    for (const Dim::Term& left : a.Terms()) {
        for (const Dim::Term& right : b.Terms()) {
            if (left.factors.size() + right.factors.size() > kMaxFactors)
                detail::Reject("A size may be the product of only {} free dimensions.", kMaxFactors);
            terms.push_back({{}, CheckedProduct(left.coefficient, right.coefficient)});
            std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(), right.factors.end(),
                       std::back_inserter(terms.back().factors));
        }
    }
    return Dim::FromTerms(std::move(terms));
}

Dim FloorDivide(const Dim& a, const Dim& b) {
    if (a.IsConstant() && b.IsConstant()) return FloorQuotient(a.m_constant, b.m_constant);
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
    return Dim::FromCompound({{Dim::Formula::Kind::Quotient, a, b}});
}

Dim Stretch(const Dim& a, const Dim& b) {
    if (a == 1) return b;
    if (a == b || b == 1 || a.IsConstant()) return a;
    if (b.IsConstant()) return b;
    // So a table of positions is cut to the length of the input. If that makes it shorter, the two do not broadcast.
    const auto isCutTo = [](const Dim& part, const Dim& length) {
        const Dim::Factor* factor = part.OnlyFactor();
        const Dim::Compound* least = factor != nullptr ? factor->compound.get() : nullptr;
        return least != nullptr && least->kind == Dim::Formula::Kind::Min &&
               ((least->a == length && least->b.IsConstant() && least->b > 0) ||
                (least->b == length && least->a.IsConstant() && least->a > 0));
    };
    if (isCutTo(a, b) || isCutTo(b, a)) return isCutTo(a, b) ? b : a;

    // Each size enters once, so layers that meet the same free dimensions again have provably equal sizes.
    const std::vector<Dim> left = a.Stretched(), right = b.Stretched();
    const auto isIn = [](const std::vector<Dim>& sizes) {
        return [&sizes](const Dim& size) { return std::ranges::find(sizes, size) != sizes.end(); };
    };
    if (std::ranges::all_of(right, isIn(left))) return a;
    if (std::ranges::all_of(left, isIn(right))) return b;
    Dim all = a;
    for (const Dim& size : right)
        if (!isIn(left)(size)) all = Dim::FromCompound({{Dim::Formula::Kind::Stretch, all, size}});
    return all;
}

Dim Larger(const Dim& a, const Dim& b) {
    if ((a - b).IsNonNegative()) return a;
    return (b - a).IsNonNegative() ? b : Dim::FromCompound({{Dim::Formula::Kind::Max, std::min(a, b), std::max(a, b)}});
}

Dim Smaller(const Dim& a, const Dim& b) {
    if ((b - a).IsNonNegative()) return a;
    return (a - b).IsNonNegative() ? b : Dim::FromCompound({{Dim::Formula::Kind::Min, std::min(a, b), std::max(a, b)}});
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
