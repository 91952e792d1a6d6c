"""Programs, told what is right."""

from pathlib import Path

import numpy as np
import pytest
from support import QUICK, SCALE, X, scaling, write_space

import hiptime


def test_measuring_checks_against_values_a_program_or_other_code():
    for rule in {"expect": {"arg0": 2 * X}}, {"reference": scaling(block=32)}:
        assert hiptime.measure(scaling(), n=1, **rule).check["passed"]
        with pytest.raises(hiptime.WrongOutputError, match=r"element 0 is 1.0, not 0.0"):
            hiptime.measure(scaling(flaw=1), n=1, **rule)
        assert hiptime.measure(scaling(flaw=1), n=1, atol={"arg0": 1}, **rule).check["max_abs_error"] == 1
    with pytest.raises(hiptime.WrongOutputError):
        hiptime.measure(scaling(), n=1, reference=SCALE.replace("by * x[i]", "x[i]"))
    with pytest.raises(hiptime.InputError, match="compare"):
        hiptime.measure(lambda: None, expect={"y": X})


def test_a_tensor_that_is_right_already_does_not_pass_for_a_kernel_that_writes_nothing():
    class Tensor:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    y = 2 * X
    right = hiptime.Program.kernel(SCALE, hiptime.out(Tensor(y)), X, 2.0, grid=4, block=64)
    idle = right.with_code("__global__ void k(float *, const float *, float) {}")
    with pytest.raises(hiptime.WrongOutputError, match="only the value from before"):
        hiptime.measure(idle, n=1, reference=right)
    assert hiptime.compare(right, idle, check=True, **QUICK).results[1].status == "wrong"
    y.fill(0)
    assert hiptime.measure(right, n=1, expect={"arg0": 2 * X}).check["passed"]
    assert np.array_equal(y, 2 * X)
    with pytest.raises(hiptime.InputError, match="caller's tensors"):
        hiptime.compare(right, idle, strict=True)


def test_programs_files_and_code_are_ranked():
    off = SCALE.replace("(FLAW == 1)", "1")
    report = hiptime.compare(scaling(), scaling(block=32), off, SCALE, strict=True, **QUICK)
    assert [result.status for result in report.results] == ["ok", "ok", "wrong", "ok"]
    assert not report.warnings

    Path("off.hip").write_text(off)
    report = hiptime.compare(write_space(), ["off.hip", "scale.hip"], check=True, sweep={"BLOCK": [32, 64]}, **QUICK)
    assert [result.status for result in report.results] == ["ok", "wrong", "ok"] * 2


def test_a_race_can_be_strict():
    Path("right.hip").write_text(SCALE.replace("(FLAW == 1)", "0"))
    report = hiptime.tune(write_space(), {"BLOCK": 32}, reference="right.hip", strict=True, rtol={"y": 0}, **QUICK)
    assert [result.status for result in report.results] == ["ok", "wrong"] and report["options"]["strict"]
