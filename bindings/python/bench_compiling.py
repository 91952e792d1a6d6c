"""What compiling a candidate takes on one core with empty caches, over a bare loop of hiprtc's calls in the same run.

Run it with the package installed: python bindings/python/bench_compiling.py /opt/rocm/lib/libhiprtc.so [SOURCE SPACE]
SPACE is JSON, such as '{"TILE": [32, 64]}'. By default they are those of examples/gemm.toml.
"""

import ctypes
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import hiptime

ROUNDS = 3
GEMM = Path(__file__).parents[2] / "examples/gemm.hip"
GEMM_SPACE = {"TILE": [32, 64, 128], "ITEMS": [2, 4, 8], "DEPTH": [8, 16]}

Defines = Mapping[str, int]


def bare_loop(hiprtc: ctypes.CDLL, source: str, candidates: list[Defines]) -> float:
    began = time.perf_counter()
    for defines in candidates:
        options = ["--offload-arch=gfx942", "-std=c++17", *(f"-D{name}={value}" for name, value in defines.items())]
        program = ctypes.c_void_p()
        hiprtc.hiprtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.hip", 0, None, None)
        if hiprtc.hiprtcCompileProgram(
            program, len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options))
        ):
            sys.exit(f"hiprtc rejects {defines}")
        hiprtc.hiprtcDestroyProgram(ctypes.byref(program))
    return (time.perf_counter() - began) * 1e3 / len(candidates)


def ours(source: str, candidates: list[Defines]) -> float:
    programs = [hiptime.Program.kernel(source, defines=defines, grid=1, block=1) for defines in candidates]
    began = time.perf_counter()
    report = hiptime.tune(programs, arch="gfx942", compile_only=True, jobs=1)
    if errors := [result.error for result in report.results if result.error]:
        sys.exit(errors[0])
    return (time.perf_counter() - began) * 1e3 / len(candidates)


def small_kernel_for_cpu(number: int) -> float:
    source = f"__global__ void k(float *y, const float *x) {{ y[threadIdx.x] = {number} * x[threadIdx.x]; }}"
    began = time.perf_counter()
    hiptime.time_kernel(source, "f32:64:out", "f32:64", grid=1, block=64, n=1, device="cpu")
    return (time.perf_counter() - began) * 1e3


def main() -> None:
    library, *given = sys.argv[1:]
    path, space = (Path(given[0]), json.loads(given[1])) if given else (GEMM, GEMM_SPACE)
    candidates: list[Defines] = [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]
    if not given:
        candidates = [each for each in candidates if 8 <= each["TILE"] // each["ITEMS"] <= 32]
    source = path.read_text().replace("#include <hip/hip_runtime.h>", "")
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ.update(AMD_COMGR_CACHE="0", HIPTIME_HIPRTC_LIBRARY=library)
    hiprtc = ctypes.CDLL(library)

    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["HIPTIME_CACHE_DIR"] = cache
            bare, empty = bare_loop(hiprtc, source, candidates), ours(source, candidates)
            edited = ours(source + "\n// edited", candidates)
            first, _, *later = map(small_kernel_for_cpu, range(7))
            rounds.append((bare, empty, edited, first, statistics.median(later)))
    bare, empty, edited, first, later_cpu = map(statistics.median, zip(*rounds, strict=True))
    print(f"each of {len(candidates)} candidates: {bare:.0f} ms in a bare loop")
    print(f"  with empty caches: {empty:.0f} ms, {empty / bare:.2f} times")
    print(f"  after an edit of the source: {edited:.0f} ms, {edited / bare:.2f} times")
    print(f"a new small kernel for cpu: {first:.0f} ms for the first ever, {later_cpu:.0f} ms from the third on")


if __name__ == "__main__":
    main()
