"""Graded functions, each in a process of its own."""

import ctypes
import dataclasses
import importlib
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import hiptime

WEIGHTS = np.ones(512, np.float32)


def make(seed):
    return np.random.default_rng(seed).random((4, 512), np.float32)


def double(x):
    return 2 * x


def graded(old, *new, inputs=make, **options):
    return hiptime.compare(old, *new, inputs=inputs, **{"strict": True, "precision": 90, **options})


def statuses(*functions, **options):
    return [result.status for result in graded(*functions, **options).results[1:]]


def hangs(x):
    Path("child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
    time.sleep(600)


def test_a_crash_an_exit_and_a_hang_cost_the_others_nothing():
    report = graded(double, lambda x: ctypes.string_at(0), lambda x: os._exit(0), hangs, lambda x: x + x, timeout=3)
    assert [result.status for result in report.results] == ["ok", "fault", "fault", "timeout", "ok"]
    assert [(found.new, found.rank) for found in report.comparisons] == [(4, 1)]
    assert "SIGSEGV" in str(report) and "within 3 s" in str(report)
    state = Path(f"/proc/{Path('child').read_text()}/stat")
    assert not state.exists() or " Z " in state.read_text()


def test_the_old_one_is_timed_though_every_new_one_crashes():
    report = graded(double, lambda x: os.abort())
    assert report.results[0].time_us > 0 and report.results[1].status == "fault"


def test_a_timeout_alone_asks_for_a_worker_and_is_never_ignored():
    assert statuses(double, lambda x: time.sleep(600), strict=False, timeout=3) == ["timeout"]
    for call in (
        lambda: graded(double, double, timeout=1, isolate=False),
        lambda: hiptime.measure(list, timeout=1),
        lambda: hiptime.tune([list, dict], timeout=1),
    ):
        with pytest.raises(hiptime.InputError, match="no timeout can end it"):
            call()


def test_what_ends_the_old_one_is_raised():
    with pytest.raises(hiptime.FaultError, match="SIGSEGV"):
        graded(lambda x: ctypes.string_at(0), double)
    with pytest.raises(ZeroDivisionError):
        graded(lambda x: 1 // 0, double)
    lock = threading.Lock()
    with pytest.raises(hiptime.InputError, match=r"cannot be sent.*isolate=False"):
        graded(double, lambda x: lock and x + x)
    assert statuses(double, lambda x: lock and x + x, double) == ["launch-error", "ok"]


def test_a_library_is_sent_by_its_path_and_any_signal_is_a_fault():
    library = ctypes.CDLL("libm.so.6")
    report = graded(double, lambda x: library and x + x, lambda x: os.kill(os.getpid(), 35))
    assert report.results[1].status == "ok" and "signal 35" in report.results[2].error


def test_an_input_that_is_changed_only_in_another_range_is_seen():
    assert statuses(lambda x: np.maximum(x, 0), lambda x: np.maximum(x, 0, out=x).copy()) == ["wrong"]


def test_no_function_reaches_the_old_ones_weights_or_code():
    def zeroes(x):
        WEIGHTS[:] = 0
        return x * WEIGHTS

    def patches(x):
        np.tanh = lambda x: x / 2
        return x / 2

    assert statuses(lambda x: x * WEIGHTS, zeroes, lambda x: x * WEIGHTS) == ["wrong", "ok"]
    assert statuses(lambda x: np.tanh(x), patches, lambda x: np.tanh(x)) == ["wrong", "ok"]
    assert WEIGHTS.all()


def softmax(x, shift=True):
    powers = np.exp(x - x.max(-1, keepdims=True) if shift else x)
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("isolate", [True, False])
def test_functions_get_other_ranges(isolate):
    def relu(x):
        return np.maximum(x, 0)

    assert statuses(relu, lambda x: x + 0, lambda x: x * (x > 0), isolate=isolate) == ["wrong", "ok"]
    assert statuses(softmax, lambda x: softmax(x, shift=False), softmax, isolate=isolate) == ["wrong", "ok"]
    assert statuses(relu, lambda x: x + 0, inputs=lambda seed: hiptime.fixed(make(seed)), isolate=isolate) == ["ok"]
    logarithm = graded(np.log, lambda x: np.log(abs(x)), isolate=isolate).results[1]
    assert logarithm.status == "ok" and "`args[0]` in -1..0" in logarithm.check["excused_ranges"]


def test_other_ranges_keep_a_structure_and_leave_labels_alone():
    def inputs(seed):
        x = make(seed)[:, :4]
        return np.triu(x), x + x.T, np.sign(x - 0.5)

    def plain(upper, symmetric, signs):
        return upper + symmetric * signs**2

    assert statuses(plain, lambda upper, symmetric, signs: np.triu(upper) + symmetric.T, inputs=inputs) == ["ok"]


@dataclasses.dataclass
class Result:
    values: np.ndarray
    total: float


def test_a_dataclass_is_an_output_and_a_printed_report_says_why_one_is_wrong():
    report = graded(lambda x: Result(2 * x, x.max()), lambda x: Result(x + x, x.max()), lambda x: Result(x, x.max()))
    assert [result.status for result in report.results] == ["ok", "ok", "wrong"]
    assert "`result.values` are off" in str(report)


def test_a_task_whose_sizes_do_not_reach_the_worker_is_refused(tmp_path, monkeypatch):
    (tmp_path / "shrunk_task.py").write_text(
        "import numpy\nrows = 50\ndef make(seed): return numpy.random.default_rng(seed).random((rows, 7))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    task = importlib.import_module("shrunk_task")
    task.rows = 6
    with pytest.raises(hiptime.InputError, match=r"\(6, 7\) here and float64 \(50, 7\) in a worker"):
        graded(double, double, inputs=lambda seed: task.make(seed))

    def shrunk(seed):
        task.rows = 6
        return task.make(seed)

    assert graded(double, double, inputs=shrunk).results[1].check["elements"] == 42
