// The table of a model's nodes.
#include <fmt/format.h>

#include <array>
#include <unordered_set>

#include "cntk/layers.h"
#include "core/error.h"
#include "graph/walk.h"

namespace CNTK::Layers {
namespace {

enum Column { kKind, kName, kShape, kParameters, kColumns };
using Row = std::array<std::string, kColumns>;

/// As in 1,234,567.
std::string Grouped(size_t number) {
    std::string digits = std::to_string(number);
    for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(digits.begin() + place, ',');
    return digits;
}

/// Counts each parameter once, for the first node that uses it.
class ParameterCounter {
public:
    std::string Count(const Function& node) {
        const size_t before = m_total;
        const std::vector<Parameter> parameters = node.Parameters();
        for (const Parameter& parameter : parameters) {
            if (parameter.Shape().HasUnboundDimension()) return "?";
            if (m_seen.insert(parameter).second) m_total += parameter.Shape().TotalSize();
        }
        if (parameters.empty()) return "";
        return m_total > before ? Grouped(m_total - before) : "shared";
    }

    size_t Total() const { return m_total; }

private:
    std::unordered_set<Parameter> m_seen;
    size_t m_total = 0;
};

std::string Render(const std::vector<Row>& rows) {
    std::array<size_t, kColumns> widths{};
    for (const Row& row : rows)
        for (size_t column = 0; column < kColumns; ++column)
            widths[column] = std::max(widths[column], detail::Wide(row[column]).size());

    std::string table;
    for (const Row& row : rows) {
        table += fmt::format("{:{}}  {:{}}  {:{}}  {:>{}}", row[kKind], widths[kKind], row[kName], widths[kName],
                             row[kShape], widths[kShape], row[kParameters], widths[kParameters]);
        table.erase(table.find_last_not_of(' ') + 1) += '\n';
    }
    return table;
}

}  // namespace

std::string Summary(const FunctionPtr& model) {
    using detail::Utf8;
    if (!model) detail::Reject("Summary: the model is null.");

    std::vector<Row> rows = {{"layer", "name", "output", "parameters"}};
    for (const Variable& input : model->Arguments())
        rows.push_back({Utf8(VariableKindName(input.Kind())), Utf8(input.Name()), detail::Text(input.Shape())});

    ParameterCounter counter;
    const Function* previous = nullptr;
    for (const Function* node : detail::WalkGraph(*model->RootFunction()).postorder) {
        const bool namesPrevious = previous != nullptr && node->OpName() == L"NoOp" && rows.back()[kName].empty() &&
                                   node->Inputs().front().Owner().get() == previous;
        if (namesPrevious)
            rows.back()[kName] = Utf8(node->Name());
        else if (node->OpName() != L"Combine")
            rows.push_back({Utf8(node->OpName()), Utf8(node->Name()), detail::Text(node->Outputs().front().Shape()),
                            counter.Count(*node)});
        previous = node;
    }
    rows.push_back({"total", "", "", Grouped(counter.Total())});
    return Render(rows);
}

}  // namespace CNTK::Layers
