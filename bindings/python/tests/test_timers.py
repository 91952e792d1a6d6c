import json
import logging

import numpy as np
import pytest
from support import run_python

import hiptime
from hiptime import TimeCounter


@pytest.fixture(autouse=True)
def no_counters():
    TimeCounter.clear()


@pytest.mark.parametrize("use_event", [True, False])
def test_a_timer_keeps_intervals_in_seconds(use_event):
    timers = hiptime.Timers()
    timer = timers("step", use_event=use_event)
    assert timers.timers == {"step": timers("step", use_event)}
    timer.pre_alloc(8)
    for _ in range(3):
        with timer:
            hiptime.spin(0.002)
    each = timer.elapsed_list(reset=False)
    assert (each.dtype, each.shape, timer.size()) == (np.float64, (3,), 3)
    assert ((each > 0.0019) & (each < 1.9)).all()
    assert timer.elapsed() == pytest.approx(each.sum())
    assert (timer.size(), timer.capacity(), timer.elapsed()) == (0, 8, 0)
    timer.shrink_to_fit()
    assert timer.capacity() == 0


def test_the_log_is_in_milliseconds(capsys):
    timers = hiptime.Timers()
    with timers("a", use_event=True) as timer:
        hiptime.spin(0.001)
    seconds = timer.elapsed(reset=False)
    assert timers.to_dict()["timers"][0]["count"] == 1
    assert "device" in str(timers)
    assert json.loads(timers.chrome_trace())["traceEvents"][-1]["name"] == "a"
    timers.log(["a"], normalizer=2)
    assert capsys.readouterr().out == f"time (ms) | a: {seconds * 500:.3f}\n"
    assert timer.size() == 0


def test_only_a_host_timer_can_be_read_while_it_runs():
    timers = hiptime.Timers()
    with timers("host") as host, timers("device", use_event=True) as device:
        assert host.elapsed() > 0
        timers.log(["host"])
        with pytest.raises(hiptime.InputError, match="running"):
            device.elapsed()
    assert (host.size(), device.size()) == (1, 1)


def test_misuse_is_refused():
    timers = hiptime.Timers()
    with pytest.raises(hiptime.InputError, match="not been started"):
        timers("a").stop()
    with pytest.raises(hiptime.InputError, match="use_event=False"):
        timers("a", use_event=True)
    with pytest.raises(hiptime.InputError, match="no timer"):
        timers.log(["b"])


def test_the_global_timers_exist_once_set():
    script = """
        import hiptime
        try:
            hiptime.get_timers()
        except hiptime.InputError:
            print(hiptime.set_timers() is hiptime.get_timers())
    """
    assert run_python(script) == "True\n"


def test_a_counted_function_logs_at_its_interval_after_its_warm_up(capsys):
    @TimeCounter.count_time(log_interval=2, warmup_interval=3)
    def double(value):
        hiptime.spin(0.001)
        return 2 * value

    assert [double(value) for value in range(6)] == [0, 2, 4, 6, 8, 10]
    lines = capsys.readouterr().out.splitlines()
    assert [line.partition(",")[0] for line in lines] == ["[double] count: 4", "[double] count: 6"]
    assert TimeCounter.summary()[double.__name__]["count"] == 3
    assert TimeCounter.summary()["double"]["min_us"] > 950


def test_without_sync_no_device_is_opened(monkeypatch):
    monkeypatch.setenv("HIPTIME_DEVICE", "nowhere")
    assert TimeCounter.count_time(with_sync=False)(abs)(-1) == 1
    with pytest.raises(hiptime.InputError, match="nowhere"):
        TimeCounter.count_time()(len)([])


def test_scopes_add_up_through_exceptions(caplog):
    caplog.set_level(logging.INFO)
    for _ in range(3):
        with pytest.raises(KeyError), TimeCounter.profile_time("scope", logger=logging.getLogger("mine")):
            raise KeyError
    assert TimeCounter.summary()["scope"]["count"] == 2
    assert caplog.messages[-1].startswith("[scope] count: 3")


def test_bad_counters_are_refused():
    TimeCounter.count_time()(abs)
    with pytest.raises(hiptime.InputError, match="taken"):
        TimeCounter.count_time()(abs)
    with pytest.raises(hiptime.InputError, match="at least 1"):
        TimeCounter.profile_time("x", warmup_interval=0)
    with pytest.raises(TypeError, match="decorator"):
        TimeCounter.count_time(abs)
