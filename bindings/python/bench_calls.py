"""What a compiler pays for each call, as ratios in one run.

Run it with the package installed: python bindings/python/bench_calls.py
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import hiptime

TINY = "__global__ void k(float *y) { y[threadIdx.x] = 1; }"
COPYING = "__global__ void k(float *y, const float *x, int unused) { y[threadIdx.x] = x[threadIdx.x]; }"


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1e3


def medians(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """The sides take turns, so that a noisy moment falls on all alike. The first round is a warm-up."""
    figures = [[side() for side in sides] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*figures[1:], strict=True)]


class HostTensor:
    """A tensor is used where it lies, so its kernel runs in this process."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def cached_call() -> None:
    def call(output: object) -> float:
        return milliseconds(lambda: hiptime.time_kernel(TINY, output, grid=1, block=64, n=1, device="cpu"))

    tensor = hiptime.out(HostTensor(np.zeros(64, np.float32)))
    apart, here = medians(300, lambda: call("f32:64:out"), lambda: call(tensor))
    print(f"a cached time_kernel(n=1): {apart:.2f} ms in a worker, {here:.2f} ms here, {apart / here:.2f} times")


def cached_comparison() -> None:
    old, new = (hiptime.Program.kernel(TINY + " " * blanks, "f32:64:out", grid=1, block=64) for blanks in (0, 1))

    def beyond_device_time() -> float:
        began = time.perf_counter()
        report = hiptime.compare(old, new, max_time=0.01)
        return (time.perf_counter() - began) * 1e3 - sum(result.device_ms for result in report.results)

    print(f"compare of two tiny cached programs, less its device time: {medians(50, beyond_device_time)[0]:.1f} ms")


def shared_array() -> None:
    x = np.ones(50_000_000, np.float32)

    def tune(candidates: int) -> float:
        programs = [hiptime.Program.kernel(COPYING, "f32:64:out", x, i, grid=1, block=64) for i in range(candidates)]
        return milliseconds(lambda: hiptime.tune(programs, expect={"arg0": x[:64]}, max_time=0.01))

    one, eight = medians(5, lambda: tune(1), lambda: tune(8))
    print(f"8 candidates on one array of 200 MB: {eight:.0f} ms, against {one:.0f} ms for one, {eight / one:.2f} times")


def do_bench() -> None:
    """Triton's protocol spends 25 ms on warming up and 100 ms on samples, after five calls to size those."""
    for seconds in (20e-6, 200e-6, 2e-3):
        (ours,) = medians(9, lambda: milliseconds(lambda: hiptime.do_bench(lambda: hiptime.spin(seconds))))  # noqa: B023
        tritons = 125 + 6e3 * seconds
        print(
            f"do_bench of {seconds * 1e6:.0f} µs: {ours:.1f} ms, {ours / tritons:.2f} of the least that Triton's takes"
        )


if __name__ == "__main__":
    for section in (cached_call, cached_comparison, shared_array, do_bench):
        section()
