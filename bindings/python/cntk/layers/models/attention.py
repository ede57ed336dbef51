"""Bahdanau's attention."""

from typing import Any

from cntk import ops
from cntk._types import AxisLike
from cntk.default_options import default_options, default_override_or, resolve_defaults
from cntk.initializer import glorot_uniform
from cntk.layers.blocks import Stabilizer, _inject_name
from cntk.layers.layers import Dense
from cntk.layers.sequence import PastValueWindow
from cntk.ops import Function, sequence
from cntk.variables import Variable

_NEVER = -1e30
_WINDOW_PENALTY = 50


def AttentionModel(
    attention_dim: int,
    attention_span: int | None = None,
    attention_axis: "AxisLike | None" = None,
    init: Any = default_override_or(glorot_uniform()),
    go_backwards: Any = default_override_or(False),
    enable_self_stabilization: Any = default_override_or(True),
    name: str = "",
) -> Function:
    """(encoder_hidden_state, decoder_hidden_state) -> for each step of the decoder, a weighted mean of the encoder's.

    The weights are the node `attention_weights`. With a span, only that many steps count, along `attention_axis`.

    >>> encoded = C.sequence.input_variable(6)
    >>> decoding = C.sequence.input_variable(4, sequence_axis=C.Axis("decoder"))
    >>> C.layers.AttentionModel(8)(encoded, decoding).shape
    (6,)
    """
    init, backwards, stabilizes = resolve_defaults(
        AttentionModel, init=init, go_backwards=go_backwards, enable_self_stabilization=enable_self_stabilization
    )
    if (attention_span is None) != (attention_axis is None) or (attention_span is not None and attention_span < 1):
        raise ValueError("AttentionModel takes a positive attention_span and an attention_axis together, or neither.")
    with default_options(enable_self_stabilization=stabilizes):
        from_encoder, from_decoder, to_score = (
            Stabilizer() >> Dense(size, activation=None, init=init, input_rank=1, bias=False)
            for size in (attention_dim, attention_dim, 1)
        )
        stabilize = Stabilizer()

    def scores(values: Variable, decoder: Variable) -> Function:
        return to_score(ops.tanh(from_decoder(decoder) + sequence.broadcast_as(from_encoder(values), decoder)))

    def over_all(encoder_hidden_state: Variable, decoder_hidden_state: Variable) -> Function:
        values, mask = sequence.unpack(encoder_hidden_state, 0).outputs
        valid = sequence.broadcast_as(ops.reshape(mask, (1,), 1), decoder_hidden_state)
        masked = ops.element_select(valid, scores(values, decoder_hidden_state), _NEVER)
        weights = ops.alias(ops.softmax(masked, axis=0), "attention_weights")
        mean = ops.reduce_sum(weights * sequence.broadcast_as(values, weights), axis=0)
        return stabilize(ops.reshape(mean, (), 0, 1))

    def over_window(encoder_hidden_state: Variable, decoder_hidden_state: Variable) -> Function:
        values, mask = PastValueWindow(attention_span or 0, attention_axis or 0, backwards)(
            encoder_hidden_state
        ).outputs
        penalty = (sequence.broadcast_as(mask, decoder_hidden_state) - 1) * _WINDOW_PENALTY
        weights = ops.alias(
            ops.softmax(scores(values, decoder_hidden_state) + penalty, attention_axis), "attention_weights"
        )
        return stabilize(ops.reduce_sum(sequence.broadcast_as(values, decoder_hidden_state) * weights, attention_axis))

    return _inject_name(Function(over_all if attention_span is None else over_window), name)
