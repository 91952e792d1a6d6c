import inspect
from types import SimpleNamespace

import pytest
from support import need

import hiptime
from hiptime import _triton


def spin():
    hiptime.spin(200e-6)


@pytest.fixture
def requests(monkeypatch):
    """Has every measurement give the same samples, and lists the options of each."""
    asked = []

    def measure(_, **options):
        asked.append(options)
        return SimpleNamespace(warnings=[], samples_us=[4000.0, 1000.0, 2000.0, 9000.0])

    monkeypatch.setattr(_triton, "measure", measure)
    return asked


@pytest.mark.parametrize("mode", ["min", "max", "mean", "median", "all"])
@pytest.mark.parametrize("quantiles", [None, [0.3], (0.5, 0.2, 0.8), [1, 0]])
def test_the_summary_is_tritons(requests, mode, quantiles):
    need("triton")
    from triton.testing import _summarize_statistics

    ours = hiptime.do_bench(spin, quantiles=quantiles, return_mode=mode)
    theirs = _summarize_statistics([4.0, 1.0, 2.0, 9.0], quantiles, mode)
    assert type(ours) is type(theirs)
    assert ours == pytest.approx(theirs)


def test_durations_are_milliseconds_and_samples_are_cold(requests):
    hiptime.do_bench(spin, 10, 30)
    assert [(options["max_time"], options.get("cold")) for options in requests] == [(0.01, None), (0.03, True)]


def test_the_arguments_are_tritons():
    need("triton")
    import triton.testing

    def described(function):
        return [(name, each.default) for name, each in inspect.signature(function).parameters.items()]

    # It warms up until the times settle, so it needs no fixed while for that.
    tritons = [(name, 0 if name == "warmup" else default) for name, default in described(triton.testing.do_bench)]
    assert described(hiptime.do_bench) == [*tritons, ("clock", "events")]


def test_gradients_are_cleared_before_each_call():
    tensor, seen = SimpleNamespace(grad=1), set()

    def backward():
        seen.add(tensor.grad)
        tensor.grad = 1
        spin()

    assert hiptime.do_bench(backward, warmup=0, rep=0, grad_to_none=[tensor]) > 0.19
    assert seen == {None}


@pytest.mark.parametrize("bad", [{"return_mode": "mode"}, {"quantiles": [50]}, {"rep": -1}])
def test_bad_input_is_refused_before_any_call(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hiptime.do_bench(pytest.fail, **bad)


def test_the_autotuner_picks_the_quickest_config_that_fits():
    need("triton")
    import triton
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.errors import OutOfResources

    def run(n, MICROS, **launch):
        if MICROS == 0:
            raise OutOfResources(2, 1, "shared memory")
        hiptime.spin(MICROS * 1e-6)

    kernel = SimpleNamespace(fn=run, run=run, arg_names=["n", "MICROS"])
    configs = [triton.Config({"MICROS": micros}) for micros in (30000, 0, 100, 20000)]
    tuner = triton.autotune(configs, key=["n"], do_bench=hiptime.do_bench)(kernel)
    tuner.run(1)
    assert isinstance(tuner, Autotuner)
    assert tuner.best_config is configs[2]
    assert tuner.configs_timings[configs[1]] == [float("inf")] * 3
