"""The forms in which data goes in and comes out."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import cntk as C

ROWS = np.arange(6, dtype=np.float32).reshape(3, 2)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "form",
    [
        lambda x: ROWS,
        lambda x: {x: ROWS.tolist()},
        lambda x: {"x": ROWS.astype(np.uint8)},
        lambda x: OnlyDLPack(ROWS),
        lambda x: scipy.sparse.coo_array(ROWS),
        lambda x: C.Value.create(x, ROWS),
        lambda x: C.MinibatchData(C.Value(ROWS), 3, 3, False),
    ],
)
def test_forms_of_a_batch(form):
    x = C.input_variable(2, name="x")
    assert_array_equal((x + 1).eval(form(x)), ROWS + 1, strict=True)


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_arrays_pass_in_without_a_copy(wrap):
    data = np.ones((1000, 1000), np.float32)
    total = C.reduce_sum(C.input_variable(1000))
    tracemalloc.start()
    assert total.eval(wrap(data)).sum() == data.size
    assert tracemalloc.get_traced_memory()[1] < data.nbytes / 10
    tracemalloc.stop()


def test_a_borrowing_view_shares_and_keeps_its_array():
    array = ROWS.copy()
    view, alive = C.NDArrayView.from_dense(array, borrow=True).as_shape(6), weakref.ref(array)
    array[0, 0] = 7
    del array
    assert view.asarray()[0] == 7
    del view
    gc.collect()
    assert alive() is None


def test_values_and_results_are_copies():
    x, w = C.input_variable(2), C.parameter(2, init=1)
    data = ROWS.copy()
    value, result = C.Value.create(x, data), C.combine([x]).eval(data)
    data[:], w.value[:], C.combine([w]).eval()[:] = 9, 9, 9
    assert_array_equal(value.asarray(), ROWS)
    assert_array_equal(result, ROWS)
    assert_array_equal(w.value, [1, 1])


def test_sparse_data_stays_sparse():
    width = 10**8
    x = C.sequence.input_variable(width, is_sparse=True)
    words = scipy.sparse.csr_matrix(([1.0, 2.0], ([0, 1], [5, width - 1])), (2, width), np.float32)
    last = C.sequence.last(x).eval([words, words[:1]])
    assert (last.indices.tolist(), last.data.tolist()) == ([width - 1, 5], [2, 1])


def test_sequences_continue_across_calls():
    total = C.layers.Recurrence(C.plus)(C.sequence.input_variable(1))
    total.eval(([[1, 2]], [True]))
    assert total.eval(([[10]], [False]))[0] == 13


def test_slow_forms_warn_at_the_callers_line():
    f = C.input_variable(2) + 0
    with pytest.warns(UserWarning, match="float64") as caught:
        f.eval(ROWS.astype(float))
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="contiguous"):
        assert_array_equal(f.eval(ROWS[::2]), ROWS[::2])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": ROWS}, "named 'y'"),
        (ROWS.T.copy(), r"\[2 x 3\]"),
        (np.array(["a", "b"]), "must be numbers"),
        (None, "'x'"),
        ((C.Value(ROWS), [True]), "seq_starts"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        (C.input_variable(2, name="x") + 1).eval(data)
