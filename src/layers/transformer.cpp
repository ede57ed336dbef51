#include "cntk/transformer.h"

#include "cntk/ops/along_axis.h"
#include "cntk/ops/attention.h"
#include "cntk/ops/elementwise.h"
#include "cntk/ops/indexing.h"
#include "cntk/ops/random.h"
#include "cntk/ops/shape.h"
#include "core/error.h"
#include "graph/variable_fields.h"
#include "layers/block.h"

namespace CNTK::Layers {
namespace {

using detail::Reject;
using detail::Variables;
using detail::Weights;

// Unlike LayerNorm, which CNTK can load, these are made of one primitive.
Layer Normalization(bool isRms, double epsilon) {
    return detail::BlockLayer(isRms ? L"RMSNorm" : L"LayerNorm", [=](Weights& weights, const Variable& x) {
        const Variable scale = weights.Learned(L"scale", x.Shape(), x.GetDataType(), ConstantInitializer(1));
        const Axis all = Axis::AllStaticAxes();
        if (isRms) return ElementTimes(RMSNormalization(x, all, epsilon), scale);
        return ElementTimes(LayerNormalization(x, all, epsilon), scale) +
               weights.Learned(L"bias", x.Shape(), x.GetDataType(), ConstantInitializer(0));
    });
}

// From (queries, memory), which may be one and the same.
detail::BlockBuilder MultiHead(const std::wstring& kind, size_t width, const MultiHeadOptions& options) {
    const size_t heads = options.heads, keyHeads = options.keyHeads == 0 ? heads : options.keyHeads;
    detail::RequirePositive(kind, "the width", width);
    detail::RequirePositive(kind, "the number of heads", heads);
    if (width % heads != 0 || heads % keyHeads != 0)
        Reject("{}: {} heads must divide the width {}, and {} heads of keys must divide them.", detail::Utf8(kind),
               heads, width, keyHeads);
    const size_t size = width / heads;
    const auto dense = [&](size_t count, const wchar_t* name) {
        return Dense(count * size, options.dense).Named(name);
    };
    const Layer query = dense(heads, L"query"), key = dense(keyHeads, L"key"), value = dense(keyHeads, L"value"),
                output = dense(heads, L"output");

    return detail::MakeBlock(kind, [=](Weights& /*weights*/, const Variables& inputs) {
        const auto turned = [&](const Variable& x) -> Variable {
            if (options.rotaryBase == 0) return x;
            return RotaryEmbedding(x, Positions(x, Axis::OperandSequenceAxis()), {.base = options.rotaryBase});
        };
        const Variable queries = turned(CNTK::Reshape(query(inputs[0]), {size, heads}));
        const Variable keys = turned(CNTK::Reshape(key(inputs[1]), {size, keyHeads}));
        const Variable values = CNTK::Reshape(value(inputs[1]), {size, keyHeads});
        const Variable mixed =
            Sequence::Attention(queries, keys, values, {.causal = options.causal, .dropout = options.dropout});
        return Variables{output(CNTK::Reshape(mixed, {width}))};
    });
}

class Block {
public:
    Block(size_t width, const TransformerOptions& options)
        : m_options(options),
          m_width(width),
          m_attention(SelfAttention(width, options.attention).Named(L"attention")),
          m_cross(MultiHead(L"CrossAttention", width, Uncoupled(options.attention))) {}

    Variables operator()(Weights& /*weights*/, const Variables& inputs) const {
        if (inputs[0].Shape() != NDShape{m_width}) Reject("its input must be vectors of size {}.", m_width);
        Variable x = Residual(inputs[0], m_attentionNorm, m_attention);
        if (inputs.size() > 1) {
            const Layer cross =
                detail::BuiltInLayer([&](const Variable& y) { return m_cross({y, inputs[1]}).front(); });
            x = Residual(x, m_crossNorm, cross.Named(L"cross"));
        }
        return {Residual(x, m_feedNorm, detail::BuiltInLayer([&](const Variable& y) { return FeedForward(y); }))};
    }

private:
    // The steps of a memory have no order among the queries'.
    static MultiHeadOptions Uncoupled(MultiHeadOptions options) {
        options.causal = false;
        options.rotaryBase = 0;
        return options;
    }

    Layer Norm(const wchar_t* name) const { return Normalization(m_options.rmsNorm, m_options.epsilon).Named(name); }
    Layer Product(size_t size, const wchar_t* name) const { return Dense(size, m_options.attention.dense).Named(name); }

    Variable Residual(const Variable& x, const Layer& norm, const Layer& part) const {
        Variable change = part(m_options.normFirst ? Variable(norm(x)) : x);
        if (m_options.dropout != 0) change = CNTK::Dropout(change, m_options.dropout);
        return m_options.normFirst ? x + change : norm(x + change);
    }

    Variable FeedForward(const Variable& x) const {
        if (!m_options.gated) return m_down(m_options.activation(m_up(x)));
        const Variable gate = m_options.activation(m_gate(x));
        return m_down(ElementTimes(gate, m_up(x)));
    }

    TransformerOptions m_options;
    size_t m_width, m_hidden = m_options.hidden == 0 ? 4 * m_width : m_options.hidden;
    Layer m_attention;
    detail::BlockBuilder m_cross;
    Layer m_gate = Product(m_hidden, L"gate"), m_up = Product(m_hidden, L"up"), m_down = Product(m_width, L"down");
    Layer m_attentionNorm = Norm(L"attention_norm"), m_crossNorm = Norm(L"cross_norm"), m_feedNorm = Norm(L"feed_norm");
};

}  // namespace

Layer RMSNorm(const LayerNormOptions& options) { return Normalization(true, options.epsilon); }

Layer PositionEmbedding(size_t length, const EmbeddingOptions& options) {
    detail::RequirePositive(L"PositionEmbedding", "the length", length);
    return detail::BlockLayer(L"PositionEmbedding", [=](Weights& weights, const Variable& x) {
        const Variable table = weights.Learned(L"E", x.Shape().AppendShape({length}), x.GetDataType(), options.init);
        return x + GatherOp(Positions(x, Axis::OperandSequenceAxis()), table);
    });
}

Layer SelfAttention(size_t width, const MultiHeadOptions& options) {
    return detail::BuiltInLayer(
        [block = MultiHead(L"SelfAttention", width, options)](const Variable& x) { return block({x, x}).front(); });
}

Layer CrossAttention(size_t width, const Variable& memory, const MultiHeadOptions& options) {
    return detail::BuiltInLayer([=, block = MultiHead(L"CrossAttention", width, options)](const Variable& x) {
        return block({x, memory}).front();
    });
}

Layer TransformerBlock(size_t width, const TransformerOptions& options) {
    const detail::BlockBuilder block = detail::MakeBlock(L"TransformerBlock", Block(width, options));
    return detail::BuiltInLayer([block, memory = options.memory](const Variable& x) {
        return block(memory.IsInitialized() ? Variables{x, memory} : Variables{x}).front();
    });
}

}  // namespace CNTK::Layers
