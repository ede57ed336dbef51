import gc
import pathlib
import pickle
import runpy
import sys
import traceback
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cntk as C
from cntk.ops.functions import UserFunction


class Scale(UserFunction):
    def __init__(self, x, factor=2):
        super().__init__([x])
        self.x, self.factor = x, factor

    def infer_outputs(self):
        (x,) = self.inputs
        return [C.output_variable(x.shape, x.dtype, x.dynamic_axes)]

    def forward(self, argument, device=None, outputs_to_retain=None):
        return "kept", self.scaled(argument)

    def backward(self, state, root_gradients):
        assert state == "kept"
        return self.scaled(root_gradients)

    def scaled(self, data):
        return [each * self.factor for each in data] if isinstance(data, list) else data * self.factor

    def clone(self, cloned_inputs):
        return Scale(cloned_inputs[0], self.factor)

    def serialize(self):
        return {"factor": self.factor}

    @staticmethod
    def deserialize(inputs, name, state):
        return Scale(inputs[0], state["factor"])


class SumAndProduct(UserFunction):
    def infer_outputs(self):
        return [C.output_variable(x.shape, x.dtype, x.dynamic_axes) for x in self.inputs]

    def forward(self, arguments, outputs, device=None, outputs_to_retain=None):
        outputs[self.outputs[0]], outputs[self.outputs[1]] = np.add(*arguments), np.multiply(*arguments)
        return arguments

    def backward(self, state, root_gradients, variables):
        for x, other in zip(self.inputs, state[::-1], strict=True):
            variables[x] = root_gradients[self.outputs[0]] + root_gradients[self.outputs[1]] * other


def test_several_inputs_and_outputs():
    a, b = (C.input_variable(1, needs_gradient=True) for _ in range(2))
    total, product = C.user_function(SumAndProduct([a, b])).outputs
    gradients = (10 * total + product).grad({a: [[2]], b: [[3]]})
    assert (gradients[a], gradients[b]) == (13, 12)


def test_in_a_recurrence():
    x = C.sequence.input_variable(1, needs_gradient=True)
    model = C.layers.Recurrence(lambda h, x: C.user_function(Scale(h + x)))(x)
    assert_allclose(model.eval([[1, 1, 1]])[0].ravel(), [2, 6, 14])
    assert_allclose(model.grad([[1, 1, 1]])[0].ravel(), [14, 6, 2])


def test_without_numpy_it_may_regroup_the_batch():
    class Pairs(UserFunction):
        def infer_outputs(self):
            return [C.output_variable(2, np.float32, [C.Axis.default_batch_axis()])]

        def forward(self, argument, device=None, outputs_to_retain=None):
            return None, C.cntk_py.Value(argument.data().as_shape((argument.shape()[0] // 2, 2)))

    assert C.user_function(Pairs([C.input_variable(1)], as_numpy=False)).eval([[1], [2], [3], [4]]).tolist() == [
        [1, 2],
        [3, 4],
    ]


def test_it_is_saved_loaded_and_pickled():
    model = C.relu(Scale(C.input_variable(1), 3))
    model.save("model")
    assert C.load_model("model").eval([[2]]) == pickle.loads(pickle.dumps(model)).eval([[2]]) == 6


def test_one_that_cntk_saved_loads():
    """Its class was in `__main__`."""
    recorded = pathlib.Path(__file__).with_name("recorded")
    program = runpy.run_path(str(recorded / "layers.py"))
    assert program["Multiply"].__module__ != "__main__"
    assert C.load_model(recorded / "multiply.cntk").eval([[2]]) == 5


@pytest.mark.parametrize("module", ["this", "os; open('ran', 'w')"])
def test_loading_runs_and_imports_nothing_that_the_file_names(module):
    stranger = type("Stranger", (Scale,), {"__module__": module})
    C.user_function(stranger(C.input_variable(1))).save("model")
    stranger.__name__ = "Renamed"
    with pytest.raises(ValueError, match="Import that before loading"):
        C.load_model("model")
    assert "this" not in sys.modules
    assert not pathlib.Path("ran").exists()


def test_an_exception_keeps_its_type_and_traceback():
    class Failing(Scale):
        def scaled(self, data):
            raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine") as caught:
        (C.user_function(Failing(C.input_variable(1))) + 1).eval([[1]])
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "scaled"


def test_a_graph_keeps_it_and_then_the_collector_frees_it():
    node = Scale(C.input_variable(1) + 1)
    node.result, alive = node.output, weakref.ref(node)
    model = C.relu(node)
    del node
    gc.collect()
    assert model.eval([[1]]) == 4
    del model
    gc.collect()
    assert alive() is None


def test_the_collector_frees_it_in_a_recurrence():
    def count():
        while gc.collect():
            pass
        return sum(isinstance(each, Scale) for each in gc.get_objects())

    before = count()
    C.layers.Recurrence(lambda h, x: C.user_function(Scale(C.tanh(h + x).output)))(C.sequence.input_variable(1)).eval(
        [[1]]
    )
    assert count() == before


def test_the_debugger_stops_where_it_is_told():
    import io

    shown = io.StringIO()
    model = C.negate(C.plus(C.input_variable(1), 41, name="answer"))
    assert C.debugging.debug_model(model, io.StringIO("u answer\np\nc\n"), shown).eval([[1]]) == -42
    assert "[[42.]]" in shown.getvalue()
