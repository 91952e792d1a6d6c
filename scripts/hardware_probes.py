"""What hardware_report.py holds hiptime against. Each probe runs in a process of its own, and prints JSON."""

from __future__ import annotations

import ctypes
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

COPIES = 20
ROUNDS = 5


def copier(device: dict[str, Any], size: int) -> tuple[Callable[[], object], Callable[[], object]]:
    """Functions that queue the runtime's own device-to-device copy, and that wait for it."""
    if device["backend"] == "cpu":
        first, second = ctypes.create_string_buffer(b"\1" * size), ctypes.create_string_buffer(size)
        return lambda: ctypes.memmove(second, first, size), lambda: None
    runtime = ctypes.CDLL(device["library"])

    def call(name: str, *arguments: object) -> None:
        if code := getattr(runtime, name)(*arguments):
            raise SystemExit(f"{name} failed with code {code}")

    if device["backend"] == "cuda":
        handle, context = ctypes.c_int(), ctypes.c_void_p()
        call("cuInit", 0)
        call("cuDeviceGet", ctypes.byref(handle), device["index"])
        call("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle)
        call("cuCtxPushCurrent_v2", context)
        allocate, copy, wait = "cuMemAlloc_v2", "cuMemcpyDtoDAsync_v2", "cuCtxSynchronize"
    else:
        call("hipSetDevice", device["index"])
        allocate, copy, wait = "hipMalloc", "hipMemcpyDtoDAsync", "hipDeviceSynchronize"
    source, target, length = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t(size)
    call(allocate, ctypes.byref(source), length)
    call(allocate, ctypes.byref(target), length)
    return lambda: call(copy, target, source, length, None), lambda: call(wait)


def copy_rate(device: dict[str, Any], size: int) -> float:
    """GB/s, counting the bytes read and the bytes written, as hiptime's ops do."""
    copy, wait = copier(device, size)

    def one_round() -> float:
        start = time.perf_counter()
        for _ in range(COPIES):
            copy()
        wait()
        return time.perf_counter() - start

    return 2 * size * COPIES / min(one_round() for _ in range(ROUNDS)) / 1e9


def peers(device: dict[str, Any], side: int) -> list[dict[str, Any]]:
    """Each timer's figure, spread and wall time on the same PyTorch functions."""
    try:
        torch, benchmark, testing = map(importlib.import_module, ["torch", "torch.utils.benchmark", "triton.testing"])
    except ImportError as error:
        raise SystemExit(f"skipped: this Python has no {error.name}") from None
    hiptime: Any = importlib.import_module("hiptime")
    if device["backend"] == "cpu" or not torch.cuda.is_available():
        raise SystemExit("skipped: this needs a GPU that PyTorch can use")
    torch.cuda.set_device(device["index"])
    large, small = torch.rand(side, side, device="cuda"), torch.rand(1024, device="cuda")
    square = torch.rand(2048, 2048, device="cuda", dtype=torch.float16)
    functions: dict[str, Callable[[], object]] = {
        "softmax": lambda: torch.softmax(large, -1),
        "matmul f16:2048x2048": lambda: square @ square,
        "add f32:1024": lambda: small + small,
    }
    timers: dict[str, Callable[[Callable[[], object]], float]] = {
        "hiptime, warm": lambda call: hiptime.measure(call).time_us,
        "torch.utils.benchmark": lambda call: (
            benchmark.Timer("call()", globals={"call": call}).blocked_autorange().median * 1e6
        ),
        "hiptime, cold": lambda call: hiptime.measure(call, cold=True).time_us,
        "hiptime, cold, dispatch": lambda call: hiptime.measure(call, cold=True, clock="dispatch").time_us,
        "do_bench": lambda call: testing.do_bench(call, return_mode="median") * 1e3,
    }
    rows = []
    for name, function in functions.items():
        for timer, measure in timers.items():
            try:
                measure(function)
            except hiptime.UnavailableError as error:
                print(error, file=sys.stderr)
                continue
            start = time.perf_counter()
            times = [measure(function) for _ in range(ROUNDS)]
            wall_ms = (time.perf_counter() - start) * 1e3 / ROUNDS
            middle = statistics.median(times)
            spread = max(abs(one - middle) for one in times) / middle if middle else 0.0
            rows.append({"function": name, "timer": timer, "time_us": middle, "spread": spread, "wall_ms": wall_ms})
    return rows


if __name__ == "__main__":
    probes: dict[str, Callable[[dict[str, Any], int], object]] = {"copy": copy_rate, "peers": peers}
    print(json.dumps(probes[sys.argv[1]](json.loads(sys.argv[2]), int(sys.argv[3]))))
