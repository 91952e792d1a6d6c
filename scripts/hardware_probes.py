"""What hardware_report.py holds hiptime against. Each probe runs in a process of its own.

It prints a line of JSON for each row as soon as it has it, so that a later failure loses none.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import itertools
import json
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

COPIES = 20
ROUNDS = 5

Row = dict[str, Any]
Call = Callable[[], object]
Timer = Callable[[Call], float]


def copier(device: dict[str, Any], size: int) -> tuple[Call, Call]:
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


def copy_rate(device: dict[str, Any], size: int) -> Iterator[Row]:
    """GB/s, counting the bytes read and the bytes written, as hiptime's ops do."""
    copy, wait = copier(device, size)

    def one_round() -> float:
        start = time.perf_counter()
        for _ in range(COPIES):
            copy()
        wait()
        return time.perf_counter() - start

    yield {"gb_per_s": 2 * size * COPIES / min(one_round() for _ in range(ROUNDS)) / 1e9}


def needed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise SystemExit(f"skipped: this Python has no {error.name}") from None


def torch_on_gpu(device: dict[str, Any]) -> Any:
    torch = needed("torch")
    if device["backend"] == "cpu" or not torch.cuda.is_available():
        raise SystemExit("skipped: this needs a GPU that PyTorch can use")
    torch.cuda.set_device(device["index"])
    return torch


def attempt(step: Callable[[], Row]) -> Row:
    """The step's row, or one with its error."""
    try:
        return step()
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}


def repeated(timer: Timer, call: Call) -> Row:
    timer(call)
    start = time.perf_counter()
    times = [timer(call) for _ in range(ROUNDS)]
    wall_ms = (time.perf_counter() - start) * 1e3 / ROUNDS
    middle = statistics.median(times)
    spread = max(abs(one - middle) for one in times) / middle if middle else 0.0
    return {"time_us": middle, "spread": spread, "wall_ms": wall_ms}


def peers(device: dict[str, Any], side: int) -> Iterator[Row]:
    """Each timer's figure, spread and wall time on the same PyTorch functions."""
    torch = torch_on_gpu(device)
    benchmark = needed("torch.utils.benchmark")
    testing = needed("triton.testing")
    hiptime: Any = importlib.import_module("hiptime")
    large = torch.rand(side, side, device="cuda")
    small = torch.rand(1024, device="cuda")
    square_side = min(side, 4096)
    square = torch.rand(square_side, square_side, device="cuda", dtype=torch.float16)
    functions: dict[str, Call] = {
        "softmax": lambda: torch.softmax(large, -1),
        "matmul": lambda: square @ square,
        "add f32:1024": lambda: small + small,
    }
    flops = {"matmul": 2 * square_side**3}
    by_events: dict[str, Timer] = {
        "hiptime, warm": lambda call: hiptime.measure(call).time_us,
        "torch.utils.benchmark": lambda call: (
            benchmark.Timer("call()", globals={"call": call}).blocked_autorange().median * 1e6
        ),
        "hiptime, cold": lambda call: hiptime.measure(call, cold=True).time_us,
        "do_bench": lambda call: testing.do_bench(call, return_mode="median") * 1e3,
    }
    by_records: dict[str, Timer] = {
        "hiptime, cold, dispatch": lambda call: hiptime.measure(call, cold=True, clock="dispatch").time_us,
    }
    # CUPTI stays attached once it has been used, and slows every later launch.
    for timers in [by_events, by_records]:
        for function, call in functions.items():
            for name, timer in timers.items():
                row = attempt(partial(repeated, timer, call))
                yield {"function": function, "timer": name, "flops": flops.get(function), **row}


