"""Each operator against NumPy, which is where a reversed axis or operand would show."""

import numpy as np
import pytest
import scipy.signal
import scipy.special
from numpy.testing import assert_allclose

import cntk as C

RANDOM = np.random.default_rng(0)
A, B = RANDOM.uniform(0.1, 0.9, (2, 2, 3, 4))
MATRIX, KERNEL = RANDOM.normal(size=(4, 5)), RANDOM.normal(size=(1, 2, 2, 3))

CASES = {
    **{
        name: (getattr(C, name), getattr(np, name))
        for name in [
            "abs",
            "square",
            "sqrt",
            "exp",
            "log",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "asin",
            "acos",
            "atan",
            "asinh",
            "atanh",
            "reciprocal",
            "floor",
            "ceil",
            "zeros_like",
            "ones_like",
        ]
    },
    "arithmetic": (lambda x: (B - x) / (2 + x) * -(x**2), lambda a: (B - a) / (2 + a) * -(a**2)),
    "broadcasting": (lambda x: x + B[0, 0] + B[:, :, :1], lambda a: a + B[0, 0] + B[:, :, :1]),
    "many operands": (lambda x: C.element_max(x, B, 0.5), lambda a: np.maximum(np.maximum(a, B), 0.5)),
    "select": (lambda x: C.element_select(C.less(x, B), x, 7), lambda a: np.where(a < B, a, 7)),
    "clip": (lambda x: C.clip(x, 0.3, 0.6), lambda a: a.clip(0.3, 0.6)),
    "softplus": (lambda x: C.softplus(x, 3), lambda a: np.logaddexp(0, 3 * a) / 3),
    "elu": (lambda x: C.elu(x - 0.5, 2), lambda a: np.where(a < 0.5, 2 * np.expm1(a - 0.5), a - 0.5)),
    "softmax": (lambda x: C.softmax(x, 1), lambda a: scipy.special.softmax(a, 1)),
    "log_softmax": (C.log_softmax, lambda a: scipy.special.log_softmax(a, -1)),
    "times": (lambda x: x @ MATRIX, lambda a: a @ MATRIX),
    "times_transpose": (lambda x: C.times_transpose(x, MATRIX.T.copy()), lambda a: a @ MATRIX),
    "reduce all": (C.reduce_sum, np.sum),
    "reduce some": (lambda x: C.reduce_mean(x, (0, 2)), lambda a: a.mean((0, 2), keepdims=True)),
    "reduce and drop": (lambda x: C.reduce_max(x, -2, keepdims=False), lambda a: a.max(-2)),
    "reduce_l2": (lambda x: C.reduce_l2(x, 0), lambda a: np.linalg.norm(a, axis=0, keepdims=True)),
    "argmin": (lambda x: C.argmin(x, 1), lambda a: a.argmin(1, keepdims=True)),
    "top_k": (lambda x: C.combine([C.top_k(x, 2)[0]]), lambda a: -np.sort(-a)[..., :2]),
    "reshape": (lambda x: C.reshape(x, (2, 2, 3), 1), lambda a: a.reshape(2, 2, 2, 3)),
    "reshape the front": (lambda x: C.reshape(x, -1, 0, -1), lambda a: a.reshape(6, 4)),
    "flatten": (lambda x: C.flatten(x, 1), lambda a: a.reshape(2, 12)),
    "transpose": (lambda x: C.transpose(x, (2, 0, 1)), lambda a: a.transpose(2, 0, 1)),
    "swapaxes": (lambda x: C.swapaxes(x, 0, 2), lambda a: a.swapaxes(0, 2)),
    "indexing": (lambda x: x[1, [2, 0], 1:], lambda a: a[1:, [2, 0], 1:]),
    "steps": (lambda x: x[..., ::2][:, ::-1], lambda a: a[:, ::-1, ::2]),
    "splice": (lambda x: C.splice(x, B, axis=1), lambda a: np.concatenate([a, B], 1)),
    "stack": (lambda x: C.splice(x, B, axis=C.Axis.new_leading_axis()), lambda a: np.stack([a, B])),
    "pad": (
        lambda x: C.pad(x, [(0, 1), (2, 0), (1, 2)], C.REFLECT_PAD),
        lambda a: np.pad(a, [(0, 1), (2, 0), (1, 2)], "reflect"),
    ),
    "gather": (lambda x: C.gather(x, [3, 0], axis=2), lambda a: a[:, :, [3, 0]]),
    "convolution": (
        lambda x: C.convolution(KERNEL, x, auto_padding=[False]),
        lambda a: scipy.signal.correlate(a, KERNEL[0], "valid"),
    ),
    "pooling": (lambda x: C.pooling(x, C.AVG_POOLING, (3, 2), (1, 2)), lambda a: a.reshape(2, 1, 3, 2, 2).mean((2, 4))),
    "squared_error": (lambda x: C.squared_error(x, B), lambda a: ((a - B) ** 2).sum()),
    "cross entropy": (
        lambda x: C.cross_entropy_with_softmax(x, scipy.special.softmax(B, 1), 1),
        lambda a: -(scipy.special.softmax(B, 1) * scipy.special.log_softmax(a, 1)).sum(1, keepdims=True),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    operator, oracle = CASES[name]
    x = C.input_variable(A.shape, np.float64, needs_gradient=True)
    y = operator(x)
    assert_allclose(y.eval(A)[0], oracle(A), atol=1e-12, strict=np.asarray(oracle(A)).dtype == float)

    direction = np.random.default_rng(1).normal(size=A.shape)
    slope = (np.sum(oracle(A + 1e-6 * direction)) - np.sum(oracle(A - 1e-6 * direction))) / 2e-6
    assert_allclose(((y + C.reduce_sum(0 * x)).grad(A) * direction).sum(), slope, atol=1e-6)


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (C.sequence.first, [1, 4]),
        (C.sequence.reduce_max, [3, 4]),
        (lambda x: C.sequence.future_value(x, 9), [[2, 3, 9], [9]]),
        (lambda x: C.sequence.delay(x, time_step=2), [[0, 0, 1], [0]]),
        (lambda x: C.sequence.gather(x, C.not_equal(x, 2)), [[1, 3], [4]]),
        (lambda x: C.sequence.broadcast_as(C.sequence.last(x), x), [[3, 3, 3], [4]]),
        (C.sequence.is_last, [[0, 0, 1], [1]]),
    ],
)
def test_sequences(operator, expected):
    results = operator(C.sequence.input_variable(())).eval([[1, 2, 3], [4]])
    assert [np.ravel(each).tolist() for each in results] == [np.ravel(each).tolist() for each in expected]


def test_numbers_take_the_type_of_the_other_operand():
    assert (C.input_variable(1, np.float64) * 0.1).eval([[1]]) == 0.1


def test_errors_give_shapes_in_pythons_order():
    with pytest.raises(ValueError, match=r"'left' \[2 x 3\]"):
        C.input_variable((2, 3), name="left") + C.input_variable((4, 5))
