// What the layers are made of: a formula, built as one block of the graph, over parameters that it makes on demand.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cntk/layers.h"

namespace CNTK::detail {

/// A layer's stored values, by name. Each is made when it is first asked for, and must keep its shape afterwards.
class Weights {
public:
    Variable Learned(const std::wstring& name, const NDShape& shape, DataType type, const ParameterInitializer& init);
    Variable Stored(const std::wstring& name, const NDShape& shape, DataType type, double fill);

private:
    struct Entry {
        NDShape shape;
        Variable variable;
    };

    Variable Find(const std::wstring& name, const NDShape& shape, const std::function<Variable()>& make);

    std::map<std::wstring, Entry> m_entries;
};

using Variables = std::vector<Variable>;
using BlockBuilder = std::function<Variables(const Variables& inputs)>;

/// Applies a formula to stand-ins for the inputs, and wraps the result as one node whose OpName is `kind`.
BlockBuilder MakeBlock(const std::wstring& kind, std::function<Variables(Weights&, const Variables& inputs)> formula);

/// The same, with one input and one output.
Layers::Layer BlockLayer(const std::wstring& kind, std::function<Variable(Weights&, const Variable& input)> formula);

/// Throws unless a layer's argument is at least 1.
void RequirePositive(const std::wstring& kind, const char* argument, size_t value);

}  // namespace CNTK::detail
