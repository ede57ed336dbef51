#include "serialize/onnx/export.h"

#include <algorithm>
#include <climits>

#include "cntk/settings.h"
#include "compiler/passes/passes.h"
#include "graph/walk.h"
#include "network/lowering.h"
#include "serialize/onnx/rules.h"
#include "tensor/array_state.h"

namespace CNTK::onnx {
namespace {

// ---- The program ----

ops::Lowered LowerNode(ops::LowerContext& op) {
    const auto refuse = [&](const char* reason) {
        detail::Reject("{} has no ONNX form: {}.", detail::Describe(op.Node()), reason);
    };
    if (detail::IsUserDefined(op.Node())) refuse("it is user-defined");
    // An ONNX layer cannot run one step at a time.
    if (op.Node().OpName() == L"OptimizedRNNStack" && !op.InLoop()) return LowerToRnnLayers(op);
    ops::Lowered lowered = network::LowerNode(op);
    if (!op.Whole().effects.empty()) refuse("it changes a stored value");
    return lowered;
}

// Checks, and what is remembered for the next minibatch, are the host instructions without results.
void DropSideEffects(ir::Program& program) {
    for (ir::Instruction& instruction : program.TakeInstructions())
        if (!instruction.RunsOnHost() || !instruction.results.empty()) program.Append(std::move(instruction));
}

network::Ports Prepare(const Function& function, ir::Program& program) {
    network::Ports ports = network::LowerForExport(function, program, LowerNode);
    DropSideEffects(program);
    if (GetCheckedMode()) ir::Verify(program);
    compiler::Simplify(program);
    compiler::EliminateCommonSubexpressions(program);
    compiler::RemoveDeadCode(program);
    compiler::FindLoops(program);
    compiler::Schedule(program);
    return ports;
}

// Of the parameters and constants, whose values need not have been made yet. A type that is still open counts as Float.
size_t StoredBytes(const Function& function) {
    size_t bytes = 0;
    for (const Variable& leaf : detail::WalkGraph(function).leaves) {
        if (!detail::IsStored(leaf) || leaf.Shape().HasUnboundDimension()) continue;
        const DataType type = leaf.GetDataType() == DataType::Unknown ? DataType::Float : leaf.GetDataType();
        bytes += leaf.Shape().TotalSize() * DataTypeSize(type);
    }
    return bytes;
}

// ---- The graph ----

std::string NameOf(const Variable& variable) {
    return detail::Utf8(variable.Name().empty() ? variable.Uid() : variable.Name());
}

class Exporter {
public:
    Exporter(ir::Program& program, const network::Ports& ports)
        : m_program(program), m_ports(ports), m_translation(program), m_batch(program.NewSymbol()) {}

    Graph Run(const std::vector<Variable>& arguments) && {
        for (const Variable& argument : arguments)
            if (const auto port = std::ranges::find(m_ports.arguments, argument, &network::ArgumentPort::variable);
                port != m_ports.arguments.end())
                AddArgument(*port);
        std::vector<std::string> names;
        names.reserve(m_ports.outputs.size());
        for (const network::ResultPort& port : m_ports.outputs)
            names.push_back(Nodes().UniqueName(NameOf(port.variable)));
        for (const auto& [port, name] : m_sequenceAxes) AddLengths(*port, name);
        for (const network::StoredPort& port : m_ports.stored) AddStored(port);
        AddInstructions();
        AddOutputs(names);
        return std::move(m_translation.builder).Finish();
    }

private:
    Builder& Nodes() { return m_translation.builder; }

