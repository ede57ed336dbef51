// Rematerialization: a map computes a term again, where that is cheaper than a trip through memory. A GELU written from
// primitives would keep four arrays for Backward, each as large as its operand. It comes to keep only that operand.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/passes/passes.h"
#include "ir/scalar.h"

namespace CNTK::compiler {

using namespace ir;

namespace {

// Costs are in additions. What Backward reads has long left the cache, and writing a line begins with reading it.
constexpr Index kNearReadCost = 3, kFarReadCost = 5, kReadsPerWrite = 2;
constexpr size_t kMostTerms = 160;

// The terms of all maps, each distinct one once.
class Terms {
public:
    struct Term {
        ValueId leaf = kNone;
        Scalar function{};
        std::vector<size_t> operands;
        auto operator<=>(const Term&) const = default;
    };

    const Term& operator[](size_t number) const { return *m_terms[number]; }

    size_t Find(Term term) {
        const auto [known, isNew] = m_numbers.emplace(std::move(term), m_terms.size());
        if (isNew) m_terms.push_back(&known->first);
        return known->second;
    }

    std::vector<size_t> ResultsOf(const Instruction& instruction) {
        const auto& map = std::get<MapOp>(instruction.op);
        std::vector<size_t> own, results;
        for (const ValueId operand : instruction.operands) own.push_back(Find({operand}));
        for (const MapOp::Node& node : map.nodes) {
            Term term{kNone, node.function};
            for (size_t i = 0; i < Definition(node.function).arity; ++i) term.operands.push_back(own[node.terms[i]]);
            own.push_back(Find(std::move(term)));
        }
        for (const MapOp::Result& result : map.results) results.push_back(own[result.term]);
        return results;
    }

    // All that the roots are made of, each after its operands.
    std::vector<size_t> Beneath(const std::vector<size_t>& roots) const {
        std::vector<size_t> order;
        std::set<size_t> seen;
        const auto visit = [&](const auto& self, size_t number) -> void {
            if (!seen.insert(number).second) return;
            for (const size_t operand : (*this)[number].operands) self(self, operand);
            order.push_back(number);
        };
        for (const size_t root : roots) visit(visit, root);
        return order;
    }

    std::vector<size_t> Substituted(std::vector<size_t> roots, ValueId leaf, size_t replacement) {
        std::map<size_t, size_t> changed;
        for (const size_t number : Beneath(roots)) {
            Term term = (*this)[number];
            for (size_t& operand : term.operands) operand = changed.at(operand);
            changed[number] = term.leaf == leaf ? replacement : Find(std::move(term));
        }
        for (size_t& root : roots) root = changed.at(root);
        return roots;
    }

    void Write(const std::vector<size_t>& roots, Instruction& instruction) const {
        auto& map = std::get<MapOp>(instruction.op);
        std::vector<size_t> order = Beneath(roots);
        std::ranges::stable_partition(order, [&](size_t number) { return (*this)[number].leaf != kNone; });
        const auto placeOf = [&](size_t number) -> size_t { return std::ranges::find(order, number) - order.begin(); };
        instruction.operands.clear();
        map.nodes.clear();
        for (const size_t number : order) {
            const Term& term = (*this)[number];
            if (term.leaf != kNone) {
                instruction.operands.push_back(term.leaf);
                continue;
            }
            map.nodes.push_back({term.function, {}});
            std::ranges::transform(term.operands, map.nodes.back().terms.begin(), placeOf);
        }
        for (size_t i = 0; i < roots.size(); ++i) map.results[i].term = placeOf(roots[i]);
    }

private:
    std::map<Term, size_t> m_numbers;
    std::vector<const Term*> m_terms;
};

class Rematerializer {
public:
    Rematerializer(Program& program, const Placements& placements)
        : m_program(program), m_placements(placements), m_users(program.Users()), m_isKept(program.ValueCount()) {
        for (const Instruction& instruction : program.instructions)
            if (instruction.IsKernel() && instruction.origin.phase == Phase::Backward)
                for (const ValueId operand : instruction.operands) m_isKept[placements[operand].buffer] = true;
    }

