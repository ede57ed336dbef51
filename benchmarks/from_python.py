"""Times three workloads from Python and from C++ in turn, and the import, and says what Python costs."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

import cntk as C

BATCHES = 8
WORDS, TAGS = 943, 129
RANDOM = np.random.default_rng(1)
Step = Callable[[int], Any]


def mlp(batch_size: int) -> tuple[C.Function, C.Variable, list[dict[C.Variable, Any]]]:
    x, y = C.input_variable(784), C.input_variable(10)
    model = C.layers.Sequential([C.layers.Dense(512, C.relu), C.layers.Dense(512, C.relu), C.layers.Dense(10)])(x)
    features = RANDOM.normal(size=(BATCHES, batch_size, 784)).astype(np.float32)
    labels = np.eye(10, dtype=np.float32)[RANDOM.integers(10, size=(BATCHES, batch_size))]
    return model, y, [{x: features[batch], y: labels[batch]} for batch in range(BATCHES)]


def tagger() -> tuple[C.Function, C.Variable, list[dict[C.Variable, Any]]]:
    x, y = (C.sequence.input_variable(size, is_sparse=True) for size in (WORDS, TAGS))
    layers = [C.layers.Embedding(150), C.layers.Recurrence(C.layers.LSTM(300)), C.layers.Dense(TAGS)]
    words, tags = (scipy.sparse.eye(size, dtype=np.float32, format="csr") for size in (WORDS, TAGS))
    batches = []
    for batch in range(BATCHES):
        # The lengths of workloads.cpp.
        sentences = [RANDOM.integers(WORDS, size=3 + (batch * 31 + i * 17 + i * i) % 28) for i in range(32)]
        batches.append({x: [words[each] for each in sentences], y: [tags[each % TAGS] for each in sentences]})
    return C.layers.Sequential(layers)(x), y, batches


def training(model: C.Function, labels: C.Variable, batches: list[dict[C.Variable, Any]]) -> Step:
    learner = C.adam(model.parameters, 1e-3, 0.9, variance_momentum=0.999, minibatch_size=C.IGNORE)
    trainer = C.Trainer(model, C.cross_entropy_with_softmax(model, labels), learner)
    return lambda batch: (trainer.train_minibatch(batches[batch]), trainer.previous_minibatch_loss_average)


def serving() -> Step:
    model, _, batches = mlp(1)
    (x,) = model.arguments
    return lambda batch: model.eval({x: batches[batch][x]})


WORKLOADS: dict[str, Callable[[], Step]] = {
    "mlp": lambda: training(*mlp(128)),
    "tagger": lambda: training(*tagger()),
    "serve-mlp": serving,
}


def milliseconds(step: Step, seconds: float) -> float:
    """The median time of a step, as main.cpp takes it."""
    times: list[float] = []
    while sum(times[1:]) < seconds:
        start = time.perf_counter()
        for batch in range(BATCHES):
            step(batch)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:]) / BATCHES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", help="the C++ program of that name")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1, help="for each side's turn")
    options = parser.parse_args()

    for name, make in WORKLOADS.items():
        command = [options.workloads, name, str(options.seconds)]
        turns = [
            (milliseconds(make(), options.seconds), float(subprocess.check_output(command).split()[1]))
            for _ in range(options.turns)
        ]
        ratio = statistics.median(python / cpp for python, cpp in turns)
        extra = 1e3 * statistics.median(python - cpp for python, cpp in turns)
        print(
            f"{name}: {ratio:.3f} times C++'s {statistics.median(cpp for _, cpp in turns):.4g} ms, or {extra:+.1f} µs"
        )

    program = [
        sys.executable,
        "-c",
        "import time; t = time.perf_counter(); import cntk; print(time.perf_counter() - t)",
    ]
    print(
        f"import cntk: {statistics.median(float(subprocess.check_output(program)) for _ in range(options.turns)):.2f} s"
    )


if __name__ == "__main__":
    main()