    // All inputs share the batch axis, and those with one sequence axis are padded alike.
    void AddArgument(const network::ArgumentPort& port) {
        const std::string name = Nodes().UniqueName(NameOf(port.variable));
        const size_t rank = port.variable.Shape().Rank();
        if (port.dims.size() > rank) m_translation.Alias(port.dims.back(), m_batch);
        if (port.layout != ir::kNone) {
            m_translation.Alias(port.dims[rank], m_program.TypeOf(port.layout).shape[1]);
            if (std::ranges::none_of(m_sequenceAxes,
                                     [&](const auto& axis) { return axis.first->layout == port.layout; }))
                m_sequenceAxes.emplace_back(&port, name);
        }

        const ir::ValueId value = m_program.inputs[port.input];
        const Form form{TypeOf(m_program.TypeOf(value).element), m_translation.ShapeOf(value)};
        const Tensor input{form, &Nodes(), name, form};
        const std::vector<std::wstring> given = DimensionNames(port.variable);
        for (size_t axis = 0; axis < input.Rank(); ++axis) {
            const bool isNamed = axis < given.size() && !given[axis].empty();
            const std::string dimName = isNamed                  ? detail::Utf8(given[axis])
                                        : input[axis] == m_batch ? "batch"
                                        : axis == rank           ? name + "_steps"
                                                                 : fmt::format("{}_{}", name, input.Axis(axis));
            if (!input[axis].IsConstant()) Nodes().Bind(input[axis], Measure(input, axis), dimName);
        }
        m_translation.Define(value, Nodes().Input(name, form, port.variable.DynamicAxes().size()));
    }

    // By default every sequence has all the steps.
    void AddLengths(const network::ArgumentPort& port, const std::string& name) {
        const Dim& steps = m_program.TypeOf(port.layout).shape[1];
        const Tensor given = Nodes().Input(Nodes().UniqueName(name + kLengthsSuffix), {Type::Int64, {m_batch}});
        Nodes().SetDefault(given, Nodes().List({INT_MAX}));
        m_translation.DefineLayout(port.layout, Min(given, Expand(Nodes().Size(steps), {m_batch})), steps);
    }

    void AddStored(const network::StoredPort& port) {
        const ir::ValueId value = m_program.inputs[port.input];
        const NDArrayViewPtr array = detail::InFormat(*port.variable.GetValue(), StorageFormat::Dense);
        const detail::ArrayState& state = array->State();
        const Form form{TypeOf(m_program.TypeOf(value).element), m_translation.ShapeOf(value)};
        m_translation.Define(value,
                             Nodes().Constant(form, {reinterpret_cast<const char*>(state.Dense()), state.DenseBytes()},
                                              NameOf(port.variable)));
    }

    void AddInstructions() {
        const detail::Edges users = m_program.Users();
        for (auto next = m_program.instructions.begin(); next != m_program.instructions.end();) {
            Nodes().SetOrigin(m_program.labels[next->origin.label]);
            std::vector<const ir::Instruction*> loop;
            for (const size_t number = next->origin.loop;
                 number != ir::kNone && next != m_program.instructions.end() && next->origin.loop == number; ++next)
                loop.push_back(&*next);
            loop.empty() ? Translate({m_translation, *next++}) : TranslateLoop(m_translation, loop, users);
        }
    }

    void AddOutputs(const std::vector<std::string>& names) {
        std::vector<ir::ValueId> values(m_program.outputCount);
        for (const ir::Instruction& instruction : m_program.instructions)
            if (const auto* output = std::get_if<ir::OutputOp>(&instruction.op))
                values[output->index] = instruction.operands[0];
        for (size_t i = 0; i < names.size(); ++i)
            Nodes().Output(names[i], m_translation.Whole(values[m_ports.outputs[i].output]),
                           m_ports.outputs[i].variable.DynamicAxes().size());

        for (size_t i = 0; i < names.size(); ++i) {
            const ir::ValueId layout = m_ports.outputs[i].layout;
            if (layout == ir::kNone || std::ranges::count(m_program.inputs, layout) > 0) continue;
            const Sequences& sequences = m_translation.Layout(layout);
            Nodes().Output(Nodes().UniqueName(names[i] + kLengthsSuffix),
                           Reshape(sequences.lengths, {sequences.count}));
        }
    }

    ir::Program& m_program;
    const network::Ports& m_ports;
    Translation m_translation;
    Dim m_batch;
    std::vector<std::pair<const network::ArgumentPort*, std::string>> m_sequenceAxes;  // The first input of each.
};

}  // namespace

void Export(const Function& function, const std::wstring& path, bool externalData) {
    if (!externalData) RequireRoomInOneFile(StoredBytes(function), path);
    ir::Program program;
    const network::Ports ports = Prepare(function, program);
    WriteFile(Exporter(program, ports).Run(function.Arguments()), path, externalData);
}

}  // namespace CNTK::onnx
