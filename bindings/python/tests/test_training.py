import pathlib
import re
import shutil
import xml.etree.ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cntk as C

X = np.random.default_rng(0).normal(size=(12, 2)).astype(np.float32)
Y = X @ np.float32([[1], [-2]])


def regression():
    C.cntk_py.reset_random_seed(0)
    x, y = C.input_variable(2, name="x"), C.input_variable(1, name="y")
    return C.squared_error(C.layers.Dense(1)(x), y)


class Descent(C.UserLearner):
    def update(self, gradient_values, training_sample_count, sweep_end):
        for parameter, gradient in gradient_values.items():
            parameter.value -= self.learning_rate() * gradient / training_sample_count
        return True


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda w: C.sgd(w, 0.5), 1 - 0.5 * 8 / 4),
        (lambda w: C.sgd(w, 0.5, minibatch_size=2), 1 - 0.5 * 8 / 2),
        (lambda w: C.sgd(w, C.learning_rate_schedule(0.5, C.UnitType.sample)), 1 - 0.5 * 8),
        (lambda w: C.sgd(w, 0.5, gradient_clipping_threshold_per_sample=1), 1 - 0.5),
        (lambda w: C.momentum_sgd(w, 0.5, 0.75), 1 - 0.5 * 0.25 * 2),
        (lambda w: C.nesterov(w, 0.5, 0.5, unit_gain=False), 1 - 1.5),
        (lambda w: C.adam(w, 0.5, 0.9, variance_momentum=0.99, minibatch_size=C.IGNORE), 1 - 0.5),
        (lambda w: C.universal(lambda ws, gs: C.assign(ws[0], ws[0] - gs[0]), w), 1 - 8),
        (lambda w: Descent(w, 0.5), 1 - 0.5 * 8 / 4),
    ],
)
def test_one_update(make, expected):
    w = C.parameter(1, init=1)
    C.Trainer(None, w * C.input_variable(1), make([w])).train_minibatch([[2]] * 4)
    assert_allclose(w.value, [expected], atol=1e-6)


@pytest.mark.parametrize("make", [lambda w, rates: C.adam(w, rates, 0.9), Descent])
def test_a_resumed_session_ends_as_an_uninterrupted_one(make):
    def train(samples, checkpoints):
        loss = regression()
        learner = make(loss.parameters, C.learning_parameter_schedule([0.1, 0.05, 0.01], epoch_size=12))
        loss.train(
            (X, Y), 4, parameter_learners=learner, callbacks=C.CheckpointConfig(checkpoints), max_samples=samples
        )
        return loss.W.value

    train(16, "run")
    assert_array_equal(train(40, "run"), train(40, None))


def test_a_checkpoint_keeps_the_programs_state():
    loss = regression()
    trainer = C.Trainer(None, loss, C.sgd(loss.parameters, 0.1))
    state = {"step": 2**40, "rate": 0.1, "notes": {"best": [1, "a", True, None]}}
    trainer.save_checkpoint(pathlib.Path("run"), {**state, "array": X})
    restored = trainer.restore_from_checkpoint("run")
    assert_array_equal(restored.pop("array"), X, strict=True)
    assert restored == state


def test_validation_may_stop_training():
    loss, seen = regression(), []
    criterion = C.combine([loss, loss + 0])
    validation = C.CrossValidationConfig(
        (X, Y), 12, 5, lambda *figures: seen.append(figures) or len(seen) < 2, criterion=criterion
    )
    done = criterion.train(
        (X, Y), 4, parameter_learners=C.sgd(loss.parameters, 0.1), callbacks=validation, max_epochs=9
    )
    assert len(done.epoch_summaries) == 2
    assert seen[1] == (1, pytest.approx(loss.eval({"x": X, "y": Y}).mean()), 12, 3)


def test_progress_reads_as_cntks(capsys):
    x = C.input_variable(1)
    w = C.parameter(1)
    trainer = C.Trainer(
        None, (x + 0 * w, x / 8), C.sgd([w], 0.125), C.logging.ProgressPrinter(2, tag="Training", num_epochs=10)
    )
    for number in (1, 3):
        trainer.train_minibatch([[number]] * 16)
    trainer.summarize_training_progress()
    trainer.test_minibatch([[1]] * 4)
    trainer.summarize_test_progress()
    assert re.sub(r"[\d.]+s \( *[\d.]+", "T", capsys.readouterr().out).splitlines() == [
        "Learning rate per minibatch: 0.125",
        " Minibatch[   1-   2]: loss = 2.000000 * 32, metric = 25.00% * 32;",
        "Finished Epoch[1 of 10]: [Training] loss = 2.000000 * 32, metric = 25.00% * 32 T samples/s);",
        "Finished Evaluation [1]: Minibatch[1-1]: metric = 12.50% * 4;",
    ]


def test_a_terminal_gets_a_bar(script):
    shown = script(
        """
        import os, pty
        reader, terminal = pty.openpty()
        os.dup2(terminal, 2)
        loss = C.square(C.layers.Dense(1)(C.input_variable(1)))
        loss.train(np.ones((8, 1), "f"), 2, parameter_learners=C.sgd(loss.parameters, 0.1))
        print(os.read(reader, 9999))
        """
    )
    assert "[===         ] 25%" in shown


def test_tensorboard_gets_curves():
    loss, writer = regression(), C.logging.TensorBoardProgressWriter(1, "log")
    loss.train((X, Y), 4, parameter_learners=C.sgd(loss.parameters, 0.1), callbacks=writer)
    writer.write_image("picture", np.zeros((1, 3, 4, 4)), 0)
    writer.close()
    (events,) = (path.read_bytes() for path in pathlib.Path("log").iterdir())
    assert (events.count(b"minibatch/avg_loss"), events.count(b"summary/avg_loss"), events.count(b"PNG")) == (3, 1, 1)


def test_names_stay_text_in_drawings():
    name = '<b>"&amp;\\N'
    model = C.layers.Recurrence(C.layers.LSTM(2, name=name))(C.sequence.input_variable(3))
    assert f"{name}: LSTM" in [element.text for element in xml.etree.ElementTree.fromstring(model._repr_svg_())]
    C.logging.plot(model, "graph.dot")
    assert r'"<b>\"&amp;amp;\\N: LSTM' in pathlib.Path("graph.dot").read_text()


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs MPI")
def test_two_ranks_train_as_one(script):
    program = """
        x = C.input_variable(2)
        loss = C.square(C.layers.Dense(1)(x) - 1)
        learner = C.data_parallel_distributed_learner(C.momentum_sgd(loss.parameters, 0.1, 0.9))
        loss.train(np.sin(np.arange(64, dtype="f")).reshape(32, 2), 8, parameter_learners=learner, max_epochs=3)
        everyone = learner.communicator().gather({"w": loss.W.value})
        if C.Communicator.rank() == 0:
            print(*(number for each in everyone for number in each["w"].ravel()))
        C.Communicator.finalize()
        """
    alone, together = (
        np.float32(script(program, ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks]).split())
        for ranks in "12"
    )
    assert_allclose(together, np.tile(alone, 2), atol=1e-6)
