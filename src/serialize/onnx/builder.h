// Builds an ONNX graph. Shapes and axes are ours, with axis 0 varying fastest; the file has them in reverse.
#pragma once

#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "ir/dim.h"
#include "serialize/onnx/model.h"

namespace CNTK::onnx {

using ir::Dim;
using ir::Index;
using ir::Shape;

class Builder;

struct Form {
    Type type;
    Shape shape;
};

/// A value in the graph. Reshapes and exact casts wait until a node reads it, since most of them cancel out.
struct Tensor : Form {
    Builder* builder;
    std::string name;
    Form actual;  ///< What the value of that name is.

    const Dim& operator[](size_t axis) const { return shape[axis]; }
    size_t Rank() const { return shape.size(); }
    /// The number by which ONNX knows one of its axes.
    Index Axis(size_t axis) const { return static_cast<Index>(Rank() - 1 - axis); }
};

size_t SizeOf(Type type);

class Builder {
public:
    /// Says which Function the nodes that are added next belong to.
    void SetOrigin(std::string origin) { m_origin = std::move(origin); }
    /// The name, with a number added if it is taken.
    std::string UniqueName(const std::string& wanted);

    /// Adds a node, unless there is an equal one.
    std::vector<Tensor> Add(const std::string& op, const std::vector<Tensor>& inputs, const std::vector<Form>& outputs,
                            const Attributes& attributes = {});

    Tensor Constant(const Form& form, std::string bytes, const std::string& name = "");
    Tensor Number(Type type, double number);
    /// The elements of a constant that awaits no cast; otherwise null.
    const std::string* BytesOf(const Tensor& x) const;

    /// A size as an integer with no axes.
    Tensor Size(const Dim& size);
    /// Several, as a vector in the order given.
    Tensor List(const Shape& sizes);
    /// Gives a symbol its value, an integer, and the name that it has in declarations.
    void Bind(const Dim& symbol, const Tensor& value, std::string name = "");

    /// These add to the body while one is open. The name must come from UniqueName.
    Tensor Input(const std::string& name, const Form& form, size_t dynamicAxes = 0);
    void Output(const std::string& name, const Tensor& x, size_t dynamicAxes = 0);
    /// Makes an input optional.
    void SetDefault(const Tensor& input, const Tensor& constant);

    /// Until the body is closed, it gets the nodes that depend on its inputs. The others run once, outside it.
    void OpenBody();
    std::shared_ptr<Graph> CloseBody();

    Graph Finish() &&;

private:
    struct Symbol {
        Tensor value;
        std::string name;
    };

    Graph& Current() { return m_body ? *m_body : m_graph; }
    Declaration Declare(const std::string& name, const Form& form) const;
    std::string Materialize(const Tensor& x);
    std::string Reshaped(const std::string& name, const Shape& shape);
    std::vector<std::string> Emit(Node node, size_t outputs);

    Graph m_graph{.name = "model"};
    std::shared_ptr<Graph> m_body;
    std::unordered_set<std::string> m_bodyValues;

    std::string m_origin;
    std::unordered_map<std::string, size_t> m_nameUses;
    std::map<Dim, Symbol> m_symbols;
    std::map<std::string, Initializer> m_defaults;

    std::map<std::tuple<std::string, std::vector<std::string>, Attributes>, std::vector<std::string>> m_known;
    std::map<std::tuple<std::string, Type, Integers>, std::string> m_knownConstants;
};

}  // namespace CNTK::onnx
