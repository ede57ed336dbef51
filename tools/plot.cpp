// A model as Graphviz DOT. Parameters and constants are listed in the node that uses them, which halves the picture.
#include "model.h"
#include "output.h"

namespace tool {

using namespace CNTK;

namespace {

// DOT gives a meaning to backslashes, quotes and HTML entities.
std::string Escaped(std::string_view text) {
    std::string escaped;
    for (const char c : Printable(text)) {
        if (c == '\\' || c == '"') escaped += '\\';
        escaped += c == '&' ? "&amp;" : std::string(1, c == '\n' ? ' ' : c);
    }
    return escaped;
}

// BrainScript names a node by its whole path, whose end says the most.
std::string Shortened(const std::wstring& name) {
    constexpr size_t kLongest = 28;
    return Utf8(name.size() <= kLongest ? name : L"…" + name.substr(name.size() - kLongest + 1));
}

bool IsStored(const Variable& variable) { return variable.IsParameter() || variable.IsConstant(); }
bool IsDelay(const Function& node) { return node.OpName() == L"PastValue" || node.OpName() == L"FutureValue"; }

std::vector<std::string> StoredLines(const Function& node) {
    constexpr size_t kMostShown = 6;
    std::vector<std::string> lines;
    for (const Variable& operand : node.Inputs()) {
        const bool isNumber = operand.IsConstant() && operand.Shape().TotalSize() == 1;
        // The numbers within a block mean nothing without its body.
        if (!IsStored(operand) || (isNumber && node.IsBlock())) continue;
        const std::string unnamed = operand.IsParameter() ? "parameter" : "constant";
        if (isNumber)
            lines.push_back(fmt::format("{} {:g}", unnamed, operand.GetValue()->AsScalar<double>()));
        else
            lines.push_back(fmt::format("{} [{}]", operand.Name().empty() ? unnamed : Shortened(operand.Name()),
                                        ShapeText(operand.Shape())));
    }
    if (const size_t count = lines.size(); count > kMostShown) {
        lines.resize(kMostShown - 1);
        lines.push_back(fmt::format("and {} more", count - lines.size()));
    }
    return lines;
}

class Drawing {
public:
    explicit Drawing(const Model& model) {
        for (const Port& input : model.inputs) AddPort(IdOf(input.variable), input, "#c9e7c5");
        model.function->PreorderTraverse([&](const FunctionPtr& node) {
            if (node->OpName() != L"Combine") AddOperator(*node);
        });
        for (const Port& output : model.outputs) {
            const size_t id = IdOf(&output);
            AddPort(id, output, "#f9d3c0");
            if (!IsStored(output.variable)) AddEdge(IdOf(output.variable), id, "");
        }
    }

    std::string Text() const {
        return "digraph model {\n"
               "  graph [ranksep=0.3, nodesep=0.25];\n"
               "  node [shape=box, style=\"filled,rounded\", color=gray40, fontname=Helvetica, fontsize=11, "
               "height=0.3];\n"
               "  edge [color=gray30, arrowsize=0.7, fontname=Helvetica, fontsize=9, fontcolor=gray30];\n" +
               m_statements + "}\n";
    }

private:
    size_t IdOf(const void* thing) { return m_ids.try_emplace(thing, m_ids.size()).first->second; }
    size_t IdOf(const Variable& variable) {
        return variable.IsOutput() ? IdOf(variable.Owner().get()) : IdOf(variable.Identity().get());
    }

    void AddNode(size_t id, const std::vector<std::string>& lines, const char* colour) {
        std::string label;
        for (const std::string& line : lines) label += (label.empty() ? "" : "\\n") + Escaped(line);
        m_statements += fmt::format("  n{} [label=\"{}\", fillcolor=\"{}\"];\n", id, label, colour);
    }

    void AddEdge(size_t from, size_t to, const std::string& attributes) {
        m_statements += fmt::format("  n{} -> n{} [{}];\n", from, to, attributes);
    }

    void AddPort(size_t id, const Port& port, const char* colour) {
        AddNode(id, {Shortened(Wide(port.label)), ShapeText(port.variable.Shape())}, colour);
    }

    void AddOperator(const Function& node) {
        const std::vector<Variable> operands = node.Inputs();
        std::vector<std::string> lines = StoredLines(node);
        if (!node.Name().empty()) lines.insert(lines.begin(), Shortened(node.Name()));
        lines.insert(lines.begin(), Shortened(node.OpName()));
        const bool learns = !node.Parameters().empty();
        AddNode(IdOf(&node), lines, IsDelay(node) ? "#fdf0b5" : learns ? "#cfe0f5" : "#f4f4f4");

        for (const Variable& operand : operands) {
            if (IsStored(operand)) continue;
            const std::string label = fmt::format("label=\" {}\"", ShapeText(operand.Shape()));
            // Drawn backwards, so that one step of a recurrence reads from top to bottom.
            if (IsDelay(node) && operand == operands.front() && operand.IsOutput() && Feeds(node, operand))
                AddEdge(IdOf(&node), IdOf(operand), label + ", dir=back, style=dashed, color=\"#b8860b\"");
            else
                AddEdge(IdOf(operand), IdOf(&node), label);
        }
    }

    // Whether the variable depends on the node within one step.
    static bool Feeds(const Function& node, const Variable& variable) {
        std::vector<FunctionPtr> pending = {variable.Owner()};
        std::unordered_set<FunctionPtr> seen = {nullptr};
        while (!pending.empty()) {
            const FunctionPtr next = pending.back();
            pending.pop_back();
            if (next.get() == &node) return true;
            if (!seen.insert(next).second || IsDelay(*next)) continue;
            for (const Variable& operand : next->Inputs()) pending.push_back(operand.Owner());
        }
        return false;
    }

    std::unordered_map<const void*, size_t> m_ids;
    std::string m_statements;
};

void ExpandBlocks(Model& model) {
    model.function = model.function->CloneFlattened();
    const std::vector<Variable> outputs = model.function->Outputs();
    for (size_t i = 0; i < outputs.size(); ++i) model.outputs.at(i).variable = outputs[i];
    model.inputs = PortsOf(model.function->Arguments());
}

}  // namespace

void Plot(const ModelOptions& options, const std::string& resultPath, bool expandsBlocks) {
    RequireDistinct(resultPath, options.path);
    Model model = LoadModel(options);
    if (expandsBlocks) ExpandBlocks(model);
    WriteResult(resultPath, [&](std::ostream& stream) { Write(stream, Drawing(model).Text()); });
}

}  // namespace tool
