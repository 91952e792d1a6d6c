"""The dispatch clock and sustained loads."""

import sys
from types import SimpleNamespace

import pytest
from support import QUICK

import hiptime


def twice():
    hiptime.spin(100e-6)
    hiptime.spin(100e-6)


@pytest.mark.parametrize("how", [{}, {"n": 3}, {"cold": True}])
def test_a_function_shows_its_kernels(how):
    measured = hiptime.measure(twice, clock="dispatch", **QUICK, **how)
    assert measured.clock == "dispatch"
    assert [(kernel["name"], kernel["launches"]) for kernel in measured.dispatches["kernels"]] == [("spin", 2)]
    assert measured.time_us >= 200
    assert "of gaps" in repr(measured)


def test_compare_tune_and_do_bench_take_the_clock():
    for report in (
        hiptime.compare(twice, twice, clock="dispatch", **QUICK),
        hiptime.tune([twice], clock="dispatch", **QUICK),
    ):
        assert {record["clock"] for record in report.to_records()} == {"dispatch"}
    with pytest.raises(hiptime.DeviceError, match="ran no kernel"):
        hiptime.do_bench(lambda: None, warmup=0, clock="dispatch")


def test_a_sustained_load_has_its_burst_and_its_history():
    measured = hiptime.measure(twice, sustain=0.05, **QUICK)
    assert min(measured.burst_us, measured.time_us) >= 200
    assert measured.history[-1]["seconds"] > 0.05


def test_pytorchs_running_profiler_is_not_robbed_of_its_hook(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(autograd=SimpleNamespace(_profiler_enabled=lambda: True)))
    with pytest.raises(hiptime.UnavailableError, match="PyTorch's profiler"):
        hiptime.measure(hiptime.Program.op("sum", "f32:8"), clock="dispatch")
