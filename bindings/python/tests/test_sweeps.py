import json

import numpy as np
import pandas as pd
import pytest
from support import QUICK, scaling, write_space

import hiptime


def test_programs_from_a_function_become_a_data_frame():
    def summing(rows, dtype):
        return hiptime.Program.op("sum", np.ones((rows, 8), dtype))

    report = hiptime.sweep(summing, {"rows": [2, -1, 4], "dtype": [np.float32, np.float64]}, n=2)
    frame = pd.DataFrame(report.to_records())
    assert list(frame["rows"]) == [2, 2, -1, -1, 4, 4]
    assert list(frame["status"]) == ["ok"] * 2 + ["launch-error"] * 2 + ["ok"] * 2
    assert frame["gb_per_s"][5] == 288 / frame["time_us"][5] / 1e3
    assert "negative dimensions" in report.results[2].error
    assert "<th>rows</th>" in report._repr_html_()
    assert "&lt;class" in report._repr_html_()


def test_functions_take_their_work_from_the_point():
    def spinning(us):
        if us == 3:
            raise MemoryError("too large")
        return lambda: hiptime.spin(us * 1e-6), {"bytes": 8 * us}

    report = hiptime.sweep(spinning, {"us": [1, 3, 5]}, **QUICK)
    assert [(one.params, one.status, one.bytes) for one in report.results] == [
        ({"us": 1}, "ok", 8),
        ({"us": 3}, "out-of-memory", None),
        ({"us": 5}, "ok", 40),
    ]
    assert list(json.loads(report.to_bencher())) == ["spinning/us:1", "spinning/us:5"]
    assert json.loads(report.to_gbench())["context"]["failed"] == ["spinning/us:3"]
    assert "| us |" in report.to_markdown()
    assert "GB/s" in report.to_svg()


def test_files_are_swept_in_several_processes_and_compared():
    old = hiptime.sweep(write_space(), {"BLOCK": [32, 64]}, params={"FLAW": 0}, processes=2, n=2)
    assert [len(result.passes_us) for result in old.results] == [2, 2]
    new = hiptime.sweep([write_space()], {"BLOCK": [32]}, n=2)
    assert hiptime.compare(old, new).missing == ["space BLOCK=64"]


def test_a_mistake_at_every_point_is_raised():
    with pytest.raises(TypeError, match="rows"):
        hiptime.sweep(lambda n: None, {"rows": [1, 2]})
    with pytest.raises(hiptime.InputError, match="twice"):
        hiptime.sweep(scaling, {"block": [32, 32]})


def test_programs_and_functions_are_explained():
    peaks = hiptime.peaks()
    program = hiptime.measure(scaling(), explain=True, bytes=2048, **QUICK)
    assert program.explanation["peak_gb_per_s"] == peaks["cache_gb_per_s"]
    assert (program.explanation["flops_share"], program.explanation["kernels"][0]["blocks"]) == (None, 4)
    function = hiptime.measure(lambda: hiptime.spin(50e-6), explain=True, flops=1e3, dtype="float64", **QUICK)
    assert function.explanation["arithmetic"] == peaks["arithmetic"][0]
    assert "f64 vector peak" in repr(function)


def test_a_gate_judges_saved_reports():
    def saved(time_us):
        passes_us = [time_us, time_us * 1.001, time_us * 1.002]
        result = {**hiptime.time_op("copy", "f32:8", n=1).to_dict(), "time_us": time_us, "passes_us": passes_us}
        return hiptime.Report({"schema": 1, "wall_ms": 0, "device": result.pop("device"), "results": [result]})

    slower = hiptime.compare(saved(100), saved(105))
    assert [slower.gate(limit).outcome for limit in (None, 3, 10)] == ["regression", "regression", "passed"]
    assert "regression of more than 3%" in slower.gate(3).reasons[0]
    assert hiptime.compare(saved(100), saved(100)).gate(0.01).outcome == "undecided"