def interfaces(device: dict[str, Any], _: int) -> Iterator[Row]:
    """The ways in which hiptime meets PyTorch and Triton. An output that is wrong raises an error."""
    torch = torch_on_gpu(device)
    needed("triton")
    hiptime: Any = importlib.import_module("hiptime")
    side = 256
    values = torch.rand(side, side, device="cuda")

    def tensor_argument() -> Row:
        expected = {"out": (values * values).cpu().numpy()}
        return {"time_us": hiptime.time_op("square", values, expect=expected).time_us}

    def triton_program() -> Row:
        matmul = importlib.import_module("triton_matmul").matmul
        # Sums of small whole numbers are exact in any order.
        whole = (4 * values).floor()
        halves = whole.half().cpu().numpy()
        tiles = {"ROWS": 64, "COLUMNS": 64, "DEPTH": 32}
        grid = (side // tiles["ROWS"], side // tiles["COLUMNS"])
        program = hiptime.Program.triton(matmul, f"f32:{side}x{side}:out", halves, halves, side, grid=grid, **tiles)
        return {"time_us": hiptime.measure(program, expect={"c": (whole @ whole).cpu().numpy()}).time_us}

    def do_bench() -> Row:
        return {"time_us": 1e3 * hiptime.do_bench(lambda: values + values)}

    def after_a_profile() -> Row:
        known_us = 1000
        with torch.profiler.profile():
            values.sum().item()
        time_us = hiptime.measure(lambda: hiptime.spin(known_us / 1e6), clock="dispatch").time_us
        if abs(time_us / known_us - 1) > 0.05:
            return {"error": f"it read as {time_us:.2f} µs"}
        return {"time_us": time_us}

    for name, step in {
        "a tensor as an op's argument": tensor_argument,
        "`Program.triton`": triton_program,
        "`hiptime.do_bench`": do_bench,
        "a 1 ms spin on the dispatch clock, after `torch.profiler`": after_a_profile,
    }.items():
        yield {"name": name, **attempt(step)}


def tuners(device: dict[str, Any], side: int) -> Iterator[Row]:
    """Triton's and Inductor's tuning, by their own timers and under hiptime. The choices are then timed alike."""
    torch = torch_on_gpu(device)
    triton = needed("triton")
    hiptime: Any = importlib.import_module("hiptime")
    side = min(side, 2048)
    halves = torch.rand(side, side, device="cuda", dtype=torch.float16)
    product = torch.empty(side, side, device="cuda")

    def by_triton() -> Call:
        tiles = itertools.product([32, 64, 128], [64, 128], [32, 64])
        configs = [triton.Config(dict(zip(["ROWS", "COLUMNS", "DEPTH"], tile, strict=True))) for tile in tiles]
        kernel = triton.autotune(configs, key=["n"])(importlib.import_module("triton_matmul").matmul)
        launch = kernel[lambda meta: (triton.cdiv(side, meta["ROWS"]), triton.cdiv(side, meta["COLUMNS"]))]
        return partial(launch, product, halves, halves, side)

    def by_inductor() -> Call:
        torch.compiler.reset()
        options = {"max_autotune_pointwise": True, "fx_graph_cache": False, "autotune_local_cache": False}
        norm = torch.compile(lambda x: torch.nn.functional.layer_norm(x, [side]).relu(), options=options)
        return partial(norm, halves)

    def tuned(make: Callable[[], Call], is_stock: bool) -> Row:
        with contextlib.nullcontext() if is_stock else hiptime.autotune.enable(retune=True):
            call = make()
            start = time.perf_counter()
            call()
            torch.cuda.synchronize()
            wall_ms = (time.perf_counter() - start) * 1e3
        return {"wall_ms": wall_ms, "time_us": hiptime.measure(call, cold=True).time_us}

    for tuner, make in {"Triton": by_triton, "Inductor": by_inductor}.items():
        # The first run compiles for the others.
        attempt(partial(tuned, make, True))
        for timer in ["its own", "hiptime"]:
            yield {"tuner": tuner, "timer": timer, **attempt(partial(tuned, make, timer != "hiptime"))}


if __name__ == "__main__":
    probes: dict[str, Callable[[dict[str, Any], int], Iterator[Row]]] = {
        "copy": copy_rate,
        "peers": peers,
        "interfaces": interfaces,
        "tuners": tuners,
    }
    for found in probes[sys.argv[1]](json.loads(sys.argv[2]), int(sys.argv[3])):
        # A library may print too, so a row begins a line and says what it is.
        print(f"\nrow {json.dumps(found)}", flush=True)
