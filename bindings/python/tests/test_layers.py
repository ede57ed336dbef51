"""Layers against NumPy and against models that CNTK 2.7 wrote, and `@Function`."""

import pathlib
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import cntk as C
from cntk.layers import GRU, LSTM, Dense, Recurrence, Sequence, Sequential, SparseTensor, Tensor

RECORDED = pathlib.Path(__file__).with_name("recorded")
STEPS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)


def test_every_layer_is_the_one_that_cntk_builds():
    """The same program gives the same weights and results, and so CNTK's file restores into it."""
    program = runpy.run_path(str(RECORDED / "layers.py"))
    model, expected = program["build"](), np.load(RECORDED / "layers.npy")
    assert_allclose(program["run"](model), expected, rtol=1e-5, atol=1e-5)
    for parameter in model.parameters:
        parameter.value = 0
    model.restore(RECORDED / "layers.cntk")
    assert_allclose(program["run"](model), expected, rtol=1e-5, atol=1e-5)


def test_lstm():
    model = Recurrence(LSTM(2, init_bias=0.1), go_backwards=True)(C.sequence.input_variable(3))
    h = c = np.zeros(2)
    for x in STEPS[::-1]:
        i, candidate, f, o = np.split(x @ model.W.value + h @ model.H.value + 0.1, 4)
        c = expit(f) * c + expit(i) * np.tanh(candidate)
        h = expit(o) * np.tanh(c)
    assert_allclose(model.eval([STEPS])[0][0], h, atol=1e-6)


def test_a_step_may_gate_its_state_with_a_scalar():
    cell = GRU(2)
    gated = Recurrence(lambda h, x: cell(h * x[3], x[:3]))(C.sequence.input_variable(4))
    restarted = gated.eval([np.c_[STEPS, [1, 1, 0, 1]].astype(np.float32)])[0]
    assert_allclose(restarted[2:], Recurrence(cell)(C.sequence.input_variable(3)).eval([STEPS[2:]])[0], atol=1e-6)


def test_layers_follow_the_default_type():
    with C.default_options(dtype=np.float64):
        model = Sequential([Dense(1, init=0.1), C.layers.Stabilizer(), lambda x: x / 3])(C.input_variable(1))
    assert_allclose(model.eval([[3]]), 0.1, rtol=1e-14)


def test_uses_of_a_layer_share_its_parameters():
    layer = Dense(2, name="shared")
    assert len((layer(C.input_variable(3)) + layer(C.input_variable(3))).parameters) == 2


def test_default_options_nest():
    with C.default_options(bias=False, init=1), C.default_options_for(Dense, init=2):
        model = Sequential([Dense(1), C.layers.Embedding(1), Dense(1, init=3)])(C.input_variable(1))
    assert model.eval([[1]]) == 6
    assert len(model.parameters) == 3


def test_a_function_is_called_once_and_keeps_the_order_of_its_arguments():
    calls = []

    @C.Function
    def difference(a: Tensor[1], b: Tensor[1], unused=None):
        calls.append(a)
        return b - a, a

    assert [argument.name for argument in difference.arguments] == ["a", "b"]
    assert difference([[1]], b=[[5]]) == (4, 1)
    assert len(calls) == 1


@pytest.mark.parametrize("decorate", [C.Function, C.BlockFunction("Inner", "")])
def test_an_inner_function_may_use_the_outer_ones_arguments(decorate):
    @C.Function
    def outer(a, b):
        return decorate(lambda x: x * 10 + b)(a)

    outer.update_signature(1, 1)
    assert outer([[1]], [[2]]) == 12


def test_signatures_print():
    f = C.Function.with_signature(Sequence[SparseTensor[9]])(
        lambda words: C.sequence.last(C.layers.Embedding(2)(words))
    )
    assert str(f) == "Composite(words: Sequence[SparseTensor[9]]) -> Tensor[2]"


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnnTanh", "rnnReLU"])
def test_a_converted_stack_gives_the_same_results(cell):
    stack = C.optimized_rnnstack(C.sequence.input_variable(3), C.parameter((-1, -1), C.uniform(0.5)), 2, 2, True, cell)
    converted = C.misc.convert_optimized_rnnstack(C.tanh(stack))
    assert not C.logging.depth_first_search(converted, lambda node: getattr(node, "op_name", "") == "OptimizedRNNStack")
    assert_allclose(converted.eval([STEPS])[0], np.tanh(stack.eval([STEPS])[0]), atol=1e-6)


def test_convert_reaches_into_blocks_and_loops():
    model = Recurrence(C.layers.RNNStep(3, activation=C.relu, init=0, init_bias=-2))(C.sequence.input_variable(3))
    converted = C.misc.convert(model, lambda node: node.op_name == "ReLU", lambda node: C.abs(node.inputs[0]))
    assert (model.eval([STEPS])[0] == 0).all()
    assert (converted.eval([STEPS])[0] == 2).all()


def test_factoring_at_full_rank_keeps_the_activation():
    from cntk.contrib.netopt.factorization import factor_dense

    model = Sequential([Dense(4, C.relu, init_bias=0.2), Dense(3)])(C.input_variable(3))
    assert_allclose(factor_dense(model, lambda w: 3).eval(STEPS), model.eval(STEPS), atol=1e-5)


def test_hierarchical_softmax_sums_to_one():
    x, label = C.input_variable(3), C.input_variable(1)
    of_label, _, of_all = C.hierarchical_softmax_layer(x, label, 6, 2)
    every = C.splice(*of_all).eval(STEPS)
    assert_allclose(every.sum(1), 1, atol=1e-6)
    assert_allclose(of_label.eval({x: STEPS, label: [[4]] * 4}).ravel(), every[:, 4], atol=1e-6)
