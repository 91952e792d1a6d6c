import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import hiptime

QUICK = {"max_time": 0.05}
X = np.arange(256, dtype=np.float32)
ENDLESS = "__global__ void k(volatile float *y) { while (*y == 0) {} }"
SCALE = """
#ifndef FLAW
#define FLAW 0
#endif
__global__ void scale(float *y, const float *x, float by) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = by * x[i] + (FLAW == 1);
}
"""
SPACE = """
[buffers]
y = "f32:256:out"
x = "f32:256"
[[step]]
kernel = "scale.hip"
grid = "{256 / BLOCK}"
block = "{BLOCK}"
args = ["y", "x", "f32=2"]
[tune]
restrict = ["FLAW == 0 or BLOCK == 32"]
[tune.space]
BLOCK = [32, 64, 128]
FLAW = [0, 1]
"""


def scaling(block=64, flaw=0):
    return hiptime.Program.kernel(SCALE, "f32:256:out", X, 2.0, grid=256 // block, block=block, defines={"FLAW": flaw})


def write_space():
    Path("scale.hip").write_text(SCALE)
    Path("space.toml").write_text(SPACE)
    return Path("space.toml")


def lacking(what):
    if os.environ.get("HIPTIME_REQUIRE_ALL") == "1":
        pytest.fail(f"this test needs {what}")
    pytest.skip(what, allow_module_level=True)


def need(module):
    # A bare folder of that name, such as the one Ray leaves in the temporary folder, has no origin.
    if getattr(importlib.util.find_spec(module), "origin", None) is None:
        lacking(module)


def standin():
    """The path of the stand-in for HIP's runtime. It loads only real code objects, so kernels also `need_hipcc`."""
    if "HIPTIME_TEST_STANDIN" not in os.environ:
        lacking("libhiptime_standin.so, its path in HIPTIME_TEST_STANDIN")
    return os.environ["HIPTIME_TEST_STANDIN"]


def need_hipcc():
    if not shutil.which("hipcc"):
        lacking("hipcc on the PATH")


def run_python(script, **environment):
    """Gives what the script printed. A variable given as None is unset."""
    merged = {name: value for name, value in {**os.environ, **environment}.items() if value is not None}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, env=merged, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_file(script, python=sys.executable, **environment):
    """As `run_python`, for code that needs its source in a file, as Triton's does."""
    Path("script.py").write_text(textwrap.dedent(script))
    paths = {"PYTHONPATH": str(Path(__file__).parent), "TRITON_CACHE_DIR": os.path.abspath("triton-cache")}
    merged = {**os.environ, **paths, **environment}
    done = subprocess.run([python, "script.py"], env=merged, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_with_torch(script, *packages, **environment):
    """The real PyTorch has an environment of its own, which borrows hiptime and `packages` from this one."""
    if "HIPTIME_TEST_TORCH" not in os.environ:
        lacking("a Python with PyTorch, in HIPTIME_TEST_TORCH")
    for package in ("hiptime", "cloudpickle", *packages):
        if not Path(package).exists():
            Path(package).symlink_to(Path(importlib.util.find_spec(package).origin).parent)
    return run_file(script, os.environ["HIPTIME_TEST_TORCH"], **environment)