    void Run() {
        for (size_t index = 0; index < m_program.instructions.size(); ++index) {
            if (!IsFreeMap(index)) continue;
            Instruction& producer = m_program.instructions[index];
            auto& results = std::get<MapOp>(producer.op).results;
            std::vector<size_t> roots = m_terms.ResultsOf(producer);
            const size_t count = roots.size();
            for (size_t i = 0; i < roots.size(); ++i) {
                if (results[i].summed || !Inline(producer.results[i], roots[i])) continue;
                const auto drop = [i](auto& list) { list.erase(list.begin() + static_cast<Index>(i)); };
                // A map without results would count as a check, so the last is left to be removed as dead code.
                if (roots.size() == 1) break;
                drop(roots);
                drop(results);
                drop(producer.results);
                --i;
            }
            if (roots.size() < count) m_terms.Write(roots, producer);
        }
    }

private:
    struct Rewrite {
        size_t user;
        std::vector<size_t> roots;
        Index gain;
    };

    bool IsFreeMap(size_t index) const {
        return m_program.instructions[index].Is<MapOp>() && m_program.instructions[index].origin.loop == kNone;
    }

    bool IsWhole(ValueId value) const {
        const Shape& shape = m_program.TypeOf(value).shape;
        for (size_t axis = 0; axis < shape.size(); ++axis)
            if (shape[axis] != 1 && m_placements[value].strides[axis] == 0) return false;
        return true;
    }

    Index CostOfMap(const std::vector<size_t>& terms, Index readCost) const {
        Index cost = 0;
        for (const size_t number : terms) {
            const Terms::Term& term = m_terms[number];
            cost += term.leaf == kNone ? CostOf(term.function) : IsWhole(term.leaf) ? readCost : 0;
        }
        return cost;
    }

    // Backward must not come to keep more than it did, nor to read an input that may have changed since Forward.
    bool MayReadLater(size_t term) const {
        int wholes = 0;
        for (const size_t number : m_terms.Beneath({term})) {
            const ValueId leaf = m_terms[number].leaf;
            if (leaf == kNone || m_isKept[m_placements[leaf].buffer]) continue;
            if (m_program.Producer(m_placements[leaf].buffer).Is<InputOp>() || (IsWhole(leaf) && ++wholes > 1))
                return false;
        }
        return true;
    }

    // Has some or all of its users compute the value. True if none reads it any longer.
    bool Inline(ValueId value, size_t term) {
        std::vector<Rewrite> rewrites;
        Index total = 0, readCost = kNearReadCost;
        const std::set<size_t> users(m_users[value].begin(), m_users[value].end());
        for (const size_t user : users) {
            const bool isLater = m_program.instructions[user].origin.phase != m_program.Producer(value).origin.phase;
            if (!IsFreeMap(user) || (isLater && !MayReadLater(term))) continue;
            const std::vector<size_t> before = m_terms.ResultsOf(m_program.instructions[user]);
            std::vector<size_t> after = m_terms.Substituted(before, value, term);
            const std::vector<size_t> terms = m_terms.Beneath(after);
            if (terms.size() > kMostTerms) continue;
            const Index cost = isLater ? kFarReadCost : kNearReadCost;
            rewrites.push_back(
                {user, std::move(after), CostOfMap(m_terms.Beneath(before), cost) - CostOfMap(terms, cost)});
            total += rewrites.back().gain;
            readCost = std::max(readCost, cost);
        }
        const bool dies = rewrites.size() == users.size() && total + kReadsPerWrite * readCost >= 0;
        for (const Rewrite& rewrite : rewrites) {
            if (!dies && rewrite.gain <= 0) continue;
            Instruction& user = m_program.instructions[rewrite.user];
            m_terms.Write(rewrite.roots, user);
            if (user.origin.phase == Phase::Backward)
                for (const ValueId operand : user.operands) m_isKept[m_placements[operand].buffer] = true;
        }
        return dies;
    }

    Program& m_program;
    const Placements& m_placements;
    const detail::Edges m_users;
    std::vector<bool> m_isKept;  // By buffer: whether Backward reads it.
    Terms m_terms;
};

}  // namespace

void Rematerialize(Program& program, const Placements& placements) {
    Rematerializer(program, placements).Run();
    RemoveDeadCode(program);
}

}  // namespace CNTK::compiler
