"""Timing Python functions."""

import threading
import time

import pytest
from support import ENDLESS, QUICK

import hiptime

EVERY_WAY = {
    "time_loop": lambda fn: hiptime.time_loop(fn, 10),
    "measure": lambda fn: hiptime.measure(fn, max_time=5),
    "event-list": lambda fn: hiptime.measure(fn, method="event-list", n=10),
    "compare": lambda fn: hiptime.compare(short, fn, max_time=5),
    "tune": lambda fn: hiptime.tune([fn, fn], max_time=5),
    "do_bench": hiptime.do_bench,
}


def short():
    hiptime.spin(50e-6)


def long():
    hiptime.spin(20e-3)


def test_a_loop_makes_one_call_more_than_it_times():
    calls = []
    result = hiptime.time_loop(lambda: calls.append(1), 7)
    assert (len(calls), result.launches, result.method, result.ci95_us) == (8, 8, "loop", None)


@pytest.mark.parametrize("method", ["auto", "loop", "graph", "events", "event-list", "host-sync"])
def test_the_figure_covers_the_work_on_the_device(method):
    result = hiptime.measure(short, method=method, **QUICK)
    assert (result.name, result.method) == ("short", method)
    assert result.time_us > 45
    assert result.time_ms == result.time_us / 1e3


@pytest.mark.parametrize("way", EVERY_WAY)
@pytest.mark.parametrize("failing_call", [1, 2, 3])
def test_an_exception_comes_out_as_itself_and_the_stream_goes_on(way, failing_call):
    raised, calls = ZeroDivisionError("mine"), []

    def fails():
        calls.append(1)
        if len(calls) == failing_call:
            raise raised
        short()

    with pytest.raises(ZeroDivisionError) as caught:
        EVERY_WAY[way](fails)
    assert caught.value is raised
    assert caught.traceback[-1].name == "fails"
    assert len(calls) == failing_call
    assert hiptime.time_loop(short, 2).time_us > 45


def wait_with_a_timer():
    timer = hiptime.Timers()("wait", use_event=True)
    with timer:
        hiptime.spin(0.3)
    timer.elapsed()


def wait_for_a_worker():
    with pytest.raises(hiptime.LaunchTimeoutError):
        hiptime.time_kernel(ENDLESS, "f32:1:zeros", grid=1, block=1, timeout=0.3)


@pytest.mark.parametrize(
    "wait",
    [
        lambda: hiptime.time_loop(lambda: hiptime.spin(0.15), 1),
        lambda: hiptime.measure(lambda: hiptime.spin(0.15), method="host-sync", n=1),
        lambda: (hiptime.spin(0.3), hiptime.synchronize()),
        wait_with_a_timer,
        wait_for_a_worker,
    ],
)
def test_other_threads_run_during_a_wait(wait):
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    thread = threading.Thread(target=tick)
    thread.start()
    began = time.monotonic()
    wait()
    done.set()
    thread.join()
    assert any(0.03 < at - began < 0.13 for at in ticks)


def test_a_function_that_waits_is_timed_with_a_warning():
    result = hiptime.measure(lambda: (short(), hiptime.synchronize()), **QUICK)
    assert "ungated" in [warning["code"] for warning in result.warnings]


def test_functions_are_compared_and_raced():
    (comparison,) = hiptime.compare(short, long, max_time=0.5).comparisons
    assert comparison.name == "long / short"
    assert comparison.ratio > 1
    report = hiptime.tune({"slow": long, "fast": short}, max_time=0.2)
    assert report.best.name == "fast"
    assert "best: fast" in str(report)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: hiptime.time_loop(short, 0), hiptime.InputError, "n is 0"),
        (lambda: hiptime.time_loop(short, -1), hiptime.InputError, "n is -1"),
        (lambda: hiptime.time_loop(None), TypeError, "cannot be called"),
        (lambda: hiptime.measure(short, method="evnts"), ValueError, "events"),
        (lambda: hiptime.measure(short, max_time=float("nan")), ValueError, "max_time"),
        (lambda: hiptime.measure(short, precison=1), TypeError, "precision"),
        (lambda: hiptime.measure(short, device="tpu"), ValueError, "unknown device"),
        (lambda: hiptime.measure(short, device=0), TypeError, "hip:0"),
        (lambda: hiptime.measure(short, stream="main"), ValueError, "stream"),
        (lambda: hiptime.measure(short, dump="here"), ValueError, "dump"),
        (lambda: hiptime.measure(3), TypeError, "not a program"),
        (lambda: hiptime.compare(short, short, n=3), ValueError, "auto"),
        (lambda: hiptime.compare(short, hiptime.Program.op("copy", "f32:4")), ValueError, "input buffers"),
        (lambda: hiptime.tune([]), ValueError, "no candidates"),
        (lambda: hiptime.tune([short], executor="dask"), ValueError, "executor"),
        (lambda: hiptime.tune([short], executor="ray"), ValueError, "this process"),
    ],
)
def test_bad_input_is_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
