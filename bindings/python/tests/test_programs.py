"""Ops, kernels and program files, and their results."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, SCALE, X, scaling, write_space

import hiptime


def test_an_op_gives_a_result_that_prints_and_converts():
    result = hiptime.time_op("sum", "f32:8x64", axis=0, **QUICK)
    assert (result.status, result.method) == ("ok", "auto")
    assert result.name in repr(result)
    assert ("CPU timings" in str(result)) == (result.device["backend"] == "cpu")
    assert json.loads(json.dumps(result.to_dict())) == dict(result)
    assert result.to_dict()["time_us"] == result.time_us
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_notebook_gets_escaped_html():
    result = hiptime.measure(hiptime.Program.op("add", ["f32:8", "f32:8"]).named("<b>"), n=2)
    assert result.launches == 3
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize("as_file", [False, True])
def test_a_kernel_runs_on_its_arguments(as_file):
    Path("scale.hip").write_text(SCALE)
    code = Path("scale.hip") if as_file else SCALE
    hiptime.time_kernel(code, hiptime.out(X), X, np.float32(3), global_size=256, block=(64, 1), n=1, dump="saved")
    assert (np.load("saved/arg0.npy") == 3 * X).all()


def test_scalars_structs_null_and_symbols_arrive():
    source = """struct Pair { int a, b; };
    __constant__ int table[2];
    __global__ void take(long *y, int i, long l, bool t, Pair p, int *none) {
        y[0] = i; y[1] = l; y[2] = t; y[3] = p.b; y[4] = none == nullptr; y[5] = table[1];
    }"""
    pair, table = np.array([(1, 2)], "i4,i4")[0], {"table": np.array([8, 9], np.int32)}
    hiptime.time_kernel(source, "i64:6:out", -5, 2**40, True, pair, None, grid=1, block=1, symbols=table, n=1, dump=".")
    assert np.load("arg0.npy").tolist() == [-5, 2**40, 1, 2, 1, 9]


@pytest.mark.parametrize(
    ("body", "kind", "options"),
    [
        ("nonsense;", hiptime.CompileError, {}),
        ("y[1l << 40] = 1;", hiptime.FaultError, {}),
        ("while (*(volatile float *)y == 0) {}", hiptime.LaunchTimeoutError, {"timeout": 0.3}),
    ],
)
def test_a_broken_kernel_is_an_exception(body, kind, options):
    with pytest.raises(kind):
        hiptime.time_kernel(f"__global__ void k(float *y) {{ {body} }}", "f32:4:zeros", grid=1, block=1, **options)


def test_a_program_file_takes_params():
    assert hiptime.time_program(write_space(), {"BLOCK": 64}, n=1).params == {"BLOCK": 64, "FLAW": 0}
    with pytest.raises(hiptime.InputError, match="BLOCK"):
        hiptime.time_program("space.toml", {"BLOK": 64})


def test_a_program_has_a_time_for_each_step():
    steps = "".join(f"[[step]]\nop = '{op}'\nargs = ['x']\nout = '{op}'\n" for op in ("sum", "square"))
    result = hiptime.time_program(hiptime.Program.parse("[buffers]\nx = 'f32:64'\n" + steps), **QUICK)
    assert [step["name"] for step in result.steps] == ["sum", "square"]


def test_programs_and_saved_reports_are_compared():
    report = hiptime.compare(
        hiptime.Program.op("copy", "f32:64"), hiptime.Program.op("square", "f32:64"), check=False, **QUICK
    )
    assert report.comparisons[0].verdict in repr(report.comparisons[0])
    assert repr(report.comparisons[0]) in repr(report)
    report.save("old.json")
    assert hiptime.Report.load("old.json") == report
    assert [each.ratio for each in hiptime.compare("old.json", report).comparisons] == [1, 1]


def test_a_race_of_a_file_never_picks_a_wrong_candidate():
    report = hiptime.tune(write_space(), majority=True, **QUICK)
    assert [result.params for result in report.results if result.status == "wrong"] == [{"BLOCK": 32, "FLAW": 1}]
    assert report.best.params["FLAW"] == 0
    assert "best: -D BLOCK=" in str(report)


@pytest.mark.parametrize("check", [{"expect": {"arg0": 2 * X + 1}}, {"reference": scaling(flaw=1)}])
def test_a_race_of_programs_holds_to_what_is_expected(check):
    report = hiptime.tune({"a": scaling(), "b": scaling(32), "c": scaling(flaw=1)}, **check, **QUICK)
    assert [result.status for result in report.results] == ["wrong", "wrong", "ok"]
    assert (report.best.name, report.best.params) == ("c", {"FLAW": 1})


def test_a_sweep_repeats_with_its_seed():
    def names(seed):
        report = hiptime.fuzz("square", dtypes=("f32", "f64"), cases=2, max_elements=8192, seed=seed, max_time=0.01)
        assert len(report.results) == 2 * len(report.comparisons) == 4
        return [result.name for result in report.results]

    assert names(1) == names(1) != names(2)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: hiptime.time_op("copy", "f33:4"), hiptime.InputError, "f33"),
        (lambda: hiptime.time_op("copy", 1.0), hiptime.InputError, "buffer"),
        (lambda: hiptime.time_op("copy", {}), TypeError, "dict"),
        (lambda: hiptime.time_op("copy", "f32:1000000x1000000"), MemoryError, "memory"),
        (lambda: hiptime.time_kernel("absent.hip", grid=1, block=1), hiptime.InputError, "absent.hip"),
        (lambda: hiptime.time_kernel(SCALE, grid=-1, block=1), hiptime.InputError, "grid is -1"),
        (lambda: hiptime.time_kernel(SCALE, grid=1, global_size=1, block=1), hiptime.InputError, "not both"),
        (lambda: hiptime.time_kernel(SCALE, X, X, 2, grid=1, block=1), hiptime.MismatchError, "scale"),
        (lambda: hiptime.fuzz(dtypes=["f32"]), hiptime.InputError, "two types"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
