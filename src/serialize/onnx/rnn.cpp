// OptimizedRNNStack as a node per layer, which runtimes have faster kernels for than for a Scan.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

struct Cell {
    ir::RnnStackOp::Cell kind;
    std::wstring_view name;  // In the node's attributes.
    const char* op;
    Index gateCount;
    std::array<Index, 4> gates;        // In ONNX's order, by their places in cuDNN's.
    const char* activation = nullptr;  // Null for the operator's own.
};

constexpr std::array<Cell, 4> kCells = {{
    {ir::RnnStackOp::Cell::Lstm, L"lstm", "LSTM", 4, {0, 3, 1, 2}},
    {ir::RnnStackOp::Cell::Gru, L"gru", "GRU", 3, {1, 0, 2}},
    {ir::RnnStackOp::Cell::Tanh, L"rnnTanh", "RNN", 1, {0}, "Tanh"},
    {ir::RnnStackOp::Cell::Relu, L"rnnReLU", "RNN", 1, {0}, "Relu"},
}};

// Hands out consecutive parts of the flat weights.
class WeightReader {
public:
    WeightReader(const Tensor& weights, const Cell& cell, const Dim& hidden, const Dim& start)
        : m_flat(Reshape(weights, {ir::Product(weights.shape)})), m_cell(&cell), m_hidden(hidden), m_next(start) {}

    // Appends the next matrix's gates, in ONNX's order. A bias has width 1.
    void Read(const Dim& width, std::vector<Tensor>& parts) {
        const Dim size = width * m_hidden;
        for (const Index gate : std::span(m_cell->gates).first(m_cell->gateCount))
            parts.push_back(Slice(m_flat, 0, m_next + size * gate, size));
        m_next = m_next + size * m_cell->gateCount;
    }

private:
    Tensor m_flat;
    const Cell* m_cell;
    Dim m_hidden, m_next;
};

Attributes LayerAttributes(const Cell& cell, Index hidden, Index directions) {
    Attributes attributes = {{"hidden_size", hidden}, {"direction", directions == 2 ? "bidirectional" : "forward"}};
    if (cell.kind == ir::RnnStackOp::Cell::Gru) attributes["linear_before_reset"] = 1;
    if (cell.activation != nullptr) attributes["activations"] = std::vector<std::string>(directions, cell.activation);
    return attributes;
}

}  // namespace

Tensor Rule(const Context& op, const ir::RnnStackOp& stack) {
    const Cell& cell = *std::ranges::find(kCells, stack.cell, &Cell::kind);
    const Index hidden = stack.hidden, layers = stack.layers, directions = stack.Directions(),
                terms = hidden * cell.gateCount;
    const Sequences& sequences = op.Layout(stack.kLayout);
    const Tensor weights = op.Operand(stack.kWeights),
                 lengths = Cast(Reshape(sequences.lengths, {sequences.count}), Type::Int32);
    WeightReader matrices(weights, cell, hidden, 0),
        biases(weights, cell, hidden, ir::Product(weights.shape) - layers * directions * 2 * terms);

    // These operators want the steps outermost.
    Tensor x = Transpose(sequences.AsCells(op.Operand(stack.kInput)), {0, 2, 1});
    for (Index layer = 0; layer < layers; ++layer) {
        std::vector<Tensor> w, r, b;
        for (Index direction = 0; direction < directions; ++direction) {
            matrices.Read(x[0], w);
            matrices.Read(hidden, r);
            biases.Read(1, b);
            biases.Read(1, b);
        }
        const Tensor y = Apply(
            cell.op,
            {x, Reshape(Concat(w, 0), {x[0], terms, directions}), Reshape(Concat(r, 0), {hidden, terms, directions}),
             Reshape(Concat(b, 0), {2 * terms, directions}), lengths},
            {hidden, x[1], directions, x[2]}, LayerAttributes(cell, hidden, directions));
        x = Reshape(Transpose(y, {0, 2, 1, 3}), {hidden * directions, x[1], x[2]});
    }
    return Reshape(Transpose(x, {0, 2, 1}), op.ResultShape());
}

// Inference has checked the attributes.
ops::Lowered LowerToRnnLayers(ops::LowerContext& op) {
    const ir::RnnStackOp stack{
        .cell = std::ranges::find(kCells, op.Get<std::wstring>(L"recurrentOp"), &Cell::name)->kind,
        .hidden = static_cast<Index>(op.Get<size_t>(L"hiddenSize")),
        .layers = static_cast<Index>(op.Get<size_t>(L"numLayers")),
        .bidirectional = op.Get<bool>(L"bidirectional")};
    const ir::Type result{op.Element(), {stack.hidden * stack.Directions(), RowsOf(op.Layout())}};
    return op.Program().Emit(stack, {op.Input(0), op.Input(1), op.Layout()}, {result})[0];
}

}  // namespace CNTK::onnx
