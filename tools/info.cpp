#include <algorithm>
#include <iostream>

#include "cntk/layers.h"
#include "model.h"
#include "output.h"

namespace tool {

using namespace CNTK;

namespace {

const char* Frequency(const Variable& variable) {
    if (variable.DynamicAxes() == Axis::UnknownDynamicAxes()) return "";
    if (variable.HasSequenceAxis()) return ", per step of a sequence";
    return variable.HasBatchAxis() ? ", per sample" : ", per minibatch";
}

std::string PortTable(const char* title, const std::vector<Port>& ports) {
    size_t labelWidth = 0, shapeWidth = 0;
    for (const Port& port : ports) {
        labelWidth = std::max(labelWidth, Wide(port.label).size());
        shapeWidth = std::max(shapeWidth, ShapeText(port.variable.Shape()).size());
    }
    std::string table = fmt::format("{}\n", title);
    for (const auto& [label, variable] : ports)
        table += fmt::format("  {:{}}  {:{}}  {}{}{}{}\n", label, labelWidth, ShapeText(variable.Shape()), shapeWidth,
                             variable.IsPlaceholder() ? "placeholder, " : "", variable.IsSparse() ? "sparse " : "",
                             Lowercase(DataTypeName(variable.GetDataType())), Frequency(variable));
    return table + "\n";
}

}  // namespace

void Info(const ModelOptions& options) {
    const Model model = LoadModel(options);
    Write(std::cout, Printable(PortTable("inputs", model.inputs) + PortTable("outputs", model.outputs) +
                               Layers::Summary(model.function)));
}

}  // namespace tool
