"""Times libcntkcore and its fastest peer in turn, and fails if a ratio of their times falls short of its target."""

import argparse
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PEER = [sys.executable, Path(__file__).with_name("peer.py")]

# The peer's time over ours.
TARGETS = {
    "mlp": 1.6,
    "convnet": 1.2,
    "resnet20": 1.25,
    "tagger": 1.8,
    "peephole": 5.0,
    "lm": 1.35,
    "serve-mlp": 1.0,
    "serve-resnet20": 1.0,
    "serve-tagger": 1.0,
}
# On a GPU the peer is PyTorch's eager mode.
GPU_TARGETS = dict.fromkeys(TARGETS, 1.0) | {"peephole": 5.0}


@dataclass(frozen=True)
class Comparison:
    """Medians over the rounds. Times are milliseconds per step."""

    ours: float
    peer: float
    ratio: float
    variant: str


def times(*command: object) -> dict[str, float]:
    """Runs a program whose lines each start with a label and a time."""
    done = subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, text=True, check=True)
    return {label: float(time) for label, time, *_ in map(str.split, done.stdout.splitlines())}


def compare(program: Path, name: str, seconds: float, rounds: int, on_gpu: bool) -> Comparison:
    flags = ["--gpu"] if on_gpu else []
    ours, peer = [program, *flags, name, seconds], [*PEER, *flags, name, seconds]
    variants = times(*peer)
    fastest = min(variants, key=variants.__getitem__)
    # Taking turns lets a change in the machine's load touch both sides alike.
    pairs = [(times(*ours)[name], times(*peer, fastest)[fastest]) for _ in range(rounds)]
    return Comparison(
        ours=statistics.median(ours for ours, _ in pairs),
        peer=statistics.median(peer for _, peer in pairs),
        ratio=statistics.median(peer / ours for ours, peer in pairs),
        variant=fastest,
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built workloads, which scripts/benchmark supplies")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=2, help="length of a turn (default: %(default)s)")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu", help="(default: %(default)s)")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in TARGETS]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(TARGETS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> int:
    options = parse_arguments()
    print(f"{'workload':15} {'ours, ms':>9} {'peer, ms':>9} {'ratio':>6} {'target':>6}  fastest peer", flush=True)
    on_gpu = options.device == "gpu"
    targets = GPU_TARGETS if on_gpu else TARGETS
    ratios = {}
    for name in options.names or TARGETS:
        result = compare(options.program, name, options.seconds, options.rounds, on_gpu)
        ratios[name] = result.ratio
        figures = f"{result.ours:9.3f} {result.peer:9.3f} {result.ratio:6.2f} {targets[name]:6.2f}"
        print(f"{name:15} {figures}  {result.variant}", flush=True)

    short = [name for name, ratio in ratios.items() if ratio < targets[name]]
    print(f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}; short: {', '.join(short) or 'none'}")
    return 1 if short else 0


if __name__ == "__main__":
    sys.exit(main())
