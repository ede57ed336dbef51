// Comparing, evaluating and printing sizes.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "ir/dim_terms.h"

namespace CNTK::ir {
namespace {

constexpr Index kTypicalSymbol = 64;

}  // namespace

class Dim::Comparison {
public:
    std::strong_ordering operator()(const Dim& a, const Dim& b) {
        if (a.m_constant != b.m_constant || a.m_terms == b.m_terms) return a.m_constant <=> b.m_constant;
        if (!a.m_terms || !b.m_terms) return b.IsConstant() <=> a.IsConstant();
        return Lists(*a.m_terms, *b.m_terms);
    }

    std::strong_ordering operator()(const Term& a, const Term& b) {
        const std::strong_ordering order = Lists(a.factors, b.factors);
        return std::is_neq(order) ? order : a.coefficient <=> b.coefficient;
    }

    std::strong_ordering operator()(const Factor& a, const Factor& b) {
        if (a.compound == b.compound) return a.symbol <=> b.symbol;
        if (!a.compound || !b.compound) return !b.compound <=> !a.compound;
        const Compound &left = *a.compound, &right = *b.compound;
        if (left.kind != right.kind) return left.kind <=> right.kind;
        // Any difference ends the whole comparison, so a pair that is met again was equal.
        if (left.forks && !m_met.emplace(&left, &right).second) return std::strong_ordering::equal;
        const std::strong_ordering order = (*this)(left.a, right.a);
        return std::is_neq(order) ? order : (*this)(left.b, right.b);
    }

private:
    template <typename T>
    std::strong_ordering Lists(const std::vector<T>& a, const std::vector<T>& b) {
        return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), std::ref(*this));
    }

    std::set<std::pair<const Compound*, const Compound*>> m_met;
};

class Dim::Evaluation {
public:
    explicit Evaluation(std::span<const Index> symbols) : m_symbols(symbols) {}

    Index Of(const Dim& size) {
        Index sum = size.m_constant;
        if (size.IsConstant()) return sum;
        for (const Term& term : *size.m_terms) {
            Index product = term.coefficient;
            for (const Factor& factor : term.factors) product = CheckedProduct(product, Of(factor));
            sum = CheckedSum(sum, product);
        }
        return sum;
    }

private:
    Index Of(const Factor& factor) {
        if (!factor.compound) return m_symbols.empty() ? kTypicalSymbol : m_symbols[factor.symbol];
        const Compound& compound = *factor.compound;
        if (const auto found = m_known.find(&compound); found != m_known.end()) return found->second;
        const Index a = Of(compound.a), b = Of(compound.b);
        using enum Formula::Kind;
        const Index value = compound.kind == Quotient ? FloorQuotient(a, b)
                            : compound.kind == Max    ? std::max(a, b)
                            : compound.kind == Min    ? std::min(a, b)
                            : a == 1                  ? b
                                                      : a;
        if (compound.forks) m_known.emplace(&compound, value);
        return value;
    }

    std::span<const Index> m_symbols;
    std::map<const Compound*, Index> m_known;
};

class Dim::Printer {
public:
    std::string Of(const Dim& size) {
        std::string sum;
        for (const Term& term : size.Terms()) {
            std::string product =
                term.coefficient == 1 && !term.factors.empty() ? "" : std::to_string(term.coefficient);
            for (const Factor& factor : term.factors) product += (product.empty() ? "" : "*") + Of(factor);
            sum += (sum.empty() ? "" : "+") + product;
        }
        return sum.empty() ? "0" : sum;
    }

private:
    std::string Of(const Factor& factor) {
        if (!factor.compound) return fmt::format("n{}", factor.symbol);
        const Compound& compound = *factor.compound;
        std::string label;
        if (compound.forks) {
            const auto [known, isNew] = m_labels.emplace(&compound, m_labels.size() + 1);
            if (!isNew) return fmt::format("#{}", known->second);
            label = fmt::format("#{}=", known->second);
        }
        const std::string a = Of(compound.a), b = Of(compound.b);
        constexpr std::array kNames = {"sum", "product", "div", "stretch", "max", "min"};
        return fmt::format("{}{}({}, {})", label, kNames[static_cast<size_t>(compound.kind)], a, b);
    }

    std::map<const Compound*, size_t> m_labels;
};

std::strong_ordering Dim::Factor::operator<=>(const Factor& other) const { return Comparison()(*this, other); }

std::strong_ordering operator<=>(const Dim& a, const Dim& b) { return Dim::Comparison()(a, b); }

Index Dim::EvaluateTerms(std::span<const Index> symbols) const { return Evaluation(symbols).Of(*this); }

std::string Dim::Text() const { return Printer().Of(*this); }

}  // namespace CNTK::ir
