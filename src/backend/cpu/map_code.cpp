#include "backend/cpu/map_code.h"

#include <algorithm>
#include <optional>
#include <span>

#include "ir/program.h"
#include "ir/scalar.h"

namespace CNTK::backend::cpu {

using namespace ir;
using Action = MapCode::Action;

namespace {

// What computes a function with its first operand in the accumulator and, if there is a way, with its second.
struct Actions {
    Action direct;
    std::optional<Action> swapped;
};

Actions ActionsFor(Scalar function) {
    switch (function) {
        case Scalar::Add: return {Action::Add, Action::Add};
        case Scalar::Subtract: return {Action::Subtract, Action::SubtractFrom};
        case Scalar::Multiply: return {Action::Multiply, Action::Multiply};
        case Scalar::Divide: return {Action::Divide, Action::DivideInto};
        case Scalar::Equal: return {Action::Equal, Action::Equal};
        case Scalar::NotEqual: return {Action::NotEqual, Action::NotEqual};
        case Scalar::Less: return {Action::Less, Action::Greater};
        case Scalar::LessEqual: return {Action::LessEqual};
        case Scalar::Max: return {Action::Max};
        case Scalar::Select: return {Action::Select};
        case Scalar::Negate: return {Action::Negate};
        case Scalar::Abs: return {Action::Abs};
        case Scalar::Floor: return {Action::Floor};
        case Scalar::Sqrt: return {Action::Sqrt};
        default: return {Action::Call};
    }
}

// Whether a term is a Less that only chooses. Each Select then compares by itself, and no ones and zeros are made.
bool IsMereCondition(const MapOp& op, size_t operands, size_t term) {
    const auto readsAsNumber = [&](const MapOp::Node& node) {
        const auto terms = std::span(node.terms).first(Definition(node.function).arity);
        return std::ranges::count(terms.subspan(node.function == Scalar::Select ? 1 : 0), term) > 0;
    };
    return term >= operands && op.nodes[term - operands].function == Scalar::Less &&
           std::ranges::count(op.results, term, &MapOp::Result::term) == 0 &&
           std::ranges::none_of(op.nodes, readsAsNumber);
}

// Writes the code with terms for places. A term is stored afterwards, if it turns out to be read from memory.
class Assembler {
public:
    Assembler(const MapOp& op, size_t operands) : m_operands(operands), m_lastRead(operands + op.nodes.size(), kNone) {
        for (size_t term = operands; const MapOp::Node& node : op.nodes) {
            const auto& [first, second, third] = node.terms;
            if (node.function == Scalar::Select && IsMereCondition(op, operands, first)) {
                const MapOp::Node& less = op.nodes[first - operands];
                Compute(term, node.function, {Action::SelectLess, Action::SelectGreater},
                        {less.terms[0], less.terms[1], second, third});
            } else if (!IsMereCondition(op, operands, term)) {
                Compute(term, node.function, ActionsFor(node.function),
                        {node.terms.begin(), node.terms.begin() + Definition(node.function).arity});
            }
            ++term;
        }
        // The sums go first, since they may be of operands. Of either kind, what the accumulator has comes before the
        // rest.
        for (const bool summed : {true, false})
            for (const size_t last = m_held; const bool isLast : {true, false})
                for (size_t i = 0; i < op.results.size(); ++i) {
                    if (op.results[i].summed != summed || (op.results[i].term == last) != isLast) continue;
                    Hold(op.results[i].term);
                    m_drafts.push_back({.action = summed ? Action::Accumulate : Action::Store, .result = operands + i});
                }
    }

    void WriteTo(MapCode& code) const {
        std::vector<std::uint32_t> placeOf(m_lastRead.size()), free;
        for (std::uint32_t operand = 0; operand < m_operands; ++operand) placeOf[operand] = operand;
        for (size_t index = 0; index < m_drafts.size(); ++index) {
            const Draft& draft = m_drafts[index];
            const auto place = [&](size_t i) { return i < draft.reads.size() ? placeOf[draft.reads[i]] : 0; };
            const auto a = static_cast<std::uint32_t>(draft.result != kNone ? draft.result : place(0));
            code.steps.push_back({draft.action, draft.function, a, place(1), place(2)});
            for (const size_t term : draft.reads)
                if (term >= m_operands && m_lastRead[term] == index && std::ranges::count(free, placeOf[term]) == 0)
                    free.push_back(placeOf[term]);

            if (draft.gives == kNone || m_lastRead[draft.gives] == kNone) continue;
            if (free.empty()) free.push_back(code.tensors + code.temporaries++);
            placeOf[draft.gives] = free.back();
            free.pop_back();
            code.steps.push_back({Action::Store, {}, placeOf[draft.gives], 0, 0});
        }
    }

private:
    struct Draft {
        Action action;
        Scalar function{};
        std::vector<size_t> reads;
        size_t gives = kNone, result = kNone;
    };

    void Add(Draft draft) {
        for (const size_t term : draft.reads) m_lastRead[term] = m_drafts.size();
        m_drafts.push_back(std::move(draft));
    }

    void Hold(size_t term) {
        if (m_held != term) Add({.action = Action::Load, .reads = {term}});
        m_held = term;
    }

    void Compute(size_t term, Scalar function, const Actions& actions, std::vector<size_t> reads) {
        const bool swaps = actions.swapped && reads[1] == m_held;
        if (swaps) std::swap(reads[0], reads[1]);
        const bool squares = function == Scalar::Multiply && reads[0] == reads[1];
        Hold(reads[0]);
        reads.erase(reads.begin(), reads.begin() + (squares ? 2 : 1));
        const Action action = swaps ? actions.swapped.value_or(actions.direct) : actions.direct;
        m_held = term;
        Add({squares ? Action::Square : action, function, std::move(reads), m_held});
    }

    size_t m_operands, m_held = kNone;
    std::vector<size_t> m_lastRead;  // By term: the draft that last reads it from memory.
    std::vector<Draft> m_drafts;
};

}  // namespace

MapCode::MapCode(const MapOp& op, size_t operands) : tensors(operands + op.results.size()) {
    Assembler(op, operands).WriteTo(*this);
    for (const Step& step : steps) cost += CostOf(step.function);
}

}  // namespace CNTK::backend::cpu
