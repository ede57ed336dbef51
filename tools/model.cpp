#include "model.h"

#include <algorithm>
#include <ranges>

#include "cntk/ops/sequence.h"
#include "cntk/ops/structure.h"

namespace tool {

using namespace CNTK;

namespace {

Port FindOutput(const Model& model, const std::string& name) {
    if (const auto found = std::ranges::find(model.outputs, name, &Port::label); found != model.outputs.end())
        return *found;
    std::vector<Variable> matches;
    model.function->PreorderTraverse([&, wanted = Wide(name)](const FunctionPtr& node) {
        if (node->Outputs().empty()) return;
        const Variable output = node->Outputs().front();
        if (node->Name() == wanted || node->Uid() == wanted || output.Uid() == wanted) matches.push_back(output);
    });
    if (matches.empty())
        Fail("The model has no output or node '{}'. Its outputs are {}.", name, Listed(LabelsOf(model.outputs)));
    if (matches.size() > 1)
        Fail("Several nodes are named '{}'. Choose one of {}.", name, Listed(LabelsOf(PortsOf(matches))));
    return {name, matches.front()};
}

NDShape ParseShape(const std::string& text) {
    std::vector<size_t> sizes;
    for (const auto size : std::views::split(text, 'x')) sizes.push_back(CountIn({size.begin(), size.end()}));
    if (sizes.empty() || std::ranges::count(sizes, 0) > 0) Fail("'{}' is not a shape such as 224x224x3.", text);
    return sizes;
}

void GiveShape(Model& model, const std::string& assignment) {
    const std::pair<std::string, std::string> sides = SplitAssignment(assignment);
    const Variable input = model.Input(sides.first).variable;
    model.ReplaceInputs([&](const Port& port) {
        return port.variable == input ? InputLike(port, ParseShape(sides.second), input.GetDataType(), input.IsSparse())
                                      : port.variable;
    });
}

// As in ONNX's models, whose batch is the slowest static axis.
bool HasStaticBatch(const Port& port) {
    const NDShape& shape = port.variable.Shape();
    if (!port.variable.DynamicAxes().empty() || shape.IsUnknown() || shape.Rank() == 0) return false;
    return shape.Dimensions().back() == NDShape::FreeDimension || shape.Dimensions().back() == 1;
}

void GiveInputsTheBatchAxis(Model& model) {
    model.ReplaceInputs([](const Port& input) -> Variable {
        const NDShape& shape = input.variable.Shape();
        return UnpackBatch(InputVariable(shape.SubShape(0, shape.Rank() - 1), input.variable.GetDataType(),
                                         Wide(input.label), {Axis::DefaultBatchAxis()}),
                           L"");
    });
}

void GiveOutputsTheBatchAxis(Model& model) {
    std::vector<Port> outputs = model.outputs;
    for (Port& output : outputs)
        if (HasStaticBatch(output)) output.variable = ToBatch(output.variable);
    model.Keep(outputs);
}

}  // namespace

void Model::Keep(std::vector<Port> wanted) {
    outputs = std::move(wanted);
    std::vector<Variable> variables;
    variables.reserve(outputs.size());
    for (const Port& output : outputs) variables.push_back(output.variable);
    function = Combine(variables);
    const std::vector<Variable> needed = function->Arguments();
    std::erase_if(inputs, [&](const Port& input) { return std::ranges::count(needed, input.variable) == 0; });
}

void Model::ReplaceInputs(const std::function<Variable(const Port&)>& replace) {
    std::unordered_map<Variable, Variable> replacements;
    for (Port& input : inputs) {
        const Variable replacement = replacements[input.variable] = replace(input);
        input.variable = Combine({replacement})->Arguments().front();
    }
    function = function->Clone(ParameterCloningMethod::Share, replacements);
    const std::vector<Variable> cloned = function->Outputs();
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].variable = cloned.at(i);
}

bool Model::TakesSequences() const { return std::ranges::any_of(inputs, &Variable::HasSequenceAxis, &Port::variable); }

size_t Model::InputSize() const {
    size_t size = 0;
    for (const Port& input : inputs) size += input.variable.Shape().TotalSize();
    return size;
}

const Port& Model::Input(const std::string& label) const {
    const auto found = std::ranges::find(inputs, label, &Port::label);
    if (found == inputs.end()) Fail("The model has no input '{}'. Its inputs are {}.", label, Listed(LabelsOf(inputs)));
    return *found;
}

Model LoadModel(const ModelOptions& options, bool isForRows) {
    const DeviceDescriptor device =
        options.device == "gpu" ? DeviceDescriptor::GPUDevice(0) : DeviceDescriptor::CPUDevice();
    const FunctionPtr function = Function::Load(Wide(options.path), device);
    Model model{function, PortsOf(function->Arguments()), PortsOf(function->Outputs()), device};
    const bool gainsBatch = isForRows && !model.inputs.empty() && std::ranges::all_of(model.inputs, HasStaticBatch);
    if (gainsBatch) GiveInputsTheBatchAxis(model);
    for (const std::string& assignment : options.shapes) GiveShape(model, assignment);
    std::vector<Port> wanted;
    wanted.reserve(options.outputs.size());
    for (const std::string& name : options.outputs) wanted.push_back(FindOutput(model, name));
    if (!wanted.empty()) model.Keep(wanted);
    if (gainsBatch) GiveOutputsTheBatchAxis(model);
    return model;
}

Variable InputLike(const Port& port, const NDShape& shape, DataType type, bool isSparse) {
    const std::vector<Axis>& axes = port.variable.DynamicAxes();
    return InputVariable(shape, isSparse, type == DataType::Unknown ? DataType::Float : type, Wide(port.label),
                         axes == Axis::UnknownDynamicAxes() ? Axis::DefaultInputVariableDynamicAxes() : axes);
}

std::vector<Port> PortsOf(const std::vector<Variable>& variables) {
    std::vector<Port> ports;
    for (const Variable& variable : variables) {
        const bool isDistinct =
            !variable.Name().empty() && std::ranges::count(variables, variable.Name(), &Variable::Name) == 1;
        ports.push_back({Utf8(isDistinct ? variable.Name() : variable.Uid()), variable});
    }
    return ports;
}

std::vector<std::string> LabelsOf(const std::vector<Port>& ports) {
    std::vector<std::string> labels(ports.size());
    std::ranges::transform(ports, labels.begin(), &Port::label);
    return labels;
}

std::string ShapeText(const NDShape& shape) {
    if (shape.IsUnknown()) return "unknown";
    std::string text;
    for (const size_t size : shape.Dimensions())
        text += (text.empty() ? "" : " x ") + (NDShape{size}.HasUnboundDimension() ? "?" : std::to_string(size));
    return text.empty() ? "scalar" : text;
}

}  // namespace tool
