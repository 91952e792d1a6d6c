"""What hiptime adds to each call of a Python function, against a bare loop in the same run; and a lookup.

Run it with the package installed: python bindings/python/bench.py
"""

import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from itertools import repeat

import hiptime

CALLS = 200_000
ROUNDS = 25
TARGET_NS = 100


def nothing() -> None:
    pass


def bare_loop() -> None:
    function = nothing
    for _ in repeat(None, CALLS):
        function()


LOOPS: dict[str, Callable[[], object]] = {
    "bare loop": bare_loop,
    "time_loop": lambda: hiptime.time_loop(nothing, CALLS),
    "measure": lambda: hiptime.measure(nothing, n=CALLS),
}


def nanoseconds_per_call(loop: Callable[[], object]) -> float:
    began = time.perf_counter_ns()
    loop()
    return (time.perf_counter_ns() - began) / CALLS


def lookup_microseconds() -> float:
    with tempfile.TemporaryDirectory() as folder:
        store, space, problem = hiptime.Store(f"{folder}/s.db"), {"BLOCK": [1, 2]}, {"m": 1, "n": 1}
        program = hiptime.Program.op("copy", "f32:4")
        hiptime.tune(space=space, build=lambda _: program, params=problem, source=b"", store=store)
        winners = store.winners(space, problem, source=b"")
    return min(timeit.repeat(lambda: winners.lookup(m=64, n=900), number=CALLS)) / CALLS * 1e6


def main() -> int:
    print(f"a repeated lookup: {lookup_microseconds():.2f} µs (target: 5 µs)")
    # The loops take turns, so that drift favours none. Each figure includes the whole call's setup.
    rounds = [{name: nanoseconds_per_call(loop) for name, loop in LOOPS.items()} for _ in range(ROUNDS)]
    print(f"Python {sys.version.split()[0]}, device {hiptime.time_loop(nothing, 1).device['name']}")
    print(f"{'':10} {'ns/call':>8} {'added':>8} {'ratio':>6}")
    worst = 0.0
    for name in LOOPS:
        added = statistics.median(each[name] - each["bare loop"] for each in rounds)
        ratio = statistics.median(each[name] / each["bare loop"] for each in rounds)
        print(f"{name:10} {statistics.median(each[name] for each in rounds):8.1f} {added:8.1f} {ratio:6.2f}")
        worst = max(worst, added)
    print(f"target: at most {TARGET_NS} ns added; {'met' if worst <= TARGET_NS else 'missed'}")
    return int(worst > TARGET_NS)


if __name__ == "__main__":
    sys.exit(main())
