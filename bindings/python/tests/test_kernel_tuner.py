import json
from pathlib import Path

import numpy as np
import pytest
from support import X, need

import hiptime

need("kernel_tuner")

SOURCE = """
__constant__ float offsets[4];
__global__ void shift(float *y, float *x, int n) {
    extern __shared__ float staged[];
    const int i = blockIdx.x * block_size_x + threadIdx.x;
    staged[threadIdx.x] = x[i];
    if (i < n) y[i] = staged[threadIdx.x] + offsets[1];
}
"""


def tune(sizes=(32, 64), **options):
    usual = {
        "answer": [X + 5, None, None],
        "cmem_args": {"offsets": np.array([0, 5], np.float32)},
        "smem_args": {"size": lambda params: 4 * params["block_size_x"]},
        "quiet": True,
    }
    arguments, space = [np.zeros_like(X), X, np.int32(X.size)], {"block_size_x": list(sizes)}
    return hiptime.kernel_tuner.tune_kernel("shift", SOURCE, X.size, arguments, space, **{**usual, **options})


def test_every_configuration_is_checked_timed_and_cached():
    results, env = tune(iterations=3, cache="cache.json", device="cpu")
    assert [(result["block_size_x"], len(result["times"])) for result in results] == [(32, 3), (64, 3)]
    assert env["best_config"]["time"] == min(np.mean(result["times"]) for result in results) > 0
    assert "CPU timings" in env["device_name"]
    assert json.loads(Path("cache.json").read_text())["cache"].keys() == {"32", "64"}
    again, _ = tune(iterations=3, cache="cache.json", device="cpu")
    assert [result["time"] for result in again] == [result["time"] for result in results]


def test_strategies_and_restrictions_are_kernel_tuners():
    options = {"strategy": "random_sample", "strategy_options": {"max_fevals": 1}}
    results, _ = tune((32, 64, 128), restrictions=["block_size_x < 128"], **options)
    assert [result["block_size_x"] for result in results] in ([32], [64])


def test_a_configuration_that_does_not_fit_is_skipped():
    results, _ = tune(smem_args={"size": lambda params: 256 if params["block_size_x"] == 32 else 1 << 24})
    assert ["__error__" in result for result in results] == [False, True]


def test_a_wrong_answer_ends_the_run_and_leaves_kernel_tuner_as_it_was():
    import kernel_tuner.backends.hip as backends

    before = backends.HipFunctions
    with pytest.raises(RuntimeError, match="verification failed"):
        tune(answer=[X, None, None])
    assert backends.HipFunctions is before


def test_observers_see_each_iteration():
    from kernel_tuner.observers import BenchmarkObserver

    class Counting(BenchmarkObserver):
        def register_configuration(self, params):
            self.seen = 0

        def after_finish(self):
            self.seen += 1

        def get_results(self):
            return {"seen": self.seen}

    results, _ = tune(observers=[Counting()], iterations=4)
    assert [result["seen"] for result in results] == [4, 4]


@pytest.mark.parametrize("bad", [{"lang": "OpenCL"}, {"parallel": 2}])
def test_what_cannot_go_through_hiptime_is_refused(bad):
    with pytest.raises(hiptime.InputError, match=next(iter(bad))):
        tune(**bad)


def test_it_can_take_the_place_of_kernel_tuners_own(monkeypatch):
    import kernel_tuner

    ours = hiptime.kernel_tuner.tune_kernel
    monkeypatch.setattr(kernel_tuner, "tune_kernel", ours)
    Path("k.hip").write_text("__global__ void k(float *x) { x[threadIdx.x] = 1; }")
    results, _ = kernel_tuner.tune_kernel("k", "k.hip", 4, [np.zeros(4, np.float32)], {"block_size_x": [4]}, quiet=True)
    assert results[0]["time"] > 0


def test_run_kernel_gives_the_arguments_after_one_launch():
    source, start = "__global__ void k(float *y, float by) { y[threadIdx.x] += by * STEP; }", np.ones(4, np.float32)
    params = {"block_size_x": 4, "STEP": 3}
    y, by = hiptime.kernel_tuner.run_kernel("k", source, 4, [start, np.float32(2)], params, device="cpu")
    assert (y.tolist(), by, start.tolist()) == ([7] * 4, 2, [1] * 4)


def test_metrics_and_the_objective_choose_the_winner():
    metrics = {
        "rate": lambda result: X.size / result["time"],
        "wanted": lambda result: -abs(result["block_size_x"] - 64.0),
    }
    results, env = tune((32, 64, 128), metrics=metrics, objective="wanted", objective_higher_is_better=True)
    assert [result["rate"] for result in results] == [X.size / result["time"] for result in results]
    assert env["best_config"]["block_size_x"] == 64


def test_output_and_prologue_observers_see_a_real_launch():
    from kernel_tuner.accuracy import AccuracyObserver
    from kernel_tuner.observers import PrologueObserver

    class Once(PrologueObserver):
        def before_start(self):
            self.calls = ["before"]

        def after_finish(self):
            self.calls.append("after")

        def get_results(self):
            return {"calls": self.calls}

    results, _ = tune(observers=[AccuracyObserver("max"), Once()], answer=[X + 7, None, None])
    assert [(result["error"], result["calls"]) for result in results] == [(2, ["before", "after"])] * 2


def test_what_an_observer_or_a_param_lacks_is_named():
    from kernel_tuner.observers.register import RegisterObserver

    with pytest.raises(hiptime.InputError, match="RegisterObserver needs the register counts of an AMD GPU"):
        tune(observers=[RegisterObserver()], device="cpu")
    space = {"block_size_x": [4], "cuda_sm_percentage": [50]}
    with pytest.raises(hiptime.InputError, match="cuda_sm_percentage"):
        hiptime.kernel_tuner.tune_kernel("k", "__global__ void k(float *x) {}", 4, [X], space, quiet=True)
