"""Times every operator beside PyTorch, and fails if one is slow or their geometric mean falls short."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from operator_cases import LENGTHS, SIZES, Case, cases

import cntk as C

LEAST_RATIO, MEAN_RATIO = 0.7, 1.3
TURNS = 7


def save(case: Case, path: Path) -> None:
    make = C.sequence.input_variable if case.takes_sequences else C.input_variable
    C.combine([case.ours(*(make(shape, needs_gradient=True) for shape in case.shapes))]).save(str(path))


def their_call(case: Case, direction: str) -> Callable[[], object]:
    steps = (sum(LENGTHS),) if case.takes_sequences else ()
    operands = [torch.empty(steps + shape).uniform_(case.least, 0.9) for shape in case.shapes]
    if direction == "forward":
        return lambda: case.theirs(*operands)

    def both_ways() -> None:
        for operand in operands:
            operand.grad = None
        result = case.theirs(*operands)
        result.backward(result.detach())

    for operand in operands:
        operand.requires_grad_()
    return both_ways


def microseconds(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < 3:
        call()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median_low(times)


def wait_until_idle() -> None:
    """PyTorch's threads spin for many milliseconds after a call, and would take a core from ours."""
    nap = 0.002
    while True:
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 4:
            return


def in_turns(
    timer: "subprocess.Popen[str]", request: str, theirs: Callable[[], object], seconds: float
) -> tuple[float, float]:
    """Each side's best turn, in microseconds."""
    assert timer.stdin and timer.stdout
    turns = []
    for _ in range(TURNS):
        wait_until_idle()
        print(request, file=timer.stdin, flush=True)
        turns.append((float(timer.stdout.readline()), microseconds(theirs, seconds)))
    return min(ours for ours, _ in turns), min(peer for _, peer in turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timer", type=Path, help="the built operator_timer, which scripts/benchmark-operators supplies")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the cases whose names begin so")
    parser.add_argument("--seconds", type=float, default=0.005, help="length of a turn (default: %(default)s)")
    options = parser.parse_intermixed_args()
    torch.set_flush_denormal(True)
    chosen = [
        (size, case)
        for size, shape in SIZES.items()
        for case in cases(shape)
        if case.name.startswith(tuple(options.names) or "")
    ]
    if not chosen:
        parser.error("no case has such a name")

    print(f"{'operator and axis':28} size  direction  ours, us  peer, us  ratio", flush=True)
    ratios = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([options.timer], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as timer,
    ):
        for number, (size, case) in enumerate(chosen):
            save(case, path := Path(folder, f"{number}.model"))
            for direction in ("forward", "backward") if case.has_gradient else ("forward",):
                ours, peer = in_turns(
                    timer,
                    f"{direction} {options.seconds} {case.least} {path}",
                    their_call(case, direction),
                    options.seconds,
                )
                ratios[f"{case.name} {size} {direction}"] = peer / ours
                print(f"{case.name:28} {size} {direction:9} {ours:9.1f} {peer:9.1f} {peer / ours:6.2f}", flush=True)

    mean, slow = statistics.geometric_mean(ratios.values()), [name for name, r in ratios.items() if r < LEAST_RATIO]
    print(f"{len(ratios)} timings; geometric mean {mean:.2f}; under {LEAST_RATIO}: {', '.join(slow) or 'none'}")
    return 1 if slow or mean < MEAN_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
