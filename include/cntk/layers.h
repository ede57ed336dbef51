// Layers: pieces of a network that bring their own parameters. docs/layers.md is the guide.
//
// CNTKLibrary.h leaves this header out, since many programs have a Dense or an LSTM of their own.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "cntk/function.h"
#include "cntk/initializers.h"

namespace CNTK {
namespace Layers {

/// Something that builds a piece of graph on an input. It makes its parameters when it is first applied, with the
/// input's sizes and data type. Later applications share them, and so do copies of the layer.
class CNTK_API Layer {
public:
    /// An operator that needs only its operand, such as ReLU, Tanh or Softmax.
    Layer(FunctionPtr (*unary)(const Variable& operand, const std::wstring& name));
    /// Anything that takes a Variable to a Variable or a FunctionPtr.
    template <typename Build, typename = std::enable_if_t<!std::is_same<Build, Layer>::value>,
              typename = decltype(Variable(std::declval<Build&>()(std::declval<const Variable&>())))>
    Layer(Build build) : m_build(std::move(build)) {}

    /// The output for this input.
    FunctionPtr operator()(const Variable& input) const;

    /// The same layer, with a name on its output for Function::FindByName and Summary. The name also joins the
    /// paths of its parameters, as in `layer3.attention.query.W`.
    Layer Named(const std::wstring& name) const;

private:
    std::function<Variable(const Variable&)> m_build;
};

/// Each layer in turn.
CNTK_API Layer Sequential(std::vector<Layer> layers);

/// A table of a model's layers and other nodes, with their shapes and numbers of parameters, in UTF-8.
CNTK_API std::string Summary(const FunctionPtr& model);

// ---- Vectors ----

struct DenseOptions {
    bool bias = true;                                        ///< Whether to add one. Biases start at zero.
    ParameterInitializer init = GlorotUniformInitializer();  ///< Of the weights.
};

/// W x + b, over all the axes of the input.
CNTK_API Layer Dense(size_t size, const DenseOptions& options = {});

struct EmbeddingOptions {
    ParameterInitializer init = GlorotUniformInitializer();  ///< Of the table.
    size_t entries = 0;               ///< Unless it is zero, the input holds ids below this number.
    DataType type = DataType::Float;  ///< Of the table, if those have an integer type.
};

/// A learned vector for each index of a one-hot input, which is best sparse, or for each id.
CNTK_API Layer Embedding(size_t size, const EmbeddingOptions& options = {});

/// The operators of the same names, as layers.
CNTK_API Layer Dropout(double rate);
CNTK_API Layer LeakyReLU(double slope);
CNTK_API Layer Reshape(const NDShape& shape);

// ---- Normalization ----

struct BatchNormOptions {
    double timeConstant = 5000;  ///< About how many samples the statistics for inference are averaged over.
    double epsilon = 1e-5;       ///< Added to the variance.
};

/// Gives each entry of the last axis mean 0 and variance 1 over the minibatch, and then a learned scale and bias.
CNTK_API Layer BatchNorm(const BatchNormOptions& options = {});

struct LayerNormOptions {
    double epsilon = 1e-5;  ///< Added to the variance.
};

/// Gives each sample mean 0 and variance 1 over its elements, and then each element a learned scale and bias.
CNTK_API Layer LayerNorm(const LayerNormOptions& options = {});

// ---- Images ----
//
// An image has one to three spatial axes, and then its channels. A window has a size for each spatial axis. Strides and
// dilations have the same, or one for all.

struct ConvOptions {
    NDShape strides = {1};   ///< The steps between windows.
    bool pad = false;        ///< Pads with zeros, so that only the strides change the image's size.
    NDShape dilation = {1};  ///< The steps between a window's cells.
    size_t groups = 1;       ///< Each group takes its share of the channels to its share of the output's.
    bool bias = true;        ///< Whether to add one to each channel.
    ParameterInitializer init = GlorotUniformInitializer();  ///< Of the kernel.
};

/// A convolution with so many output channels. With padding, a size n becomes n / stride, rounded up.
CNTK_API Layer Conv(const NDShape& window, size_t channels, const ConvOptions& options = {});
/// A transposed convolution, which has only one group. With padding, a size n becomes n * stride.
CNTK_API Layer ConvTranspose(const NDShape& window, size_t channels, const ConvOptions& options = {});

struct PoolOptions {
    NDShape strides = {};  ///< By default the window's sizes, so that windows do not overlap.
    bool pad = false;      ///< As for Conv, but the padding counts in neither maximum nor average.
};

/// The maximum, or the average, of each window of each channel.
CNTK_API Layer MaxPool(const NDShape& window, const PoolOptions& options = {});
CNTK_API Layer AveragePool(const NDShape& window, const PoolOptions& options = {});
/// The same over the whole image, giving [channels].
CNTK_API Layer GlobalMaxPool();
CNTK_API Layer GlobalAveragePool();

// ---- Sequences ----

/// One step of a recurrence. Like a layer, it shares its parameters among its uses and its copies.
struct Cell {
    /// The shape of each state. The first state is the output.
    std::vector<NDShape> stateShapes;
    /// The next states, given a step's input and the previous states.
    std::function<std::vector<Variable>(const Variable& input, const std::vector<Variable>& states)> step;
};

struct CellOptions {
    ParameterInitializer init = GlorotUniformInitializer();  ///< Of the input's and the state's weights.
};

/// A long short-term memory. Its states are the output and the memory.
CNTK_API Cell LSTM(size_t size, const CellOptions& options = {});
/// A gated recurrent unit, whose reset gate acts after the product with the state.
CNTK_API Cell GRU(size_t size, const CellOptions& options = {});

struct RecurrenceOptions {
    bool backward = false;  ///< Runs from each sequence's end.
    /// The states before the first step, each static or one per sequence. Those left out are zero.
    std::vector<Variable> initialStates = {};
};

/// Runs a cell along each sequence, and gives its output at every step.
CNTK_API Layer Recurrence(const Cell& cell, const RecurrenceOptions& options = {});
/// The same, but gives only the final output.
CNTK_API Layer Fold(const Cell& cell, const RecurrenceOptions& options = {});
/// Runs one cell in each direction, and joins their outputs along axis 0.
CNTK_API Layer Bidirectional(const Cell& forward, const Cell& backward);

struct RNNStackOptions {
    std::wstring cell = L"lstm";                             ///< Or `gru`, `rnnTanh` or `rnnReLU`.
    size_t layers = 1;                                       ///< Each reads the outputs of the one before.
    bool bidirectional = false;                              ///< Doubles the size of the output.
    ParameterInitializer init = GlorotUniformInitializer();  ///< Of the one parameter that holds all weights.
};

/// Recurrent layers as one OptimizedRNNStack.
CNTK_API Layer RNNStack(size_t size, const RNNStackOptions& options = {});

struct AttentionOptions {
    size_t heads = 1;    ///< Each head attends with its own share of the elements.
    bool scaled = true;  ///< Divides the dot products by the square root of a head's size.
};

/// Gives each query a mean of the values, weighted by the softmax of the query's dot products with the keys. Keys and
/// values are sequences of vectors on one axis; the queries may be on another. It has no parameters of its own.
CNTK_API Layer Attention(const Variable& keys, const Variable& values, const AttentionOptions& options = {});

}  // namespace Layers
}  // namespace CNTK
