// What the layers are made of: a formula, built as one block of the graph, over parameters that it makes on demand.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cntk/layers.h"
#include "graph/user_code.h"

namespace CNTK::detail {

/// Marks the function in a Layer or a Cell as the library's. Any other is the user's code.
template <typename Signature>
struct BuiltIn : std::function<Signature> {};

inline Layers::Layer BuiltInLayer(std::function<Variable(const Variable&)> build) {
    return BuiltIn<Variable(const Variable&)>{std::move(build)};
}

/// Calls the function in a Layer or a Cell, whoever's it is.
template <typename Signature, typename... Arguments>
auto Invoke(const std::function<Signature>& function, const Arguments&... arguments) {
    const auto call = [&] { return function(arguments...); };
    return function.template target<BuiltIn<Signature>>() != nullptr ? call() : CallUser(call);
}

/// A layer's stored values, by name. Each is made when it is first asked for, and must keep its shape afterwards.
class Weights {
public:
    Variable Learned(const std::wstring& name, const NDShape& shape, DataType type, const ParameterInitializer& init);
    Variable Stored(const std::wstring& name, const NDShape& shape, DataType type, double fill);
    bool IsEmpty() const { return m_entries.empty(); }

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
/// Gives a block attributes, from each input's place among the arguments of its body.
using Annotator = std::function<Dictionary(const std::vector<size_t>& places)>;

/// While it lives, the blocks that this thread builds have the name at the end of their path.
class LayerScope {
public:
    explicit LayerScope(const std::wstring& name);
    LayerScope(const LayerScope&) = delete;
    LayerScope& operator=(const LayerScope&) = delete;
    ~LayerScope();

    /// Within a block, paths begin anew.
    struct Root {};
    explicit LayerScope(Root /*root*/);
    const std::wstring& Outer() const { return m_outer; }

private:
    std::wstring m_outer;
};

/// Applies a formula to stand-ins for the inputs, and wraps the result as one node whose OpName is `kind`.
BlockBuilder MakeBlock(const std::wstring& kind, std::function<Variables(Weights&, const Variables& inputs)> formula,
                       Annotator annotate = nullptr);

/// The same, with one input and one output.
Layers::Layer BlockLayer(const std::wstring& kind, std::function<Variable(Weights&, const Variable& input)> formula);

/// Throws unless a layer's argument is at least 1.
void RequirePositive(const std::wstring& kind, const char* argument, size_t value);

}  // namespace CNTK::detail
