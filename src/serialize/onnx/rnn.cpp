// OptimizedRNNStack as a node per layer, which runtimes have faster kernels for than for a Scan.
#include <algorithm>
#include <utility>

#include "core/early.h"
#include "serialize/onnx/rules.h"

namespace CNTK::onnx {
namespace {

struct Cell {
    std::wstring_view name;
    std::string op;
    std::vector<Index> gates;  // In ONNX's order, by their places in cuDNN's.
    std::string activation;    // Empty for the operator's own.
};

CNTK_EARLY const std::array<Cell, 4> kCells = {{
    {L"lstm", "LSTM", {0, 3, 1, 2}},
    {L"gru", "GRU", {1, 0, 2}},
    {L"rnnTanh", "RNN", {0}, "Tanh"},
    {L"rnnReLU", "RNN", {0}, "Relu"},
}};

// The host call's sizes.
enum : size_t { kCell, kHidden, kLayers, kDirections };

// Hands out consecutive parts of the flat weights.
class WeightReader {
public:
    WeightReader(const Tensor& weights, const Cell& cell, const Dim& hidden, const Dim& start)
        : m_flat(Reshape(weights, {ir::Product(weights.shape)})), m_cell(&cell), m_hidden(hidden), m_next(start) {}

    // Appends the next matrix's gates, in ONNX's order. A bias has width 1.
    void Read(const Dim& width, std::vector<Tensor>& parts) {
        const Dim size = width * m_hidden;
        for (const Index gate : m_cell->gates) parts.push_back(Slice(m_flat, 0, m_next + size * gate, size));
        m_next = m_next + size * m_cell->gates.size();
    }

private:
    Tensor m_flat;
    const Cell* m_cell;
    Dim m_hidden, m_next;
};

Attributes LayerAttributes(const Cell& cell, Index hidden, Index directions) {
    Attributes attributes = {{"hidden_size", hidden}, {"direction", directions == 2 ? "bidirectional" : "forward"}};
    if (cell.op == "GRU") attributes["linear_before_reset"] = 1;
    if (!cell.activation.empty()) attributes["activations"] = std::vector(directions, cell.activation);
    return attributes;
}

Tensor Stack(const Context& op) {
    const Cell& cell = kCells[op.Size(kCell).Constant()];
    const Index hidden = op.Size(kHidden).Constant(), layers = op.Size(kLayers).Constant(),
                directions = op.Size(kDirections).Constant(), terms = hidden * std::ssize(cell.gates);
    const Sequences& sequences = op.Layout(2);
    const Tensor weights = op.Operand(1), lengths = Cast(Reshape(sequences.lengths, {sequences.count}), Type::Int32);
    WeightReader matrices(weights, cell, hidden, 0),
        biases(weights, cell, hidden, ir::Product(weights.shape) - layers * directions * 2 * terms);

    // These operators want the steps outermost.
    Tensor x = Transpose(sequences.AsCells(op.Operand(0)), {0, 2, 1});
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

constexpr HostRule kRnnRules[] = {{"rnn-stack", Stack}};

}  // namespace

std::span<const HostRule> RnnRules() { return kRnnRules; }

// Inference has checked the attributes.
ops::Lowered LowerToRnnLayers(ops::LowerContext& op) {
    const auto cell = std::ranges::find(kCells, op.Get<std::wstring>(L"recurrentOp"), &Cell::name) - kCells.begin();
    const Shape sizes = {cell, op.Get<size_t>(L"hiddenSize"), op.Get<size_t>(L"numLayers"),
                         op.Get<bool>(L"bidirectional") ? 2 : 1};
    const ir::Type result{op.Element(), {sizes[kHidden] * sizes[kDirections], RowsOf(op.Layout())}};
    return op.Program().Emit(ir::HostOp{"rnn-stack"}, {op.Input(0), op.Input(1), op.Layout()}, {result}, sizes)[0];
}

}  // namespace CNTK::onnx
