"""A figure that is known to be doubtful is never returned bare."""

import asyncio
import time

import numpy as np
import pytest

import hiptime


@pytest.fixture(autouse=True)
def no_counters():
    hiptime.TimeCounter.clear()


def sleeping():
    time.sleep(0.002)


def test_work_on_the_host_is_timed_by_the_hosts_clock_everywhere():
    assert hiptime.do_bench(sleeping, warmup=0, rep=30) >= 2
    results = [
        hiptime.measure(sleeping, max_time=0.03),
        hiptime.time_loop(sleeping, 3),
        *hiptime.compare(sleeping, sleeping, max_time=0.03).results,
        *hiptime.tune({"one": sleeping, "other": sleeping}, max_time=0.03).results,
    ]
    assert all(result.to_dict()["clock"] == "host" and result.time_us >= 2000 for result in results)


def test_a_function_that_is_quicker_on_its_own_result_gets_fresh_inputs():
    def mark(x):
        if not x[0]:
            sleeping()
        x[0] = 1

    report = hiptime.compare(mark, mark, inputs=lambda seed: np.zeros(4), max_time=0.03)
    assert all(result.time_us >= 2000 for result in report.results)


def test_advice_names_options_as_python_does():
    with pytest.raises(hiptime.InputError, match="max_time"):
        hiptime.measure(sleeping, max_time=0)
    with pytest.raises(hiptime.InputError, match="global_size") as refusal:
        hiptime.time_kernel("__global__ void k() {}", block=1)
    assert "--" not in str(refusal.value)


def test_a_counter_waits_for_a_coroutine():
    @hiptime.TimeCounter.count_time()
    async def serve(value):
        await asyncio.sleep(0.02)
        return value

    assert [asyncio.run(serve(value)) for value in (1, 2)] == [1, 2]
    assert hiptime.TimeCounter.summary()["serve"]["mean_us"] >= 20_000


def test_work_that_a_call_only_defers_is_warned_of_or_refused():
    def lines():
        yield 1

    with pytest.warns(hiptime.TimingWarning, match="gave a generator"):
        assert list(hiptime.TimeCounter.count_time()(lines)()) == [1]
    for timer in (hiptime.measure, hiptime.time_loop, hiptime.do_bench):
        with pytest.raises(TypeError, match="none of its work"):
            timer(lines)
