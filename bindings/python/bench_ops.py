"""The cpu back end's ops against NumPy's, taking turns in one run.

Run it with the package installed: python bindings/python/bench_ops.py
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

import hiptime

ROUNDS = 7


class Case(NamedTuple):
    op: str
    size: int
    axis: int | None
    in_numpy: Callable[[Any], object]
    target: float


def softmax(x: Any) -> Any:
    powers = numpy.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


CASES = [
    Case("softmax", 4096, 1, softmax, 0.7),
    Case("sum", 4096, 0, lambda x: x.sum(0), 1),
    Case("sum", 4096, 1, lambda x: x.sum(1), 1),
    Case("median", 512, 1, lambda x: numpy.median(x, 1), 1),
    Case("matmul", 512, None, lambda x: x @ x, 5),
]


def round_of(case: Case) -> tuple[float, float]:
    """hiptime's time and NumPy's, in milliseconds."""
    x = numpy.random.default_rng(0).uniform(-1, 1, (case.size, case.size)).astype(numpy.float32)
    shape = f"f32:{case.size}x{case.size}"
    program = hiptime.Program.op(case.op, *[shape] * (2 if case.axis is None else 1), axis=case.axis)
    ours = hiptime.measure(program, device="cpu", max_time=0.5).time_ms
    assert ours is not None
    return ours, 1e3 * statistics.median(timeit.repeat(lambda: case.in_numpy(x), number=1, repeat=9))


def main() -> int:
    print(f"{'f32':26} {'hiptime':>10} {'NumPy':>10} {'ratio':>6} {'target':>7}")
    missed = 0
    for case in CASES:
        rounds = [round_of(case) for _ in range(ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        ratio = statistics.median(own / other for own, other in rounds)
        name = f"{case.op} {case.size}x{case.size}" + ("" if case.axis is None else f", axis {case.axis}")
        print(f"{name:26} {ours:7.2f} ms {theirs:7.2f} ms {ratio:6.2f} {case.target:7}")
        missed += ratio > case.target
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
