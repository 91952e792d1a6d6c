"""The real Triton compiles, with no GPU."""

import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support import need

import hiptime
from hiptime._arguments import Binder

need("triton")

import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def scale(y, x, n, by, stride, BLOCK: tl.constexpr = 64):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places, by * tl.load(x + places * stride, mask=places < n), mask=places < n)


def program(n=1000, x="f16:1000", **keywords):
    return hiptime.Program.triton(
        scale, "f32:1000:out", x, n, by=2.0, stride=1, grid=lambda meta: (triton.cdiv(1000, meta["BLOCK"]),), **keywords
    )


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", os.path.abspath("triton"))


def signature_for(**keywords):
    program(arch="gfx942", **keywords)._build(Binder(None))
    (path,) = Path("triton").glob("*/scale.ttir")
    return re.findall(r"%(\w+): (\S+)( \{.*?\})?", re.search(r"tt\.func.*", path.read_text())[0])


def test_it_is_specialised_as_tritons_own_launch_would():
    aligned = " {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}"
    assert signature_for(n=992, x=np.zeros(1000, np.float16)) == [
        ("y", "!tt.ptr<f32>", aligned),
        ("x", "!tt.ptr<f16>", aligned),
        ("n", "i32", " {tt.divisibility = 16 : i32}"),
        ("by", "f32", ""),
    ]


def test_mistakes_name_their_cause():
    with pytest.raises(hiptime.UnavailableError, match="needs a GPU"):
        hiptime.measure(program())
    with pytest.raises(TypeError, match=r"triton\.jit"):
        hiptime.Program.triton(print, grid=1)
    for keywords, cause in [({"BLOCK": 100}, "power of 2"), ({"num_wraps": 2}, "num_wraps"), ({"y": 1}, "multiple")]:
        with pytest.raises(hiptime.Error, match=cause):
            signature_for(**keywords)


def test_the_examples_kernel_compiles():
    matmul = runpy.run_path(str(Path(__file__).parents[3] / "examples/triton_matmul.py"))["matmul"]
    tiles = {"ROWS": 32, "COLUMNS": 32, "DEPTH": 16}
    example = hiptime.Program.triton(
        matmul, "f32:64x64:out", *["f16:64x64"] * 2, 64, grid=(2, 2), arch="gfx942", **tiles
    )
    example._build(Binder(None))
    (path,) = Path("triton").glob("*/matmul.hsaco")
    assert [kernel["arch"] for kernel in hiptime.inspect(path)] == ["gfx942"]
