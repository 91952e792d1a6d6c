"""Functions and ops as the references of programs."""

from pathlib import Path

import numpy as np
import pytest
from support import QUICK, SCALE, scaling

import hiptime

FILE = """
[params]
n = 64
[buffers]
y = "f32:{n}:out"
x = "f32:{n}"
[[step]]
kernel = "scale.hip"
grid = "{n / 64}"
block = 64
args = ["y", "x", "f32={2 if n < 256 else 3}"]
[tune.space]
FLAW = [0, 1]
"""


def scale(by, x="f32:64"):
    return hiptime.Program.kernel(SCALE, "f32:64:out", x, by, grid=1, block=64)


@pytest.mark.parametrize("reference", [lambda x: 2 * x, hiptime.Program.op("2 * a", "f32:64"), "op:2 * a"])
def test_any_program_is_held_against_it(reference):
    assert hiptime.measure(scale(2.0), reference=reference, seed=5, **QUICK).check["elements"] == 64
    with pytest.raises(hiptime.WrongOutputError):
        hiptime.measure(scale(3.0), reference=reference, **QUICK)
    report = hiptime.tune([scale(3.0), scale(2.0)], reference=reference, **QUICK)
    assert [result.status for result in report.results] == ["wrong", "ok"]
    report = hiptime.tune({"by": [3.0, 2.0]}, lambda point: scale(point["by"]), reference=reference, **QUICK)
    assert report.best.params == {"by": 2.0}


def test_it_is_called_at_every_point_of_a_sweep():
    Path("scale.hip").write_text(SCALE)
    Path("scale.toml").write_text(FILE)
    sizes = {"n": [64, 128, 256]}
    swept = hiptime.sweep("scale.toml", sizes, reference=lambda x: 2 * x, **QUICK)
    tuned = hiptime.tune("scale.toml", sweep=sizes, reference=lambda x: 2 * x, **QUICK)
    built = hiptime.sweep(
        lambda n: hiptime.Program.load("scale.toml", {"n": n}), sizes, reference=lambda x: 2 * x, **QUICK
    )
    for results in swept.results, tuned.winners, built.results:
        assert [result.status for result in results] == ["ok", "ok", "wrong"]


def test_narrow_floats_come_widened_and_results_are_counted():
    assert hiptime.time_op("a * b", "bf16:8x4", "bf16:4", reference=np.multiply, **QUICK).check["passed"]
    with pytest.raises(hiptime.InputError, match="gave 2 results, and the outputs are arg0"):
        hiptime.measure(scale(2.0), reference=lambda x: (x, x))


@pytest.mark.parametrize("order", [list, reversed])
def test_a_function_and_a_program_are_compared(order):
    def twice(x):
        return 2 * x

    report = hiptime.compare(*order([twice, scaling()]), **QUICK)
    assert [result.name for result in report.results] == [*order(["twice", "FLAW=0"])]
    assert report.results[1].check["passed"] and report.comparisons[0].ratio > 0
    report = hiptime.compare(*order([twice, scaling(flaw=1)]), **QUICK)
    assert [result.status for result in report.results] == ["ok", "wrong"] and not report.comparisons
