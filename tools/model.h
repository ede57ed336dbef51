// A model as the command line selects it.
#pragma once

#include <functional>

#include "cntk/function.h"
#include "commands.h"
#include "text.h"

namespace tool {

/// An input or output, and what the user calls it: its name or, where that does not tell it apart, its uid.
struct Port {
    std::string label;
    CNTK::Variable variable;
};

struct Model {
    CNTK::FunctionPtr function;
    std::vector<Port> inputs, outputs;
    CNTK::DeviceDescriptor device;

    /// Only these outputs, and the inputs that they need.
    void Keep(std::vector<Port> wanted);
    /// Feeds each input from what `replace` returns for it: a new input, or a graph over one.
    void ReplaceInputs(const std::function<CNTK::Variable(const Port&)>& replace);
    bool TakesSequences() const;
    /// How many numbers one sample of every input has in all.
    size_t InputSize() const;
    /// Throws, listing the inputs, if there is none of that label.
    const Port& Input(const std::string& label) const;
};

/// For rows of data, a model without dynamic axes gets the batch axis in place of its slowest, if that is free or 1.
Model LoadModel(const ModelOptions& options, bool isForRows = false);

/// An input like the port's, with another shape and type. It fills in whatever else a placeholder leaves open.
CNTK::Variable InputLike(const Port& port, const CNTK::NDShape& shape, CNTK::DataType type, bool isSparse);

std::vector<Port> PortsOf(const std::vector<CNTK::Variable>& variables);
std::vector<std::string> LabelsOf(const std::vector<Port>& ports);
/// As in `28 x 28`, with `?` for a size that is left open.
std::string ShapeText(const CNTK::NDShape& shape);

}  // namespace tool
