"""Replays recorded launches through Triton's real `Autotuner`, with its own timer and under hiptime.

    HIPTIME_HIP_LIBRARY=libhiptime_standin.so python bench_autotune.py FOLDER [LISTS]

FOLDER has Kernel Tuner's caches. Each launch takes its recorded time on the stand-in's clock, scaled so that the best
of its list takes 10 µs to 1 ms. Emptying the cache takes 150 µs for both tuners.
"""

from __future__ import annotations

import contextlib
import gzip
import itertools
import json
import os
import random
import statistics
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FLUSH_US = 150
os.environ.update(HIPTIME_DEVICE="hip:0", HIPTIME_STANDIN_LAUNCH_US=f"0,flush={FLUSH_US}")
sys.path.append(str(Path(__file__).with_name("tests")))

import triton  # noqa: E402
import triton.language as tl  # noqa: E402
import triton.testing  # noqa: E402
from triton_driver import Driver  # noqa: E402

import hiptime  # noqa: E402

# A recording's first launches are late, and its others repeat.
SETTLED = 8
upcoming: list[Iterator[float]] = []


@triton.jit
def kernel(n: tl.tensor, INDEX: tl.constexpr) -> None:
    pass


class Event:
    def __init__(self, enable_timing: bool) -> None:
        self.at_ms = 0.0

    def record(self) -> None:
        self.at_ms = Replaying.now_ms

    def elapsed_time(self, later: Event) -> float:
        return later.at_ms - self.at_ms


class Replaying(Driver):
    """Triton's timer runs on a clock of its own, which only counts."""

    Event = Event
    now_ms = 0.0
    is_stock = True

    def launcher_cls(self, *_: object) -> Any:
        return lambda *arguments: self.take(next(upcoming[arguments[-1]]))

    def take(self, micros: float) -> None:
        Replaying.now_ms += micros / 1e3
        if not self.is_stock:
            hiptime.spin(micros / 1e6)
            # hiptime empties the cache before a launch at most once.
            Replaying.now_ms += FLUSH_US / 1e3

    def clear_cache(self, _: object) -> None:
        self.take(FLUSH_US)

    def get_benchmarker(self) -> Any:
        return triton.testing.do_bench

    def get_device_interface(self) -> Replaying:
        return self

    def synchronize(self) -> None:
        pass

    get_empty_cache_for_benchmark = synchronize


def tune(recorded: list[list[float]], best_us: float, is_stock: bool) -> tuple[float, float]:
    """How much slower than the best its choice is, and its device time in ms."""
    true = [statistics.median(times[SETTLED:]) for times in recorded]
    scaled = [[time * best_us / min(true) for time in times] for times in recorded]
    upcoming[:] = [itertools.chain(times, itertools.cycle(times[SETTLED:])) for times in scaled]
    tuner = triton.autotune([triton.Config({"INDEX": index}) for index in range(len(recorded))], key=["n"])(kernel)
    Replaying.is_stock, Replaying.now_ms = is_stock, 0.0
    with contextlib.nullcontext() if is_stock else hiptime.autotune.enable(inductor=False):
        tuner[(1,)](2)
    return true[tuner.best_config.kwargs["INDEX"]] / min(true) - 1, Replaying.now_ms


def main(folder: str, lists: str = "2") -> None:
    Replaying.activate()
    warnings.simplefilter("ignore", hiptime.OutputWarning)
    print("| recording | lists | within 1%, hiptime | stock | worst, hiptime | stock | device time, median | most |")
    for path in sorted(Path(folder).glob("*.json.gz")):
        entries = json.loads(gzip.decompress(path.read_bytes()))["cache"].values()
        valid = [entry["times"] for entry in entries if isinstance(entry["time"], float)]
        draw = random.Random(0)
        cases = [*itertools.product([10, 30, 100], [10.0, 100.0, 1000.0], range(int(lists)))]
        drawn = [(draw.sample(valid, configs), best_us) for configs, best_us, _ in cases]
        ours, stock = ([tune(*case, is_stock) for case in drawn] for is_stock in (False, True))
        shares = [own[1] / other[1] for own, other in zip(ours, stock, strict=True)]
        near = [sum(loss <= 0.01 for loss, _ in results) for results in (ours, stock)]
        worst = [f"{max(loss for loss, _ in results):.1%}" for results in (ours, stock)]
        cells = [path.name.partition(".")[0], len(cases), *near, *worst, f"{statistics.median(shares):.3f}"]
        print("|", " | ".join(map(str, [*cells, f"{max(shares):.3f}"])), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
