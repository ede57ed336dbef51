#include "ops/math/equation.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/error.h"

namespace CNTK::ops {
namespace {

using detail::Reject;

constexpr std::string_view kEllipsis = "...", kArrow = "->";
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// Puts that many numbers in place of an ellipsis.
std::string Labels(std::string term, size_t others, bool lastAxisFirst) {
    std::string letters = term;
    if (const size_t at = letters.find(kEllipsis); at != std::string::npos) letters.erase(at, kEllipsis.size());
    if (letters.find_first_not_of(kLetters) != std::string::npos)
        Reject("the term '{}' may have only letters, and one '...'.", term);
    if (lastAxisFirst) std::ranges::reverse(term);
    std::string numbers(others, 0);
    std::iota(numbers.begin(), numbers.end(), 1);
    if (const size_t at = term.find(kEllipsis); at != std::string::npos) term.replace(at, kEllipsis.size(), numbers);
    return term;
}

std::string ImpliedResult(const std::string& operands, bool lastAxisFirst) {
    std::string letters;
    for (const char letter : kLetters)
        if (std::ranges::count(operands, letter) == 1) letters += letter;
    return lastAxisFirst ? std::string(kEllipsis) + letters : letters + std::string(kEllipsis);
}

}  // namespace

Equation::Equation(std::string text, const std::vector<size_t>& ranks, bool lastAxisFirst) {
    std::erase(text, ' ');
    const size_t arrow = text.find(kArrow);
    const std::string left = text.substr(0, arrow);
    if (const size_t terms = std::ranges::count(left, ',') + 1; terms != ranks.size())
        Reject("it has {} terms for {} operands.", terms, ranks.size());

    size_t mostOthers = 0, begin = 0;
    for (const size_t rank : ranks) {
        const std::string term = left.substr(begin, left.find(',', begin) - begin);
        begin += term.size() + 1;
        const size_t others = rank - std::min(rank, Labels(term, 0, lastAxisFirst).size());
        operands.push_back(Labels(term, others, lastAxisFirst));
        if (operands.back().size() != rank) Reject("the term '{}' is for an operand with {} static axes.", term, rank);
        mostOthers = std::max(mostOthers, others);
    }

    const std::string right =
        arrow == std::string::npos ? ImpliedResult(left, lastAxisFirst) : text.substr(arrow + kArrow.size());
    if (mostOthers > 0 && right.find(kEllipsis) == std::string::npos) Reject("the result lacks the axes of '...'.");
    for (const char label : Labels(right, 0, lastAxisFirst))
        if (std::ranges::count(right, label) > 1 || left.find(label) == std::string::npos)
            Reject("the result may have '{}' only once, and only if an operand has it.", label);
    result = Labels(right, mostOthers, lastAxisFirst);
}

}  // namespace CNTK::ops
