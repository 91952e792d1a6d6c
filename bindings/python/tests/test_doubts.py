"""A figure that is known to be doubtful is never returned bare."""

import asyncio
import time

import pytest

import hiptime


@pytest.fixture(autouse=True)
def no_counters():
    hiptime.TimeCounter.clear()


def test_do_bench_warns_of_work_that_the_device_never_saw():
    with pytest.warns(hiptime.TimingWarning) as seen:
        hiptime.do_bench(lambda: time.sleep(0.002), warmup=0, rep=30)
    assert any(str(warning.message).startswith("host-bound") and warning.filename == __file__ for warning in seen)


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
